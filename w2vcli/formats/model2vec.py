"""Models in a folder or on the Hugging Face hub, and the static ones of model2vec, both ways."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from w2vcli.arrays import Floats
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.opening import Source
from w2vcli.report import busy
from w2vcli.settings import Count, check
from w2vcli.text.patterns import SPACELESS, unicode_pattern
from w2vcli.text.pieces import APOSTROPHES, SPLIT, TOKEN, PieceTokenizer, import_extra
from w2vcli.text.subwords import CONTINUES, WordPieces
from w2vcli.text.tokenizer import PHRASE_JOINER
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.embedding import word_summands
from w2vcli.vectors.pooling import Mean
from w2vcli.vectors.vectors import Vectors

FILES = ("model.safetensors", "tokenizer.json", "config.json", "modules.json")
_INNER = "0_StaticEmbedding"  # sentence-transformers may keep the first two in this folder
_HUB_NAME = re.compile(r"(?:hf:)?(\w[\w.-]*/\w[\w.-]*)")
_USUAL_MAX_LENGTH = 512
_UNKNOWN = "[UNK]"


def model_folder(model: Source, *files: str) -> Path:
    """The folder that is named, or else a copy of a model's settings and `files` from the hub."""
    if Path(model).is_dir():
        return Path(model)
    if not (name := _HUB_NAME.fullmatch(str(model).replace("\\", "/"))):
        raise W2vError(f"{model} is neither a folder, nor a model's OWNER/NAME on Hugging Face.")
    hub, silent = import_extra("huggingface_hub"), import_extra("huggingface_hub.utils")
    try:
        with silent.disable_progress_bars(), busy(f"Fetching {name[1]}"):
            return Path(hub.snapshot_download(name[1], allow_patterns=["*.json", *files]))
    except Exception as error:  # its own, or those of whichever HTTP library it uses
        cause = str(error).strip().partition("\n")[0]
        raise W2vError(
            f"{name[1]} is no folder here, and cannot be fetched from Hugging Face. Check the name "
            f"and the network, or download the model and give its folder. ({cause:.200})"
        ) from error


@contextmanager
def reading_model(model: Source) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise W2vError(f"{model} is not a whole model: {error}") from error
    except (OSError, SafetensorError, LookupError, TypeError, ValueError, UsageError) as error:
        raise W2vError(f"{model} is damaged ({error}). Fetch it again.") from error


def read_settings(path: Path) -> dict[str, Any]:
    """A model may leave out any such file."""
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def read_static(model: Source) -> Vectors:
    """A row for each piece, whose mean over a text is model2vec's `encode`."""
    root = model_folder(model, FILES[0], f"{_INNER}/{FILES[0]}")
    folder = root / _INNER if (root / _INNER).is_dir() else root
    with reading_model(model):
        arrays = load_file(folder / FILES[0]) if (folder / FILES[0]).exists() else {}
        if (matrix := arrays.get("embeddings", arrays.get("embedding.weight"))) is None:
            raise W2vError(
                f"{model} is no static model of model2vec or sentence-transformers. A transformer "
                "can teach vectors: `w2v train CORPUS --teacher MODEL`."
            )
        config = read_settings(root / "config_sentence_transformers.json")
        config |= read_settings(root / "config.json")
        longest = check("max_length", config.get("max_length", _USUAL_MAX_LENGTH), Count | None)
        definition = (folder / "tokenizer.json").read_text("utf-8")
        tokenizer = PieceTokenizer(definition=definition, max_length=longest)
        matrix = matrix[arrays.get("mapping", slice(None))].astype(np.float32, copy=False)
        if "weights" in arrays:
            matrix = matrix * arrays["weights"].astype(np.float32)[:, None]
        if matrix.ndim != 2 or not matrix.size or len(matrix) != len(tokenizer.names):
            raise ValueError(f"{len(tokenizer.names):,} pieces have rows of {matrix.shape}")
    pooling = Mean(bool(config.get("normalize")))
    return Vectors(Vocabulary(tokenizer.names), matrix, tokenizer, pooling=pooling)


def static_files(vectors: Vectors) -> list[bytes]:
    """The contents of `FILES`. The rows are those that `embed` adds up, so cosines stay."""
    if isinstance(tokenizer := vectors.tokenizer, PieceTokenizer):
        definition, max_length = tokenizer.definition, tokenizer.max_length
        matrix = np.pad(vectors.matrix, [(0, len(tokenizer.names) - len(vectors)), (0, 0)])
    else:
        rows, max_length = _rows_by_token(vectors), None
        definition = json.dumps(_definition(vectors, list(rows)))
        matrix = np.array([*rows.values()])
    normalize = vectors.pooling == Mean(normalize=True)
    config: dict[str, Any] = {"model_type": "model2vec", "architectures": ["StaticModel"]}
    config |= {"hidden_dim": vectors.dim, "normalize": normalize, "max_length": max_length}
    steps = [(".", "StaticEmbedding"), ("1_Normalize", "Normalize")][: 1 + normalize]
    modules = [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (path, kind) in enumerate(steps)
    ]
    texts = definition, json.dumps(config, indent=2), json.dumps(modules, indent=2)
    return [save({"embeddings": matrix}), *(text.encode() for text in texts)]


def _rows_by_token(vectors: Vectors) -> dict[str, Floats]:
    """A WordPiece vocabulary: the words that text can be cut into, and any pieces."""
    zero, tokenizer = np.zeros(vectors.dim, np.float32), vectors.text_tokenizer
    rows = {_UNKNOWN: zero}
    if isinstance(vectors.subwords, WordPieces):
        rows |= zip(vectors.subwords.pieces, vectors.subwords.matrix, strict=True)
    words, is_spaceless = vectors.vocabulary.words, unicode_pattern(SPACELESS).match
    for word, row in zip(words, word_summands(words, vectors), strict=True):
        if word and row.any():
            rows[word] = row
            if tokenizer.phrases and word.strip(PHRASE_JOINER) == word:
                rows[word.replace(PHRASE_JOINER, " ")] = row
            if tokenizer.segment_chinese and is_spaceless(word):  # it may follow without a space
                rows[CONTINUES + word] = row
                for letter in word:  # a single letter without a row would void its whole clause
                    rows.setdefault(letter, zero)
                    rows.setdefault(CONTINUES + letter, zero)
    return rows


def _definition(vectors: Vectors, tokens: list[str]) -> dict[str, Any]:
    """A `tokenizer.json` that comes close to our tokenizer on the words that it knows."""
    ids = {token: number for number, token in enumerate(tokens)}
    model: dict[str, Any] = {"type": "WordPiece", "vocab": ids, "unk_token": _UNKNOWN}
    model |= {"continuing_subword_prefix": CONTINUES, "max_input_chars_per_word": 200}
    steps, split = list[Any](), dict[str, Any](type="WhitespaceSplit")
    is_simple = re.compile(r"\S+").fullmatch
    if vectors.text_tokenizer.kind != "whitespace":
        is_cased = any(word != word.lower() for word in vectors.vocabulary)
        steps = [{"type": "NFKC"}, APOSTROPHES]
        steps += [] if is_cased else [{"type": "Lowercase"}]
        split, is_simple = SPLIT, unicode_pattern(TOKEN).fullmatch
    # The library looks for these before it splits: don't, #tag, new york, emoji.
    flags = {"lstrip": False, "rstrip": False, "normalized": True, "special": False}
    whole = [
        {"id": ids[token], "content": token, "single_word": token[-1].isalnum()} | flags
        for token in tokens[1:]
        if not is_simple(token.removeprefix(CONTINUES))
    ]
    parts = {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": split}
    return {"version": "1.0", "added_tokens": whole, "model": model} | parts
