"""Saving a model in any format: which one a name stands for, and who writes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.native import save_model
from w2vcli.formats.projector import projector_files, write_projector
from w2vcli.formats.row_writing import write_rows
from w2vcli.formats.senses import with_sense_rows
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note
from w2vcli.vectors.vectors import Model

Format = Literal["word2vec-text", "word2vec-binary", "glove", "projector", "w2v"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".txt": "word2vec-text",
    ".vec": "word2vec-text",
    ".bin": "word2vec-binary",
    ".tsv": "projector",
    ".w2v": "w2v",
}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def choose_format(
    path: Source, chosen: Format | None = None, otherwise: Format | None = None
) -> Format:
    """The format that was asked for, or else the one that the name's suffix stands for."""
    compression = _compression(path)
    suffix = Path(str(path).lower().removesuffix(compression)).suffix
    kind = chosen or _FORMAT_OF_SUFFIX.get(
        ".txt" if is_standard_stream(path) else suffix, otherwise
    )
    if kind is None:
        raise UsageError(
            f"The name {path} tells no format. End it in {', '.join(_FORMAT_OF_SUFFIX)}, "
            "or give `format`."
        )
    if compression and kind in ("w2v", "projector"):
        raise UsageError(
            f"The {kind} format cannot be compressed. Drop {compression} from `output`."
        )
    return kind


def files_of(path: Source, kind: Format) -> list[Path]:
    return projector_files(path) if kind == "projector" else [Path(path)]


def check_export(path: Path, kind: Format, inputs: Sequence[Source], force: bool) -> None:
    """Before the work starts. A file that `path` does not itself name is replaced only by force."""
    targets = files_of(path, kind)
    if path not in targets and not path.is_dir():
        if path.exists():
            raise W2vError(
                f"{path} is a file. Give `output` a folder, or a name that ends in .tsv."
            )
        targets = [path]  # a folder that is still to be made
    for target in targets:
        check_output(target, inputs)
        if target != path and target.exists() and not force:
            raise W2vError(f"{target} exists. Replace it with `force=True`, or change `output`.")


def export(model: Model, path: Source, chosen: Format | None = None) -> None:
    """Save in any format. A name that ends in .gz, .bz2, .xz or .zst is compressed."""
    kind, vectors = choose_format(path, chosen), model.vectors
    if kind == "w2v":
        save_model(model, path)
        return
    if vectors.subwords:
        note("Only .w2v files hold subwords, so in this one unseen words will have no vector.")
    vectors = with_sense_rows(vectors)
    if kind == "projector":
        write_projector(vectors, path)
    else:
        binary, header = kind == "word2vec-binary", kind != "glove"
        compression = _compression(path)[1:] or None
        write_rows(vectors, path, binary=binary, header=header, compression=compression)


def _compression(path: Source) -> str:
    suffix = Path(path).suffix.lower()
    return suffix if suffix in _COMPRESSIONS else ""


save = export
