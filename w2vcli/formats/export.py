"""Saving a model in any format: which one a name stands for, and who writes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_model, paths_among
from w2vcli.formats.native import save_model
from w2vcli.formats.precision import Precision
from w2vcli.formats.projector import projector_files, write_projector
from w2vcli.formats.row_writing import write_rows
from w2vcli.formats.senses import with_sense_rows
from w2vcli.io.atomic import check_output
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note
from w2vcli.settings import Count, entry_point
from w2vcli.text.subwords import Subwords, ngrams_of
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors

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


@dataclass(frozen=True)
class Exported:
    files: list[Path]
    format: Format
    words: int
    dim: int


@entry_point
def export(
    vectors: VectorsSource,
    output: Source,
    format: Format | None = None,
    *,
    limit: Count | None = None,
    precision: Precision | None = None,
    encoding: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Exported:
    """Convert vectors to another format. The output is checked before they are read.

    With `precision`, a .w2v file leaves out the matrices that only further training needs.
    """
    kind = choose_format(output, format)
    if kind != "w2v" and precision not in (None, "float32"):
        raise UsageError(f"Only a .w2v file can hold `precision='{precision}'`, not {kind}.")
    check_export(Path(output), kind, paths_among(vectors), force)
    model = as_model(vectors, limit, encoding)
    if kind == "w2v" and limit:
        model = _without_unused_ngrams(model)
    if kind == "w2v" and precision:
        lean = Model(
            model.vectors, settings=model.settings, corpus=model.corpus, losses=model.losses
        )
        save_model(lean, output, precision)
    else:
        save(model, output, kind)
    return Exported(files_of(output, kind), kind, len(model.vectors), model.vectors.dim)


@entry_point
def save(
    model: Model | Vectors, path: Source, format: Format | None = None, *, progress: bool = False
) -> None:
    """Save in any format. A name that ends in .gz, .bz2, .xz or .zst is compressed."""
    model = as_model(model)
    kind, vectors = choose_format(path, format), model.vectors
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


def _without_unused_ngrams(model: Model) -> Model:
    """The n-grams of the words that a limit left out can be most of the file."""
    if not isinstance(subwords := model.vectors.subwords, Subwords):  # any hashed one may be needed
        return model
    used = {ngram for word in model.vectors for ngram in ngrams_of(word, subwords.lengths)}
    rows = [row for row, ngram in enumerate(subwords.ngrams) if ngram in used]
    ngrams = Vocabulary(subwords.ngrams.words[row] for row in rows)
    kept = replace(subwords, ngrams=ngrams, matrix=subwords.matrix[rows])
    learned = None if model.ngram_inputs is None else model.ngram_inputs[rows]
    return replace(model, vectors=replace(model.vectors, subwords=kept), ngram_inputs=learned)


def _compression(path: Source) -> str:
    suffix = Path(path).suffix.lower()
    return suffix if suffix in _COMPRESSIONS else ""
