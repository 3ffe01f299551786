"""A sentence transformer in ONNX Runtime, which embeds texts and word pieces."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_hexdigest

from w2vcli.arrays import Floats, unit_rows
from w2vcli.corpus.corpus import Corpus
from w2vcli.errors import W2vError
from w2vcli.formats.model2vec import model_folder, read_settings, reading_model
from w2vcli.io.opening import Source
from w2vcli.report import progress
from w2vcli.text.pieces import PieceTokenizer, import_extra
from w2vcli.text.subwords import CONTINUES
from w2vcli.threads import map_threads

# The forms in 8 bits come first: they are about twice as fast, and teach as well.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx")
_BATCH_PIECES = 256
_CHECKED_WORDS = 5000  # the commonest
_FIRST_IDEOGRAPH = "\u2e80"  # from here on, a single character is a fair piece
# From states (texts, pieces, D) to (texts, D), by the names of sentence-transformers.
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "cls": lambda states: states[:, 0],
    "lasttoken": lambda states: states[:, -1],
    "max": lambda states: states.max(axis=1),
    "weightedmean": lambda states: np.arange(1, states.shape[1] + 1, dtype="f4") @ states,
    "mean": lambda states: states.mean(axis=1),
}


class Teacher:
    """Only data is read from the model's folder: JSON, and a graph of ONNX's own operators."""

    def __init__(self, model: Source, threads: int) -> None:
        self.name, self.threads = str(model), threads
        runtime = import_extra("onnxruntime")
        folder, weights = _find_weights(model)
        with reading_model(model):
            definition = (folder / "tokenizer.json").read_text("utf-8")
            self.tokenizer = PieceTokenizer(definition=definition)
            self._mode = _pooling_mode(read_settings(folder / "1_Pooling/config.json"))
            self._pool = _POOLINGS[self._mode]
            self.max_length = _max_length(folder)
            is_snapshot = folder.parent.name == "snapshots"  # the hub names those by their commit
            self.revision = folder.name if is_snapshot else xxh3_64_hexdigest(weights.read_bytes())
        # The special pieces around any text, such as [CLS] and [SEP].
        marked = self.tokenizer.backend.encode("a")
        first = marked.special_tokens_mask.index(0)
        last = len(marked.ids) - marked.special_tokens_mask[::-1].index(0)
        self._before, self._after = marked.ids[:first], marked.ids[last:]
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch for each thread is a fifth faster
        options.log_severity_level = 4  # errors are raised, and need not be printed too
        try:
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self.dim = self._run([marked.ids]).shape[1]
        except Exception as error:  # the runtime's errors have no common class
            raise W2vError(f"{weights} cannot embed a text ({error!s:.300}).") from error

    def cut(self, texts: list[str]) -> list[list[int]]:
        encoded = self.tokenizer.backend.encode_batch_fast(texts, add_special_tokens=False)
        return [text.ids for text in encoded]

    def embed(self, texts: Sequence[list[int]], title: str, are_words: bool = False) -> Floats:
        """A unit vector for each list of pieces. A batch has one length, and so no padding."""
        # A mean over a word is as good without the closing mark, which takes a third of its time.
        after = [] if are_words and self._mode == "mean" else self._after
        room = max(self.max_length - len(self._before) - len(self._after), 1)
        by_length = defaultdict(list)
        for number, pieces in enumerate(texts):
            by_length[min(len(pieces), room)].append(number)
        batches = []
        for length, numbers in by_length.items():
            size = 1 + _BATCH_PIECES // (length + 2)
            batches += [numbers[at : at + size] for at in range(0, len(numbers), size)]
        rows = np.empty((len(texts), self.dim), np.float32)

        def work(batch: list[int]) -> int:
            rows[batch] = self._run([self._before + texts[at][:room] + after for at in batch])
            return len(batch)

        with progress(title, len(texts), "texts") as advance:
            for done in map_threads(work, batches, self.threads):
                advance(done)
        if not np.isfinite(rows).all():
            raise W2vError(f"The teacher {self.name} gives NaN or infinity. Choose another.")
        return unit_rows(rows)

    def _run(self, texts: list[list[int]]) -> Floats:
        ids = np.array(texts, np.int64)
        given = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        inputs = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        names = [output.name for output in self._session.get_outputs()]
        name = "sentence_embedding" if "sentence_embedding" in names else names[0]
        (states,) = self._session.run([name], inputs)
        return np.asarray(self._pool(states) if states.ndim == 3 else states, np.float32)

    def check_script(self, corpus: Corpus) -> None:
        """Refuse a corpus of whose running words the teacher can read under half."""
        words, counts = corpus.vocabulary.words[:_CHECKED_WORDS], corpus.counts[:_CHECKED_WORDS]
        unread = np.array(list(map(self._cannot_read, words, self.cut(words))))
        if (share := counts[unread].sum() / max(counts.sum(), 1)) > 0.5:
            raise W2vError(
                f"The teacher {self.name} does not know the corpus's script: it cannot read "
                f"{share:.0%} of the words, such as {words[unread.argmax()]!r}. Choose a "
                "multilingual teacher, or train without `teacher`."
            )

    def _cannot_read(self, word: str, pieces: list[int]) -> bool:
        """An English teacher lacks most of Chinese, and spells Russian letter by letter."""
        if not pieces or self.tokenizer.unknown in pieces:
            return True
        names = [self.tokenizer.names[piece].removeprefix(CONTINUES) for piece in pieces]
        letters = [name for name in names if len(name) == 1 and name < _FIRST_IDEOGRAPH]
        are_bytes = len(pieces) > len(word) + 1
        return not word.isascii() and (are_bytes or len(letters) > max(1, 0.6 * len(pieces)))


def _find_weights(model: Source) -> tuple[Path, Path]:
    """The model's folder, and its graph. Only one form is fetched."""
    for name in _WEIGHTS:
        folder = model_folder(model, f"{name}*")  # a large graph has its numbers in a second file
        for weights in folder / name, folder / Path(name).name:
            if weights.is_file():
                return folder, weights
    raise W2vError(
        f"{model} has no ONNX weights, such as onnx/model.onnx. Choose a teacher that has them, "
        "such as Xenova/all-MiniLM-L6-v2."
    )


def _pooling_mode(settings: dict[str, Any]) -> str:
    """It is stored as `pooling_mode: cls`, or as `pooling_mode_cls_token: true`."""
    chosen = [key.split("_")[2] for key, on in settings.items() if "_mode_" in key and on is True]
    return str(settings.get("pooling_mode") or [*chosen, "mean"][0]).partition("_")[0]


def _max_length(folder: Path) -> int:
    """The most pieces in a text, special ones included."""
    limits = [
        read_settings(folder / "sentence_bert_config.json").get("max_seq_length"),
        read_settings(folder / "tokenizer_config.json").get("model_max_length"),
        read_settings(folder / "config.json").get("max_position_embeddings"),
        (read_settings(folder / "tokenizer.json").get("truncation") or {}).get("max_length"),
    ]
    return int(min(filter(None, limits), default=512))
