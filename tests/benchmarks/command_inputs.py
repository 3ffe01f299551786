"""The files that commands.py times the commands on, all derived from one corpus."""

import random
import shutil
import zlib
from itertools import cycle, islice

from processes import W2V, run

# Of the larger inputs. The smaller are a tenth.
SIZES = {
    "tokens": 1_000_000,
    "words": 100_000,
    "queries": 10_000,
    "questions": 5_000,
    "rows": 10_000,
    "texts": 25_000,
    "sentences": 2_000,
    "points": 1_000,
}
FIXED_WORDS = 20_000  # of the vectors for jobs in which something else grows
ROW_WORDS, CLASSES, COMMON_WORDS = 20, 5, 5_000


def write_inputs(corpus, benchmarks, folder, sizes):
    from w2vcli import api

    every = folder / "all.w2v"
    quickly = ["--model", "cbow", "--epochs", 1, "--min-count", 1, "--quiet"]
    most = max(sizes["words"], FIXED_WORDS)
    run([*W2V, "train", corpus, *quickly, "--max-vocab", most, "-o", every])
    api.export(every, folder / "fixed.w2v", limit=FIXED_WORDS, precision="float32")
    save_for_gensim(api.load(folder / "fixed.w2v").vectors, folder / "fixed.kv")
    shutil.copy(benchmarks / "men.txt", folder)
    known = list(api.load(folder / "fixed.w2v").vectors)
    for name, divisor in ("small", 10), ("large", 1):
        (own := folder / name).mkdir()
        size = {kind: count // divisor for kind, count in sizes.items()}
        api.export(every, own / "vectors.w2v", limit=size["words"], precision="float32")
        for foreign in ("vectors.vec", "vectors.bin"):
            api.export(own / "vectors.w2v", own / foreign)
        save_for_gensim(api.load(own / "vectors.w2v").vectors, own / "vectors.kv")
        files = texts(corpus, known, size) | questions(benchmarks, known, size)
        for file, lines in files.items():
            (own / file).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def save_for_gensim(vectors, path):
    from gensim.models import KeyedVectors

    theirs = KeyedVectors(vectors.dim)
    theirs.add_vectors(list(vectors), vectors.matrix)
    theirs.save(str(path), separately=["vectors"])


def texts(corpus, known, size):
    """A row's label stands for its document. A word that is not common counts as a name."""
    documents, left = [], size["tokens"]
    with corpus.open(encoding="utf-8") as file:
        while left and (line := file.readline()):
            documents.append(line.split()[:left])
            left -= len(documents[-1])
    rows = [
        (" ".join(words[at : at + ROW_WORDS]), f"class{number % CLASSES}")
        for number, words in enumerate(documents)
        for at in range(0, len(words), ROW_WORDS)
    ]
    random.Random(1).shuffle(rows)
    labelled, common = rows[: size["rows"]], set(known[:COMMON_WORDS])

    def tagged(word):
        return f"{word} O" if word in common else f"{word} B-T{zlib.crc32(word.encode()) % CLASSES}"

    return {
        "corpus.txt": map(" ".join, documents),
        "texts.txt": [text for text, _ in rows[-size["texts"] :]],
        "baskets.txt": [text for text, _ in labelled],
        "rows.tsv": ["text\tlabel", *map("\t".join, labelled)],
        "rows.txt": [f"__label__{label} {text}" for text, label in labelled],
        "tags.conll": [
            "\n".join([*map(tagged, text.split()), ""]) for text, _ in rows[: size["sentences"]]
        ],
    }


def questions(benchmarks, known, size):
    lines = (benchmarks / "questions-words.txt").read_text(encoding="utf-8").splitlines()
    asked = [line for line in lines if not line.startswith(":")]
    draw, count = random.Random(1), size["questions"]
    kept = sorted(draw.sample(range(len(asked)), min(count, len(asked))))
    return {
        "questions.txt": [": all", *(asked[at] for at in kept)],
        "distinct.txt": [": all", *(" ".join(draw.sample(known, 4)) for _ in range(count))],
        "pairs.tsv": ["\t".join([*draw.sample(known, 2), str(at % 10)]) for at in range(count)],
        "queries.txt": islice(cycle(known), size["queries"]),
        "points.txt": known[: size["points"]],
    }
