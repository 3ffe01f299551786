"""The tokenizers of Hugging Face models, which cut words into pieces."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from w2vcli.errors import W2vError
from w2vcli.text.patterns import rewritten
from w2vcli.text.subwords import CONTINUES
from w2vcli.text.tokenizer import Token, Tokenizer, Tokens, without_surrogates
from w2vcli.text.vocabulary import Vocabulary

# The steps of an exported model: the simple part of our rules.
TOKEN = r"'s\b|[\p{L}\p{M}\p{N}_]+"
APOSTROPHES = {"type": "Replace", "pattern": {"String": "’"}, "content": "'"}
SPLIT = {"type": "Split", "pattern": {"Regex": TOKEN}, "behavior": "Removed", "invert": True}
_LOCAL_CHANGES = {"BertNormalizer", "Precompiled", "NFC", "NFKC", "Lowercase", "StripAccents"}
_SPLITS_AT_SPACES = {"BertPreTokenizer", "Whitespace", "WhitespaceSplit"}


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise W2vError(
            f"Teachers and static models need {name}. Install it with: pip install 'w2v[teacher]', "
            'or in a clone with: pip install ".[teacher]"'
        ) from error


@dataclass(frozen=True)
class PieceTokenizer(Tokenizer):
    """Cuts as a `tokenizer.json` says: by WordPiece, BPE or Unigram. Tokens are from `names`."""

    definition: str = field(default="", repr=False)  # the text of that file
    max_length: int | None = None  # pieces; the rest of a text is left out

    def record(self) -> dict[str, Any]:
        return {"kind": "pieces", "max_length": self.max_length}

    @cached_property
    def backend(self) -> Any:
        """The library's tokenizer, which neither pads nor truncates."""
        library = import_extra("tokenizers")
        try:
            backend = library.Tokenizer.from_str(self.definition)
        except Exception as error:  # the library has no class of its own
            raise W2vError(f"The model's tokenizer is damaged ({error}).") from error
        backend.no_padding()
        backend.no_truncation()
        return backend

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return dict(json.loads(self.backend.to_str()))

    @cached_property
    def _ids(self) -> Any:
        return self.backend.get_vocab()

    def _steps(self, stage: str) -> list[dict[str, Any]]:
        step = self._settings[stage]
        return step.get("normalizers", step.get("pretokenizers", [step])) if step else []

    @cached_property
    def unknown(self) -> int | None:
        """The id that stands for what the vocabulary cannot spell."""
        token, number = map(self._settings["model"].get, ("unk_token", "unk_id"))
        return self.backend.token_to_id(token) if token else number

    @cached_property
    def names(self) -> list[str]:
        """Each id's piece, as WordPiece spells it: `▁play` and `ing` are `play` and `##ing`."""
        tokens = texts = sorted(self._ids, key=self._ids.get)
        if any(token[:1] == "Ġ" for token in tokens):  # BPE over bytes, each written as a letter
            decoder = import_extra("tokenizers.decoders").ByteLevel()
            texts = ["▁" * (t[:1] == "Ġ") + decoder.decode([t.removeprefix("Ġ")]) for t in tokens]
        is_wordpiece = self._settings["model"]["type"] == "WordPiece"
        if not is_wordpiece and any(text[:1] == "▁" for text in texts):
            texts = [text[1:] if text[:1] == "▁" else CONTINUES + text for text in texts]
        names: dict[str, None] = {}
        for number, text in enumerate(texts):
            # White space, or a part of a character, cannot be a word of a vocabulary.
            is_fit = text.split() == [text] and "\ufffd" not in text and text not in names
            names[text if is_fit else f"<piece:{number}>"] = None
        return list(names)

    def find(self, word: str, vocabulary: Vocabulary, tokens: Tokens = None) -> int | None:
        tokens = tokens or self.tokenize(word)
        return vocabulary.row(tokens[0]) if len(tokens) == 1 else None

    def are_parts(self, tokens: list[str], word: str) -> bool:
        return True

    def is_plain(self, text: str) -> bool:
        return False

    @cached_property
    def cuts_chunks_alone(self) -> bool:
        changes, splits = self._steps("normalizer"), self._steps("pre_tokenizer")
        return (
            all(step["type"] in _LOCAL_CHANGES or step == APOSTROPHES for step in changes)
            and any(step["type"] in _SPLITS_AT_SPACES or step == SPLIT for step in splits[:1])
            and all(step.get("prepend_scheme") == "always" for step in splits[1:])  # Metaspace
            and all(len(token["content"].split()) == 1 for token in self._settings["added_tokens"])
        )

    def chunk_lines(self, texts: Sequence[str]) -> str:
        most = self._most_characters
        lines = super().chunk_lines([text[:most] for text in texts])
        for gap in "\f\v":  # a normaliser that deletes one deletes \x01 too, which ends no chunk
            lines = lines.replace(gap, self._normal(gap) or "\x01")
        return lines

    def _normal(self, text: str) -> str:
        return self.backend.normalizer.normalize_str(text) if self.backend.normalizer else text

    def cut_chunks(self, chunks: str) -> str:
        """The unknown piece stays, as it counts towards `max_length`."""
        if not self.cuts_chunks_alone:
            return chunks
        model, added = self._settings["model"], self._settings["added_tokens"]
        steps = [step["type"] for step in self._steps("normalizer") + self._steps("pre_tokenizer")]
        is_berts = self._pieces and steps == ["BertNormalizer", "BertPreTokenizer"]
        if is_berts and not any(t["normalized"] or t["content"] in chunks for t in added):
            chunks = self._bert_words(chunks)
        else:  # the library cuts what the kernel cannot, which then finds each piece whole
            chunks = rewritten(r"[^a-z0-9\n].*" if self._pieces else ".+", self._cut_each, chunks)
        if not self._pieces:
            return chunks
        longest = model["max_input_chars_per_word"]
        return self._pieces.strings.pieces_in(chunks, longest, model["unk_token"])

    def _bert_words(self, text: str) -> str:
        """BERT's steps change each character alone, so the library is asked once about each."""

        @cache
        def spelt(character: str) -> str:
            words = self.backend.pre_tokenizer.pre_tokenize_str(self._normal(f"a{character}a"))
            return " ".join(word for word, _ in words)[1:-1]

        text = text.encode().lower().decode() if spelt("A") == "a" else text  # in ASCII alone
        parts = re.split(r"([^A-Za-z0-9\n])", text)
        parts[1::2] = map(spelt, parts[1::2])
        return "".join(parts)

    def _cut_each(self, texts: list[str]) -> Iterator[str]:
        encoded = self.backend.encode_batch_fast(texts, add_special_tokens=False)
        return (" ".join([self.names[piece] for piece in own.ids]) for own in encoded)

    @cached_property
    def _pieces(self) -> Vocabulary | None:
        """If the model is WordPiece and plain words reach it unchanged, a kernel can cut those."""
        model, is_plain = self._settings["model"], super().is_plain
        added = (self._normal(token["content"]) for token in self._settings["added_tokens"])
        is_usual = (
            model["type"] == "WordPiece"
            and model["continuing_subword_prefix"] == CONTINUES
            and self.unknown is not None
            and len(self._steps("pre_tokenizer")) == 1
            and not any(map(is_plain, added))
        )
        return Vocabulary(self.names) if is_usual else None

    def tokenize_all(self, texts: Sequence[str]) -> Iterable[list[str]]:
        shortened = [without_surrogates(text[: self._most_characters]) for text in texts]
        names, unknown = self.names, self.unknown
        for encoded in self.backend.encode_batch_fast(shortened, add_special_tokens=False):
            yield [names[piece] for piece in encoded.ids[: self.max_length] if piece != unknown]

    @cached_property
    def _most_characters(self) -> int | None:
        """model2vec cuts a text here before it cuts it at `max_length`."""
        usual = int(np.median(list(map(len, self._ids))))
        return self.max_length and self.max_length * usual

    def tokens(self, text: str) -> Iterator[Token]:
        encoded = self.backend.encode(without_surrogates(text), add_special_tokens=False)
        for piece, (start, stop) in zip(encoded.ids, encoded.offsets, strict=True):
            if piece != self.unknown:
                yield Token(self.names[piece], start, stop)

    def separate(self, text: str) -> str:
        return "\n".join(map(" ".join, self.tokenize_all(text.split("\n"))))
