"""For each parser: valid small files, and a use of whatever it reads from a mutated one.

Any file must give a sound result or a W2vError. All files are made in the working folder.
"""

import contextlib
import json
import random
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
from mutations import mutate
from sample_fasttext import Sample
from sample_texts import ENTITIES, EVENTS, PAIRS, QUESTIONS, TABLES, TREES, WEB_EXPORT
from table_forms import zipped

from w2vcli import api
from w2vcli.classify.splitting import read_tagged, split_dataset
from w2vcli.errors import W2vWarning
from w2vcli.io.items import read_sequences
from w2vcli.io.labelled.reading import read_dataset
from w2vcli.io.options import ItemOptions, LabelOptions
from w2vcli.io.records import open_tables
from w2vcli.io.tables.header import Expected
from w2vcli.io.tables.writing import save_columns, save_table
from w2vcli.io.texts import corpus_text, open_texts

CASES, RELEASED = Path(__file__).with_name("cases"), Path(__file__).parent / "released" / "0.1.0"
CORPUS, VECTORS = RELEASED / "corpus.txt", RELEASED / "recipe.w2v"
REVIEWS = RELEASED / "reviews.csv"
TEXTS = ["The king's film was good in New York!", "", "moneya bank riverd", "the cat 北京 cats 😀"]
IRC = "--- Log opened\n12:03 <@ann> hello there\n12:04 -!- bo has joined\n12:04 < bo> hi\n" * 3
MAIL = 2 * (
    "From - Sat Jan  5 09:10:16 2008\nFrom: =?utf-8?q?Zo=C3=AB?= <z@example.org>\n"
    "Subject: =?koi8-r?b?3sHK?=\nContent-Type: multipart/alternative; boundary=x\n\n"
    "--x\nContent-Type: text/plain; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
    "the caf=C3=A9 is open\nAnn wrote:\n> is it\n"
    "--x\nContent-Type: text/html\nContent-Transfer-Encoding: base64\n\nPHA+YSBiPC9wPg==\n--x--\n\n"
)
NGRAMS = {"word_ngrams": 3, "lengths": (1, 4)}
SMALLEST = NGRAMS | {"quantised": True, "norms": True, "quantised_outputs": True, "pruned": True}


def cases(*patterns):
    found = sorted(path for pattern in patterns for path in CASES.glob(pattern))
    return [path for path in found if path.is_file() and not path.name.startswith("bad-")]


def written(texts, suffix="txt"):
    for at, text in enumerate(texts):
        Path(name := f"seed{at}.{suffix}").write_text(text, "utf-8")
        yield name


def models(*names):
    """The released files, which have no checksums, and the same as they are saved today."""
    for name in names:
        api.export(RELEASED / name, f"small-{name}", precision="int8")
        api.save(api.load(RELEASED / name), name)
        yield from (RELEASED / name, name, f"small-{name}")


def item_models():
    api.train(CORPUS, items=True, dim=24, epochs=1, output="items.w2v")
    api.export(Sample("ns", lengths=(1, 4), labels=0).write(), "hashed.w2v")
    return ["items.w2v", "hashed.w2v"]


def classifiers():
    yield from (RELEASED / f"{name}.w2v" for name in ("binary", "deep", "frozen", "tuned"))
    for data in "clean.csv", "multi-label/joined.csv":
        api.train_classifier(CASES / "labelled-forms" / data, vectors=None).save(Path(data).stem)
        yield Path(data).stem
    api.load_classifier(RELEASED / "deep.w2v").save("deep.w2v")  # as it is saved today
    texts = [f"text {n % 260} {n}" for n in range(1300)]  # so many classes get codes
    labels = [text.split()[1] for text in texts]
    api.train_classifier(texts=texts, labels=labels, vectors=None, max_size=60_000, output="many")
    yield from ("deep.w2v", "many")


def taggers():
    api.train_tagger(CASES / "ner" / "clean.conll", vectors=VECTORS, output="tagger.w2v")
    return ["tagger.w2v"]


def checkpoints():
    yield from (RELEASED / f"{name}.w2v.checkpoint" for name in ("glove-run", "rounds"))
    runs = {model: {"model": model} for model in ("default", "skipgram", "glove", "huang")}
    for name, options in (runs | {"deterministic": {"deterministic": True}}).items():
        with patch.object(Path, "unlink"):  # a finished run removes its last checkpoint
            api.train(CORPUS, dim=24, epochs=2, checkpoint_every=0, output=name, **options)
        yield f"{name}.checkpoint"


def fasttext_classifiers():
    for loss in "hs", "ova", "softmax":
        yield from (Sample(loss, **s).write(f"{loss}{len(s)}.bin") for s in (NGRAMS, SMALLEST))


def exports():
    parts = {
        str(path.relative_to(CASES)): path.read_bytes()
        for path in cases("exports/parquet-part*/**/*")
    }
    Path("parts.zip").write_bytes(zipped(parts))
    return ["parts.zip", *cases(*(f"exports/*.{end}" for end in ("parquet", "json", "html", "gz")))]


def messages():
    return [*cases("exports/slack/*/*", "exports/whatsapp.txt"), *written([MAIL, IRC])]


def query(path):
    """A query by path takes a shorter way than a load, and checks less."""
    for word in "Kings", "cats", "在":
        with contextlib.suppress(api.UnknownWordError):
            assert all(abs(match.score) < 1.001 for match in api.similar(path, word))
    vectors = api.load(path).vectors
    assert len(vectors.vocabulary) == len(vectors.matrix) > 0 and np.isfinite(vectors.matrix).all()
    with contextlib.suppress(api.W2vError):
        words = (vectors.vocabulary.words * 3)[-3:]
        json.dumps(api.analogy(vectors, *words, method="mul").to_json(), allow_nan=False)
        json.dumps(api.search(vectors, TEXTS, "the film").to_json(), allow_nan=False)
        json.dumps(api.similar(path, words[0], ranking="next").to_json(), allow_nan=False)
    assert np.isfinite(api.embed(vectors, [*TEXTS, vectors.vocabulary[0]])).all()
    json.dumps([api.info(path).to_json(), api.word_counts(path)], allow_nan=False)
    api.export(path, "exported.txt", force=True)


def query_foreign(path):
    words = api.load(path).vectors.vocabulary
    assert len(set(words)) == len(words)
    query(path)
    again = api.load("exported.txt").vectors
    assert np.array_equal(again.matrix, api.load(path).vectors.matrix)


def query_and_train(path):
    query(path)
    api.train(texts=TEXTS * 5, init=path, epochs=1, threads=1)


def query_senses(path):
    json.dumps(api.senses(path, "bank").to_json(), allow_nan=False)
    assert len(api.disambiguate(path, TEXTS)) == len(TEXTS)
    query(path)


def predict(path):
    model = api.load_classifier(path)
    found = model.predict(TEXTS) if isinstance(model, api.Tagger) else model.predict(TEXTS, k=2)
    assert len(list(found)) == len(TEXTS) and repr(model) and "".join(model.labels).encode()
    json.dumps(found.to_json(), allow_nan=False)
    if isinstance(found, api.Predictions):
        assert ((found.best_probabilities >= 0) & (found.best_probabilities < 1.001)).all()
        assert len(list(model.predict(TEXTS))) == len(TEXTS)


def predict_and_score(path):
    predict(path)
    with contextlib.suppress(api.W2vError):  # the data may lack the model's labels
        json.dumps(api.confusion_matrix(path, REVIEWS).to_json(), allow_nan=False)


def resume(path):
    model = api.train(CORPUS, resume=path, output="resumed.w2v", force=True, threads=1)
    assert np.isfinite(model.vectors.matrix).all()


def split_labelled(path):
    split = split_dataset(read_dataset([path], LabelOptions()), seed=1)
    assert split.labels and all(example.text for example in split.train)
    assert all(start < end <= len(e.text) for e in split.train for start, end, _ in e.phrases)


def split_tagged(path):
    split = read_tagged(path, None, None, seed=1)
    assert all(0 <= e[0] < e[1] <= len(s.words) for s in split.train for e in s.entities)


def score_pairs(path):
    assert (pairs := api.read_pairs(path)) and all(pair[0] and pair[1] for pair in pairs)
    json.dumps(api.evaluate_pairs(VECTORS, path).to_json(), allow_nan=False)


def score_questions(path):
    assert (questions := api.read_questions(path)) and all(q[0] and q[1] for q in questions)
    json.dumps(api.evaluate_analogies(VECTORS, path).to_json(), allow_nan=False)


def read_any(path):
    for source in open_tables([path], LabelOptions(), Expected()):
        rows = enumerate(source.prose) if source.prose else source.rows()
        "".join("".join(cells) for _, cells in rows).encode()
    "".join(corpus_text([path], LabelOptions())).encode()
    with contextlib.suppress(api.W2vError):  # it takes no archive of several files
        found = open_texts(path, LabelOptions())
        if found.table:
            suffix = {"parquet": ".parquet", "excel": ".xlsx"}.get(found.table.format, "")
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "new" + suffix)
                save_table(found.table, path, ["new"], lambda batch: [[0.5] * len(batch)])
        else:
            "".join(map("".join, found.batches(100))).encode()


def save_any(path):
    table = open_texts(path, LabelOptions()).table
    if table:
        table.batches = list(table.batches)
        count = sum(map(len, table.batches))
        for suffix in "xlsx", "parquet", "json", "tsv":
            save_columns(table, f"all.{suffix}", {"new": ["=a"] * count})
            save_columns(table, f"some.{suffix}", {}, rows=range(count)[::-20])


def read_items(path):
    "".join(read_sequences([path], ItemOptions())).encode()


PARSERS = {
    "vectors": (lambda: cases("vectors/*"), query_foreign),
    "models": (lambda: models("recipe.w2v", "chinese.w2v", "glove.w2v"), query_and_train),
    "other-models": (item_models, query_and_train),
    "senses": (lambda: models("senses.w2v"), query_senses),
    "classifiers": (classifiers, predict_and_score),
    "taggers": (taggers, predict),
    "checkpoints": (checkpoints, resume),
    "fasttext-vectors": (lambda: [Sample("ns", lengths=(1, 4), labels=0).write()], query),
    "fasttext-classifiers": (fasttext_classifiers, predict),
    "trees": (lambda: written(TREES), split_labelled),
    "labelled": (lambda: cases("labelled*/*", "labelled-forms/multi-label/*"), split_labelled),
    "entities": (lambda: [*cases("ner/*"), *written(ENTITIES)], split_tagged),
    "pairs": (lambda: [*cases("benchmarks/pairs*"), *written(PAIRS)], score_pairs),
    "questions": (lambda: [*cases("benchmarks/questions*"), *written(QUESTIONS)], score_questions),
    "kinds": (lambda: [*cases("corpus-forms/*"), *written(TABLES)], read_any),
    "web-exports": (lambda: written([WEB_EXPORT], "xls"), read_any),
    "exports": (exports, read_any),
    "messages": (messages, read_any),
    "saved-tables": (lambda: cases("write-back/*", "labelled-forms/rows.*", "predict/*"), save_any),
    "events": (lambda: written(EVENTS), read_items),
}


def mutant(valid, turn):
    """The same file for the same turn. It keeps the suffix, which may settle a doubt."""
    source = Path(valid[turn % len(valid)])
    mutate(source, target := f"mutant{source.suffix}", random.Random(turn))
    return target


def is_answered(use, path):
    """Whether the file gave a result. Anything else but a W2vError is raised."""
    with warnings.catch_warnings(action="error"), contextlib.suppress(api.W2vError):
        warnings.simplefilter("ignore", W2vWarning)  # ours are part of a result
        use(path)
        return True
    return False
