"""`w2v train`."""

import time
from pathlib import Path
from typing import Any, get_args

import typer

from w2vcli import api
from w2vcli.cli.options import TEXTS, CorpusPaths, Declaration, of_output, option, takes
from w2vcli.cli.output import print_figures, printed_json
from w2vcli.errors import W2vError
from w2vcli.settings import DEFAULT_VECTORS
from w2vcli.text.tokenizer import TokenizerKind
from w2vcli.train.models import MODELS, TAUGHT_DIM, ModelName
from w2vcli.train.settings import Combine, Matrix, Sides, Weighting
from w2vcli.train.word2vec.settings import LossName, OptimizerName

app = typer.Typer()

# The keywords of `api.train` that have a flag, with their type and help, by the panel of --help.
_OPTIONS: dict[str, dict[str, tuple[Any, str]]] = {
    "Options": {
        "teacher": (str, "Also learn from a transformer: a folder, or OWNER/NAME on Hugging Face."),
        "dim": (int, "Numbers in a vector."),
        "phrases": (bool, "Join collocations such as new_york."),
        "min_count": (int, "Leave out rarer words."),
        "items": (bool, "Read sequences of ids: baskets, playlists or walks."),
        "model": (ModelName, "Our recipe, or a published model with its own defaults:"),
        "threads": (int, "Cores to use."),
    },
    "Text": {
        "max_vocab": (int, "Keep only the most frequent words."),
        "tokenizer": (TokenizerKind, "Cut raw prose, or take prepared text as it is:"),
        "keep_case": (bool, "Do not lower-case."),
    },
    "Tuning": {
        "epochs": (int, "Passes over the corpus."),
        "window": (int, "Farthest context word."),
        "lr": (float, "The first learning rate."),
        "negative": (int, "Noise words for each true word."),
        "ns_exponent": (float, "Noise follows counts to this power."),
        "sample": (float, "Thin out words above this share; 0 keeps all."),
        "ngram_sizes": (str, "The lengths of subwords."),
        "context": (Sides, "Sides of a window:"),
        "combine": (Combine, "From two learned matrices to one:"),
        "loss": (LossName, "How words are told from noise:"),
        "optimizer": (OptimizerName, "Step at each window or pass:"),
        "seed": (int, "It fixes a one-thread run."),
    },
    "Parts of a model": {
        "subwords": (bool, "Learn character n-grams, for unseen words."),
        "decay": (bool, "GloVe: let the rate fall to 0, unlike the paper."),
        "no_global": (bool, "Huang: no document network."),
    },
    "GloVe, LSA and items": {
        "x_max": (float, "GloVe: the count with full weight."),
        "smoothing": (int, "GloVe: random words in a window; the paper has 0."),
        "memory": (str, "GloVe: memory for counts."),
        "matrix": (Matrix, "What LSA counts:"),
        "weighting": (Weighting, "How LSA weighs:"),
        "popularity_axis": (float, "Items: how far a cosine favours popular ones, 0 to 1."),
    },
    "Long and repeatable runs": {
        "init": (Path, "Go on from this model, on new text."),
        "resume": (Path, "Finish the run that left this checkpoint."),
        "checkpoint_every": (float, "Seconds between checkpoints."),
        "deterministic": (bool, "The same bytes for a seed, on any threads."),
        "shards": (int, "The most cores that it then uses."),
        "cluster": (str, "Dask: a scheduler's address, or local:N."),
    },
}
_OUTPUT_HELP = f"The model; .txt, .vec or .bin get word2vec's format. Default: {DEFAULT_VECTORS}."
# The defaults that are not simply a field's in a class of settings.
_DEFAULTS = dict.fromkeys(["epochs", "sample", "min_count"], "by corpus size") | {
    "model": "default",
    "dim": f"{MODELS['default'].dim}, or {TAUGHT_DIM} with a teacher",
    "tokenizer": "words",
    "threads": "all",
    "checkpoint_every": "60 or more",
    "weighting": "ppmi, or tfidf for documents",
}


def _declared(name: str, kind: Any, help: str, panel: str) -> Declaration:
    """The help shows the default of the first model that has it. None leaves it to the library."""
    usual = (getattr(settings, name, None) for settings in MODELS.values())
    if choices := get_args(kind):
        help += f" {', '.join(choices)}."
    if default := _DEFAULTS.get(name) or next(filter(None, usual), None):
        help += f" Default: {'on' if default is True else default}."
    flag = name.replace("_", "-")
    flags = f"--{flag}/--no-{flag}" if name in ("subwords", "decay") else f"--{flag}"
    details = {"metavar": "NAME"} if choices else {}
    return option(kind, help, None, flags, rich_help_panel=panel, **details)


@app.command(epilog="Example: w2v train wiki.txt.xz --model skipgram --dim 300 -o wiki.w2v")
@takes(
    *TEXTS,
    "label_column item_column group_column order_column json",
    output=option(Path, _OUTPUT_HELP, None, "--output", "-o"),
    force=of_output(bool, "Replace a file that -o does not name."),
    **{
        name: _declared(name, kind, help, panel)
        for panel, options in _OPTIONS.items()
        for name, (kind, help) in options.items()
    },
)
def train(corpus: CorpusPaths, output: Path | None, force: bool, **options: Any) -> None:
    """Train word vectors on raw text.

    Most runs need only the first options. A note says which settings were used.
    """
    start = time.perf_counter()
    if output is None and not options["resume"]:
        output = Path(DEFAULT_VECTORS)
        if output.exists() and not force:
            raise W2vError(f"{output} already exists. Give --force, or name another with -o.")
    if options["format"] == "auto":  # not a choice, so a resumed run keeps its own
        del options["format"]
    trained = api.train(*corpus, output=output, force=force, **options)
    summary: dict[str, Any] = {
        "tokens": trained.corpus["tokens"],
        "vocabulary": len(trained.vectors.vocabulary),
        "seconds": time.perf_counter() - start,
        "train_seconds": trained.train_seconds,
    }
    if not printed_json(summary | {"loss": trained.losses, "settings": trained.settings}):
        print_figures(summary | ({"loss": trained.losses[-1]} if trained.losses else {}))
