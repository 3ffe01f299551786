"""`info`, `export` and `download`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from w2vcli import api
from w2vcli.cli.options import of_output, option, output_path, takes, text_encoding
from w2vcli.cli.output import print_lines, printed_json, show
from w2vcli.formats.container import Precision
from w2vcli.formats.export import Format
from w2vcli.io.download import DATASETS
from w2vcli.io.opening import is_standard_stream
from w2vcli.report import note

app = Typer()

_NAMES = f"{', '.join(DATASETS)}. Without one, they are listed."
_CACHE = "Where downloads are kept. By default, in your cache folder."
Name = Annotated[str | None, Argument(metavar="[NAME]", help=_NAMES)]
File = Annotated[Path | None, Argument(metavar="[FILE]", help="The same as --vectors FILE.")]
_ENDINGS = "Ends in .txt or .vec (text), .bin, .tsv (projector) or .w2v; .gz compresses."
_FORMATS = (
    "word2vec-text, word2vec-binary, glove, w2v, projector (-o may be a folder), or "
    "model2vec (-o is a folder)."
)


@app.command(epilog="Example: w2v info --vectors wiki.w2v")
@takes("vectors limit json", words=of_output(bool, "List each word and its count instead."))
def info(file: File = None, *, vectors: Path, limit: int | None, words: bool) -> None:
    """Describe vectors, a checkpoint, a classifier or a tagger, and how it was trained."""
    if not words:
        facts = api.info(file or vectors, limit=limit).to_json()
        show(facts, ["Property", "Value"], _flatten(facts), title=str(file or vectors))
    elif not printed_json(counts := api.word_counts(file or vectors, limit=limit)):
        print_lines(counts.items())


@app.command(epilog="Example: w2v export --vectors GoogleNews.bin.gz -o news.w2v")
@takes(
    "vectors limit force",
    output=output_path(_ENDINGS, ...),
    format=of_output(Format, _FORMATS, metavar="NAME", show_default="from the name"),
    precision=of_output(Precision, "Save a small .w2v: these numbers, and no training matrices."),
    encoding=text_encoding("a foreign file"),
)
def export(file: File = None, *, vectors: Path, output: Path, **options: Any) -> None:
    """Save vectors for another tool, or turn another tool's file into .w2v."""
    saved = api.export(file or vectors, output, **options)
    if not is_standard_stream(output):
        size = f"{saved.words:,} words of {saved.dim} dimensions"
        note(f"Saved {size} to {', '.join(map(str, saved.files))} ({saved.format}).")


def _flatten(facts: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if key == "loss" and isinstance(value, list):
            value = {str(epoch): f"{loss:.4f}" for epoch, loss in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield prefix + key, ", ".join(map(str, value))
        elif value is not None:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


@app.command(epilog='Example: w2v train "$(w2v download text8)"')
@takes("json", cache=option(Path, _CACHE, envvar="W2V_CACHE", metavar="FOLDER"))
def download(name: Name = None, **options: Any) -> None:
    """Fetch a public corpus, benchmark or set of vectors, and print its path."""
    if name is None:
        listed = [{"name": name} | vars(dataset) for name, dataset in DATASETS.items()]
        rows = [(name, d.description, d.credit, d.licence) for name, d in DATASETS.items()]
        show(listed, ["Name", "What", "Credit", "Licence"], rows)
    elif not printed_json(fetched := api.download(name, **options)):
        print_lines([[str(fetched)]])
