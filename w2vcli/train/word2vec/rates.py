"""Each row's own factor of the learning rate. Like AdaGrad's, but known in advance."""

import numpy as np

from w2vcli.arrays import Floats
from w2vcli.train.word2vec.ngrams import NgramTable
from w2vcli.train.word2vec.settings import Word2VecSettings

_FULL_RATE_SHARE = 3.5e-5  # of the tokens
_HIGHEST_RATE = 2
_SAFE_NOISE_SHARE = 0.03
_USUAL_LOAD = 25  # CBOW's window times its negatives; with more, the safe share is smaller
_BUSY_USES, _BUSY_SHARE, _LEAST_BUSY_FACTOR = 1_500, 7.5e-5, 0.35


def damped_rates(shares: np.ndarray, damping: float) -> Floats:
    """min(2, (3.5e-5 / s)^damping) for a row that a share s of the kept tokens use."""
    return np.minimum((_FULL_RATE_SHARE / shares) ** damping, _HIGHEST_RATE).astype(np.float32)


def input_rates(shares: np.ndarray, ngrams: NgramTable, settings: Word2VecSettings) -> Floats:
    """For the words' own rows and then the n-grams', given each word's share of the kept tokens.

    Beside n n-grams, an own row makes only 1 / (1 + n) of its word's step. Its rate raises that to
    w / (w + n), for an `own_row_weight` w.
    """
    rates = damped_rates(np.concatenate([shares, ngrams.uses(shares)]), settings.damping)
    weight, n = settings.own_row_weight, np.diff(ngrams.first)
    rates[: len(shares)] *= weight * (1 + n) / (weight + n)
    return rates


def output_rates(
    shares: np.ndarray, noise: np.ndarray, settings: Word2VecSettings
) -> Floats | None:
    """For each word's output, given its shares of the kept tokens and of the noise. None if all 1.

    A word that is much of the noise, as in a tiny vocabulary, is drawn many times before it is
    updated. Its rate falls in proportion, or that one step would overshoot.
    """
    rates = damped_rates(shares, settings.output_damping)
    if settings.loss == "negative" and not settings.slow_form:
        load = settings.window * settings.negative if settings.architecture == "cbow" else 0
        safe = _SAFE_NOISE_SHARE / max(load / _USUAL_LOAD, 1) ** 0.5
        rates *= safe / np.maximum(noise, safe)
    return None if (rates == 1).all() else rates


def sharded_rates(rates: Floats | float, uses: np.ndarray, tokens: int) -> Floats:
    """Each rate times √(n / (rate × uses)), kept from 0.35 to 1, given an epoch's uses.

    n is 1,500, or more in proportion above 20M tokens. A shard takes a busier row to its
    optimum long before the next merge. From there it gathers only noise, which the merge adds up.
    """
    n = max(_BUSY_USES, _BUSY_SHARE * tokens)
    factors = np.maximum(np.sqrt(n / np.maximum(rates * uses, n)), _LEAST_BUSY_FACTOR)
    return (rates * factors).astype(np.float32)
