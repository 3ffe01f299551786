"""`train`: from text and options to a model, and to its file."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.export import check_export, choose_format, save
from w2vcli.formats.loading import VectorsSource, as_model
from w2vcli.formats.older import refusing_clauses
from w2vcli.io.atomic import is_stream, note_saved
from w2vcli.io.items import ItemLists, given_sequences, read_sequences
from w2vcli.io.opening import Source, is_standard_stream, paths_among
from w2vcli.io.texts import checked_column, corpus_files
from w2vcli.report import note
from w2vcli.settings import Range, entry_point
from w2vcli.text.pieces import PieceTokenizer
from w2vcli.text.tokenizer import ITEMS, RULES, Tokenizer
from w2vcli.train import huang, items
from w2vcli.train.checkpoint import Checkpoint, Checkpointer, checkpoint_path, read_checkpoint
from w2vcli.train.counts import glove, lsa
from w2vcli.train.models import TAUGHT_DIM, parse_options
from w2vcli.train.settings import PLACEMENT, ModelSettings
from w2vcli.train.teacher import Teacher
from w2vcli.train.word2vec import fitting as word2vec
from w2vcli.train.word2vec.settings import ItemSettings, Word2VecSettings
from w2vcli.vectors.vectors import Model

_OTHER_MODELS = {"glove": glove, "huang": huang, "lsa": lsa}
_INIT_EPOCHS = 10  # at most, by default: many passes over a short text would erase what was known
_INIT_RATE = 0.25  # of the rate that training began with


@entry_point
def train(
    *paths: Source,
    texts: ItemLists | None = None,
    output: Source | None = None,
    force: bool = False,
    checkpoint_every: Annotated[float, Range(0)] | None = None,
    resume: Source | None = None,
    init: VectorsSource | None = None,
    teacher: Source | None = None,
    progress: bool = False,
    **options: Any,
) -> Model:
    """Train on files and folders, or on `texts`: strings or lists of words, read only once.

    With `output`, the model is saved there, and checkpoints are kept beside it until then.
    With `items=True`, they hold sequences of ids, which may be integers.
    `resume` finishes the run in a checkpoint, and saves it where that run would have.
    `init` is a model or vectors to go on from. `teacher` is a sentence transformer to learn from:
    a folder, or a name on Hugging Face. `options` are those of `w2v train`.
    """
    if bool(paths) == (texts is not None):
        raise UsageError("Give either paths, or `texts`: an iterable with an item for each text.")
    options["teacher"] = None if teacher is None else str(teacher)
    options = {name: value for name, value in options.items() if value is not None}
    resumed = read_checkpoint(resume) if resume else None
    if resumed:
        options = resumed.options_with(options)
        init = resumed.options.get("init") if init is None else init
    if init is not None and "teacher" in options:
        raise UsageError("A `teacher` starts a new model, so it cannot go on from `init`.")
    base = None if init is None else _load_base(init)
    if base is not None:
        options = word2vec.inherited_options(base, options)
    name, reading, settings = parse_options(options)
    if base and not (isinstance(settings, Word2VecSettings) and settings.is_usual_form):
        raise UsageError(
            "`init` goes on with skip-gram, CBOW or the default recipe only, by negative sampling "
            "and SGD."
        )

    files, init_paths = corpus_files(paths) if paths else [], paths_among(init)
    target = _checked_target(output, resumed, [*files, *init_paths], force)
    tutor = Teacher(options["teacher"], settings.threads) if "teacher" in options else None

    with word2vec.open_cluster(getattr(settings, "cluster", None)) as cluster:
        corpus: Corpus | None = None
        # A deterministic run's shards must hold the same text with or without a cluster.
        if cluster and not (base or tutor or options.get("deterministic")):
            from w2vcli.train.engines.cluster import read_on_workers

            corpus = read_on_workers(cluster, files, reading, resumed)
        corpus = corpus or _read(files, texts, reading, base, resumed.rules if resumed else RULES)
        settings = _with_defaults(settings, options, corpus, base)
        if isinstance(settings, ItemSettings) and base is None and not resumed:
            settings = items.tuned(corpus, settings, options.keys())
        if tutor:
            tutor.check_script(corpus)
        taught = {"teacher": tutor.name, "dim": options.get("dim", TAUGHT_DIM)} if tutor else {}
        record = _announce(corpus, settings, {"model": name} | taught)

        checkpointer = None
        file = None if target is None or is_stream(target) else target
        if path := checkpoint_path(file, resumed):
            origin = str(Path(init_paths[0]).resolve()) if init_paths else None
            began = asdict(reading) | record | {"init": origin}
            checkpointer = Checkpointer(
                path, file, checkpoint_every, corpus, record, began, resumed
            )
        start = time.perf_counter()
        if isinstance(settings, Word2VecSettings):
            model = word2vec.fit(corpus, settings, checkpointer, base, cluster)
        else:
            model = _OTHER_MODELS[name].fit(corpus, settings, checkpointer)
    if tutor:
        from w2vcli.train.distillation import distil  # a plain run need not wait for SciPy

        vectors = distil(tutor, corpus, model.vectors, record["dim"], settings.seed)
        model = Model(vectors, losses=model.losses)
        record = record | {"teacher_revision": tutor.revision}
    seconds = time.perf_counter() - start
    model = replace(model, settings=record, corpus=corpus.figures(), train_seconds=seconds)

    if target:
        save(model, target, choose_format(target, otherwise="w2v"))
        note_saved(target)
    if checkpointer:
        checkpointer.path.unlink(missing_ok=True)
    return model


def _checked_target(
    output: Source | None, resumed: Checkpoint | None, inputs: list[Source], force: bool
) -> Path | None:
    """Where the model will be saved, if anywhere."""
    if resumed:
        output, inputs = output or resumed.destination(force), [*inputs, resumed.path]
    if not output:
        return None
    target = Path(output)
    check_export(target, choose_format(target, otherwise="w2v"), inputs, force)
    return target


def _read(
    files: list[Source],
    texts: ItemLists | None,
    config: CorpusConfig,
    base: Model | None,
    rules: int,
) -> Corpus:
    tokenizer, known = (base.vectors.tokenizer, base.vectors.vocabulary) if base else (None, None)
    if config.items:
        if texts is None:
            return read_corpus(Texts(read_sequences(files, config)), config, ITEMS, known)
        return read_corpus(Texts(given_sequences(texts, config, "texts")), config, ITEMS, known)
    source = files if texts is None else Texts(_lines(texts))
    tokenizer = tokenizer or Tokenizer(config.tokenizer, config.keep_case, rules=rules)
    return read_corpus(source, config, tokenizer, known, partial(refusing_clauses, tokenizer))


def _load_base(init: VectorsSource) -> Model:
    for path in paths_among(init):
        if not (is_standard_stream(path) or Path(path).exists()):
            raise W2vError(f"Cannot read {path}: no such file. Give `init` a model or vectors.")
    base = as_model(init)
    if isinstance(base.vectors.tokenizer, PieceTokenizer):
        raise UsageError("`init` needs vectors of whole words, and a static model has word pieces.")
    return base


def _with_defaults(
    settings: ModelSettings, options: dict[str, Any], corpus: Corpus, base: Model | None
) -> ModelSettings:
    """The defaults that follow the corpus and the base, wherever no option was given."""
    defaults = settings.defaults_for(corpus.counts)
    if base is not None:
        usual = asdict(settings) | defaults
        defaults |= {"lr": usual["lr"] * _INIT_RATE, "epochs": min(usual["epochs"], _INIT_EPOCHS)}
    return replace(settings, **{name: defaults[name] for name in defaults.keys() - options.keys()})


def _announce(corpus: Corpus, settings: ModelSettings, first: dict[str, Any]) -> dict[str, Any]:
    """Say which settings were chosen. Returns those that the model records."""
    chosen = first | {"min_count": corpus.min_count} | settings.in_use() | first
    hidden = {field.name for field in fields(settings) if not field.repr}
    unit = "items" if corpus.tokenizer.items else "words"
    note(f"Read {corpus.tokens:,} {unit}; the vocabulary has {len(corpus.vocabulary):,}.")
    note(f"Settings: {', '.join(f'{k} {v}' for k, v in chosen.items() if k not in hidden)}.")
    return {key: value for key, value in chosen.items() if key not in PLACEMENT}


def _lines(texts: Iterable[Any]) -> Iterator[str]:
    for row, text in enumerate(checked_column(texts)):
        try:
            yield text if isinstance(text, str) else " ".join(text)
        except TypeError as error:
            raise UsageError(
                f"Text {row} is not a string or words but {text!r:.60}. Ids need `items=True`."
            ) from error
