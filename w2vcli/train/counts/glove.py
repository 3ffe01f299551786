"""GloVe: weighted least squares on the logarithms of co-occurrence counts."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v_kernels.counts.cooccurrence import Cells
from w2v_kernels.counts.glove import BIAS, Side, learn_cells
from w2v_kernels.simd.matrices import zero_matrix
from w2vcli.arrays import Floats
from w2vcli.corpus import Corpus
from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.train.choices import Combine, Sides
from w2vcli.train.combine import combined_model
from w2vcli.train.config import ModelConfig, bytes_of
from w2vcli.train.counts.counting import harmonic_window, subsampled
from w2vcli.train.counts.tiles import Tiles
from w2vcli.train.loop import Job, Learn, epoch_order, run_epochs
from w2vcli.train.memory import require_rows
from w2vcli.train.word2vec.recipe import gentle_sample
from w2vcli.vectors.vectors import Model

WEIGHT_POWER = 0.75
_UNTHINNED_COUNT = 2000
_SMALL_CORPUS = 1_000_000  # tokens


@dataclass(frozen=True, kw_only=True)
class GloveConfig(ModelConfig):
    window: int = 10
    context: Sides = "symmetric"
    x_max: float = 10.0
    combine: Combine = "sum"
    memory: str = "768M"
    # The C tool has 15 epochs at a steady 0.05, and neither subsamples nor smooths.
    epochs: int = 10
    lr: float = 0.15
    decay: bool = True
    sample: float = 1e-4
    smoothing: int = 6


def defaults_for(corpus: Corpus) -> dict[str, Any]:
    """What is thinned out is never counted, so a small corpus keeps more of its words."""
    sample = min(max(GloveConfig.sample, _UNTHINNED_COUNT / corpus.kept_tokens), 1)
    return {
        "sample": gentle_sample(corpus, float(f"{sample:.1g}")),
        "epochs": GloveConfig.epochs * (2 if corpus.kept_tokens < _SMALL_CORPUS else 1),
    }


def fit(corpus: Corpus, config: GloveConfig) -> Model:
    words = len(corpus.vocabulary)
    require_rows(6 * words, config.dim, words)
    with Tiles() as tiles:
        _count(corpus, config, tiles)
        trainer = GloveTrainer(tiles, words, config)
        losses = run_epochs(trainer, config.epochs, config.threads, config.seed)
    inputs, outputs = (trainer.parameters[name][:, : config.dim] for name in ("inputs", "outputs"))
    return combined_model(corpus, inputs, outputs, config.combine, losses)


def _count(corpus: Corpus, config: GloveConfig, tiles: Tiles) -> None:
    text = subsampled(corpus, config.sample, config.seed)
    window = harmonic_window(config.window, config.context, config.smoothing)
    tiles.count(text, window, bytes_of(config.memory), config.seed)
    if not tiles.cells:
        raise W2vError("Subsampling left nothing to learn from. Raise `sample`, or make it 0.")
    spilled = f"; {tiles.spilled_bytes / 2**20:,.1f} MB of them are kept on disk"
    note(f"Counted {tiles.cells:,} distinct pairs{spilled if tiles.spilled_bytes else ''}.")


def logs_and_weights(cells: Cells, x_max: float) -> tuple[Floats, Floats]:
    """log X, and f(X) = min(1, (X / x_max)^0.75)."""
    logs = np.log(np.ascontiguousarray(cells["count"]))
    return logs, np.exp(WEIGHT_POWER * np.minimum(logs - math.log(x_max), 0))


class GloveTrainer:
    unit = "pairs"

    def __init__(self, tiles: Tiles, words: int, config: GloveConfig) -> None:
        self._tiles, self._config = tiles, config
        self.chunks, self.size = len(tiles), tiles.cells
        random = np.random.default_rng(config.seed)
        self.parameters: dict[str, Floats] = {}
        for side in "input", "output":
            vectors, scalars = zero_matrix(words, config.dim), np.ones((words, 3), np.float32)
            start = random.random((words, config.dim), np.float32)
            vectors[:, : config.dim], scalars[:, BIAS] = (start - 0.5) / config.dim, 0
            self.parameters |= {f"{side}s": vectors, f"{side}_scalars": scalars}
        self.untrained_loss = sum(map(self._loss_at_zero, range(len(tiles)))) / tiles.cells

    def state(self) -> dict[str, Floats]:
        dim = self._config.dim
        return {name: m if "scalars" in name else m[:, :dim] for name, m in self.parameters.items()}

    def new_learner(self) -> Learn:
        config, learned = self._config, self.parameters
        words = Side(learned["inputs"], learned["input_scalars"])
        contexts = Side(learned["outputs"], learned["output_scalars"])

        def learn(job: Job) -> tuple[float, int]:
            order = epoch_order(self.chunks, config.seed, job.epoch, stream=self.chunks)
            cells = self._tiles[order[job.chunk]]
            logs, weights = logs_and_weights(cells, config.x_max)
            rate = np.float32(config.lr * (1 - job.done) if config.decay else config.lr)
            return learn_cells(words, contexts, cells, logs, weights, rate, config.dim), len(cells)

        return learn

    def _loss_at_zero(self, tile: int) -> float:
        """With an error of 1 to spare: where all counts are near 1, zeros fit them perfectly."""
        logs, weights = logs_and_weights(self._tiles[tile], self._config.x_max)
        return float((weights * (logs * logs + 1)).sum()) / 2
