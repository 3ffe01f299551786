"""From a text's summed rows to the scores of its classes, and the loss's gradient back again."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, Ids
from w2vcli.classify.text.calibration import activate
from w2vcli.vectors.bags import Bags

MOST_COLUMNS = 256
NEGATIVES = 1024


@dataclass(frozen=True)
class Output:
    """scores = hidden + bias, with a column of `hidden` for each class.

    Past MOST_COLUMNS classes that table would be too large. Each class then has a fixed random
    code of ±1 / √columns, and scores = hidden @ codes.T + bias.
    """

    priors: Floats  # each label's share of the training rows
    multi_label: bool
    codes: Floats | None  # (classes, columns)

    @classmethod
    def of(cls, labels: Bags, classes: int, multi_label: bool, rng: np.random.Generator) -> Self:
        priors = (np.bincount(labels.rows, minlength=classes) / len(labels)).astype(np.float32)
        many = classes > MOST_COLUMNS
        codes = codes_of(rng.integers(256, size=(classes, MOST_COLUMNS // 8))) if many else None
        return cls(priors, multi_label, codes)

    @property
    def width(self) -> int:
        return min(len(self.priors), MOST_COLUMNS)

    @cached_property
    def bias(self) -> Floats:
        shares = np.clip(self.priors, 1e-7, 1 - 1e-4)
        return np.asarray(np.log(shares / (1 - shares) if self.multi_label else shares))

    @property
    def largest_batch(self) -> int:
        """In a large batch more words repeat. With codes, though, more classes are scored."""
        return 8192 if self.codes is None else 256

    @property
    def signs(self) -> NDArray[np.uint8]:
        """What `codes_of` takes; without codes, no columns."""
        codes = np.zeros((len(self.priors), 0)) if self.codes is None else self.codes
        return np.packbits(codes > 0, axis=1)

    def expand(self, hidden: Floats) -> Floats:
        return hidden if self.codes is None else hidden @ self.codes.T

    def gradient(
        self, hidden: Floats, labels: Bags, margin: float, rng: np.random.Generator
    ) -> Floats:
        """Of the cross-entropy, with respect to `hidden`: (probabilities − truth) @ codes.

        A text's one true class has `margin` taken from its score, so it must win by that much. With
        codes, only the batch's own classes and a sample of the others are scored.
        """
        if self.codes is None:
            scores, places = hidden + self.bias, labels.rows
        else:
            codes, bias, places = self._sample(self.codes, labels.rows, rng)
            scores = hidden @ codes.T + bias
        true = labels.owners, places
        scores[true] -= 0 if self.multi_label else margin
        errors = activate(scores, self.multi_label)
        errors[true] -= 1
        return errors if self.codes is None else errors @ codes

    def _sample(
        self, codes: Floats, true: Ids, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Ids]:
        """Some classes' codes and bias, and the places of the true ones among them.

        Each sampled class stands for several, so the log of that number is added to its bias.
        """
        own, places = np.unique(true, return_inverse=True)
        others = np.delete(np.arange(len(codes)), own)
        chosen = np.append(own, rng.choice(others, min(NEGATIVES, len(others)), replace=False))
        bias = self.bias[chosen]
        bias[len(own) :] += np.log(max(len(others) / NEGATIVES, 1))
        return codes[chosen], bias, places.astype(np.int32)


def codes_of(packed: NDArray[np.integer]) -> Floats:
    """Rows of length 1 from their signs, eight to a byte."""
    bits = np.unpackbits(packed.astype(np.uint8), axis=1).astype(np.float32)
    return np.asarray((2 * bits - 1) / np.float32(np.sqrt(bits.shape[1])))
