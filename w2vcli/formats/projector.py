"""Files for the Embedding Projector, in TensorBoard or on its web page."""

from contextlib import ExitStack
from pathlib import Path

from w2vcli.errors import UsageError
from w2vcli.formats.row_writing import blocks_of, spell_numbers
from w2vcli.io.atomic import replacing
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.vectors.vectors import Vectors

# TensorBoard looks for this name in its log folder, and for the paths relative to it.
_CONFIG_NAME = "projector_config.pbtxt"
_CONFIG = """embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def projector_files(path: Source) -> list[Path]:
    """The numbers and the words, for a name in .tsv; for a folder, TensorBoard's index too."""
    if is_standard_stream(path):
        raise UsageError(
            "The projector takes several files. Give `output` a folder or a .tsv name."
        )
    path = Path(path)
    if path.suffix.lower() == ".tsv":
        return [path, path.with_suffix(".metadata.tsv")]
    return [path / "vectors.tsv", path / "metadata.tsv", path / _CONFIG_NAME]


def write_projector(vectors: Vectors, path: Source) -> None:
    targets = projector_files(path)
    targets[0].parent.mkdir(exist_ok=True)
    with ExitStack() as stack:  # no file is replaced until all are written
        numbers, words, *config = (stack.enter_context(replacing(target)) for target in targets)
        words.write_bytes("".join(f"{_label(word)}\n" for word in vectors.vocabulary).encode())
        for index in config:
            index.write_bytes(_CONFIG.encode())
        with numbers.open("wb") as file:
            for block in blocks_of(vectors, path):
                file.write(spell_numbers(vectors.matrix[block], "\t"))


def _label(word: str) -> str:
    """The projector drops blank lines and splits at tabs, which would shift every later label."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in word)
    return shown if shown.strip() else repr(word)
