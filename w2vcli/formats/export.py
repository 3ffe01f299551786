"""Saving a model: as a .w2v file, as word2vec's or GloVe's rows, or as another tool's folder."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from w2vcli.arrays import Floats, row_blocks
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats import model2vec
from w2vcli.formats.container import OTHER_ENDINGS, Precision
from w2vcli.formats.loading import VectorsSource, as_model
from w2vcli.formats.native import save_model, with_sense_rows
from w2vcli.io.atomic import check_output, replacing
from w2vcli.io.opening import Source, is_standard_stream, name_of, paths_among
from w2vcli.report import note, progress
from w2vcli.settings import Count, entry_point
from w2vcli.text.subwords import Subwords, WordPieces, ngrams_of
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.vectors import Model, Vectors

Format = Literal["word2vec-text", "word2vec-binary", "glove", "projector", "model2vec", "w2v"]

_FORMAT_OF_SUFFIX: dict[str, Format] = {
    ".txt": "word2vec-text",
    ".vec": "word2vec-text",
    ".bin": "word2vec-binary",
    ".tsv": "projector",
    ".w2v": "w2v",
}
_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_ENDS_A_WORD = re.compile("[ \t\r\0]")
# Without a header the first word starts the file, where these would announce another format.
_MISLEADS = re.compile(r"\ufeff|BZh|PK\x03|<(?i:!doctype|html|\?xml)")
# TensorBoard looks for this name in its log folder, and for the paths relative to it.
_CONFIG_NAME = "projector_config.pbtxt"
_CONFIG = """embeddings {
  tensor_name: "words"
  tensor_path: "vectors.tsv"
  metadata_path: "metadata.tsv"
}
"""


def choose_format(
    path: Source, chosen: Format | None = None, otherwise: Format | None = None
) -> Format:
    """The format that was asked for, or else the one that the name's suffix stands for."""
    compression = _compression(path)
    suffix = Path(str(path).lower().removesuffix(compression)).suffix
    kind = chosen or _FORMAT_OF_SUFFIX.get(".txt" if is_standard_stream(path) else suffix)
    if kind is None and not re.fullmatch(OTHER_ENDINGS, suffix):
        kind = otherwise
    if kind is None:
        raise UsageError(
            f"The name {path} tells no format that w2v writes. End it in "
            f"{', '.join(_FORMAT_OF_SUFFIX)}{'' if otherwise else ', or give `format`'}."
        )
    if compression and kind in ("w2v", "projector", "model2vec"):
        raise UsageError(f"{kind} files cannot be compressed. Drop {compression} from `output`.")
    return kind


def files_of(path: Source, kind: Format) -> list[Path]:
    """For the projector, a name in .tsv gets numbers and words, and a folder an index too."""
    output = Path(path)
    if kind not in ("projector", "model2vec"):
        return [output]
    if is_standard_stream(path):
        raise UsageError(f"The {kind} format takes several files. Give `output` a folder.")
    if kind == "model2vec":
        return [output / name for name in model2vec.FILES]
    if output.suffix.lower() == ".tsv":
        return [output, output.with_suffix(".metadata.tsv")]
    return [output / "vectors.tsv", output / "metadata.tsv", output / _CONFIG_NAME]


def check_export(path: Path, kind: Format, inputs: Sequence[Source], force: bool) -> None:
    """Before the work starts. A file that `path` does not itself name is replaced only by force."""
    targets = files_of(path, kind)
    if path not in targets and not path.is_dir():
        if path.exists():
            raise W2vError(f"{path} is a file. Give `output` a folder.")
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
    inputs = paths_among(vectors)  # a static model's files are inputs too
    inputs += [Path(folder, name) for folder in inputs for name in model2vec.FILES]
    check_export(Path(output), kind, inputs, force)
    model = as_model(vectors, limit, encoding=encoding)
    if kind == "w2v" and limit:
        model = _without_unused_ngrams(model)
    if kind == "w2v" and precision:
        lean = replace(model, inputs=None, outputs=None, ngram_inputs=None, adjacent_inputs=None)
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
    if vectors.subwords and not (kind == "model2vec" and isinstance(vectors.subwords, WordPieces)):
        note("Only .w2v files hold subwords, so in this one unseen words will have no vector.")
    if kind == "model2vec":
        with _replacing_all(files_of(path, kind)) as scratches:
            for scratch, content in zip(scratches, model2vec.static_files(vectors), strict=True):
                scratch.write_bytes(content)
    elif kind == "projector":
        _write_projector(with_sense_rows(vectors), path)
    else:
        _write_rows(with_sense_rows(vectors), path, kind)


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


def _write_rows(vectors: Vectors, path: Source, kind: Format) -> None:
    from xopen import xopen

    words = _writable_words(vectors.vocabulary.words, has_header=kind != "glove")
    compression = _compression(path)[1:] or None
    with replacing(path) as scratch, xopen(scratch, "wb", threads=0, format=compression) as file:
        if kind != "glove":
            file.write(f"{len(words)} {vectors.dim}\n".encode())
        for block in _blocks_of(vectors, path):
            rows = vectors.matrix[block].astype("<f4", copy=False)
            spelt = map(bytes, rows) if "binary" in kind else _spell_numbers(rows, " ").splitlines()
            pairs = zip(words[block], spelt, strict=True)
            file.write(b"".join(b"%b %b\n" % (word.encode(), numbers) for word, numbers in pairs))


def _blocks_of(vectors: Vectors, path: Source) -> Iterator[slice]:
    """Ranges of rows that are small enough to format at once, with progress shown."""
    title = "Writing" if is_standard_stream(path) else f"Writing {name_of(path)}"
    with progress(title, len(vectors), "words") as advance:
        for block in row_blocks(vectors.matrix):
            yield block
            advance(min(block.stop, len(vectors)) - block.start)


def _spell_numbers(rows: Floats, separator: str) -> bytes:
    """A line for each row, each number in the fewest digits that give its float32 back exactly."""
    import orjson  # several times as fast as Python at spelling numbers

    lists = orjson.dumps(np.ascontiguousarray(rows), option=orjson.OPT_SERIALIZE_NUMPY)
    text = lists[2:-2].replace(b"],[", b"\n").replace(b",", separator.encode()) + b"\n"
    # Readers that parse to float64 first round this one spelling to the wrong float32.
    return text.replace(b"7.038531e-26", b"7.0385307e-26")


def _writable_words(words: list[str], has_header: bool) -> list[str]:
    """A space ends a word in these formats, so it becomes `_`, as in their phrases."""
    spellings = list(words)
    if not has_header and _MISLEADS.match(words[0]):
        spellings[0] = " " + words[0]
    odd = [row for row, word in enumerate(spellings) if not word or _ENDS_A_WORD.search(word)]
    taken = set(words if odd else ())
    for row in odd:
        spelling = _ENDS_A_WORD.sub("_", spellings[row]) or "_"
        while spelling in taken:
            spelling += "_"
        taken.add(spelling)
        spellings[row] = spelling
    if odd:
        change = f"{words[odd[0]]!r} is written as {spellings[odd[0]]!r} ({len(odd):,} in all)"
        note(f"This format cannot hold every word as it is, so {change}. A .w2v file keeps them.")
    return spellings


def _write_projector(vectors: Vectors, path: Source) -> None:
    with _replacing_all(files_of(path, "projector")) as (numbers, words, *config):
        words.write_bytes("".join(f"{_label(word)}\n" for word in vectors.vocabulary).encode())
        for index in config:
            index.write_bytes(_CONFIG.encode())
        with numbers.open("wb") as file:
            for block in _blocks_of(vectors, path):
                file.write(_spell_numbers(vectors.matrix[block], "\t"))


@contextmanager
def _replacing_all(targets: list[Path]) -> Iterator[list[Path]]:
    """No file of the folder is replaced until all are written."""
    targets[0].parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        yield [stack.enter_context(replacing(target)) for target in targets]


def _label(word: str) -> str:
    """The projector drops blank lines and splits at tabs, which would shift every later label."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in word)
    return shown if shown.strip() else repr(word)
