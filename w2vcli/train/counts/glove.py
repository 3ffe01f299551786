"""GloVe: weighted least squares on the logarithms of co-occurrence counts."""

import math
import tempfile
import threading
from contextlib import ExitStack

import numpy as np

from w2v_kernels.counts.cooccurrence import CELL, Cells, DistanceWeights
from w2v_kernels.counts.glove import BIAS, PATCHES, GloveRows, deal_patches, learn_cells
from w2v_kernels.simd.matrices import fixed, zero_matrix
from w2vcli.arrays import Floats
from w2vcli.corpus.corpus import Corpus
from w2vcli.errors import W2vError
from w2vcli.io.opening import needing_room
from w2vcli.report import note
from w2vcli.settings import parse_size
from w2vcli.threads import Pool, map_threads
from w2vcli.train.checkpoint import Checkpointer
from w2vcli.train.counts.counting import count_strips, harmonic_window, subsampled
from w2vcli.train.loop import Job, Outcome, Threads, epoch_order, require_rows, run_epochs
from w2vcli.train.settings import GloveSettings, combined_model
from w2vcli.vectors.vectors import Model

WEIGHT_POWER = 0.75
TILES_PER_STRIP = 32
_INDEX_SHARE = 0.2  # of the budget


class Tiles(ExitStack):
    """The counts in shuffled tiles, in memory up to a budget and in a nameless file beyond it.

    A tile holds the cells of some thousand random words against some thousand contexts, as 16
    patches. Tiles in random order teach as well as one shuffle of all cells.
    """

    def __init__(self) -> None:
        super().__init__()
        self._tiles: list[Cells | range] = []  # a range is bytes of the file
        self._file = self.enter_context(tempfile.TemporaryFile(prefix="w2v-"))  # noqa: SIM115
        self._lock = threading.Lock()
        self.cells = self.spilled_bytes = 0

    def count(self, corpus: Corpus, window: DistanceWeights, memory: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        words = random.permutation(len(corpus.vocabulary))
        index_bytes = min(int(memory * _INDEX_SHARE), 8 * corpus.kept_tokens)
        with Pool() as cutter:  # cuts a strip while the next is counted
            for strip in count_strips(corpus, window, words, index_bytes):
                cutter.wait()  # before the copy, so that only one is held
                copy, order = strip.view(np.uint8).copy().view(CELL), int(random.integers(2**63))
                cutter.start(self._add, copy, order, memory - index_bytes)
            cutter.wait()

    def _add(self, strip: Cells, seed: int, memory: int) -> None:
        self.cells += len(strip)
        ends = np.zeros(PATCHES, np.int64)
        deal_patches(strip, seed, ends, np.empty_like(strip))
        tiles = filter(len, np.split(strip, ends.reshape(TILES_PER_STRIP, -1)[:-1, -1]))
        self._tiles += tiles if self.cells * CELL.itemsize <= memory else map(self._spill, tiles)

    def __len__(self) -> int:
        return len(self._tiles)

    def __getitem__(self, number: int) -> Cells:
        tile = self._tiles[number]
        if not isinstance(tile, range):
            return tile
        with self._lock:
            self._file.seek(tile.start)
            return np.frombuffer(bytearray(self._file.read(len(tile))), CELL)

    def _spill(self, tile: Cells) -> range:
        advice = "Set TMPDIR to a folder with room, or raise `memory`."
        with needing_room("keep the counts in", advice):
            self._file.write(tile.data)
            self._file.flush()
        self.spilled_bytes += tile.nbytes
        return range(self.spilled_bytes - tile.nbytes, self.spilled_bytes)


def fit(corpus: Corpus, settings: GloveSettings, checkpointer: Checkpointer | None = None) -> Model:
    words = len(corpus.vocabulary)
    require_rows(6 * words, settings.dim, words)
    window = harmonic_window(settings.window, settings.context, settings.smoothing)
    memory, seed = parse_size("memory", settings.memory), settings.seed
    with Tiles() as tiles:
        tiles.count(subsampled(corpus, settings.sample, seed), window, memory, seed)
        if not tiles.cells:
            raise W2vError("Subsampling left nothing to learn from. Raise `sample`, or make it 0.")
        spilled = f"; {tiles.spilled_bytes / 2**20:,.1f} MB of them are kept on disk"
        note(f"Counted {tiles.cells:,} distinct pairs{spilled if tiles.spilled_bytes else ''}.")
        trainer = GloveTrainer(tiles, words, settings)
        threads = Threads(trainer, settings.threads)
        losses = run_epochs(trainer, threads, settings.epochs, seed, checkpointer)
    inputs, outputs = trainer.state()["inputs"], trainer.state()["outputs"]
    return combined_model(corpus, inputs, outputs, settings.combine, losses)


def logs_and_weights(cells: Cells, x_max: float) -> tuple[Floats, Floats]:
    """log X, and f(X) = min(1, (X / x_max)^0.75)."""
    logs = np.log(np.ascontiguousarray(cells["count"]))
    return logs, np.exp(WEIGHT_POWER * np.minimum(logs - math.log(x_max), 0))


class GloveTrainer:
    unit = "pairs"

    def __init__(self, tiles: Tiles, words: int, settings: GloveSettings) -> None:
        self._tiles, self._settings = tiles, settings
        self.chunks, self.size = len(tiles), tiles.cells
        random = np.random.default_rng(settings.seed)
        self.parameters: dict[str, Floats] = {}
        for side in "input", "output":
            vectors, scalars = zero_matrix(words, settings.dim), np.ones((words, 3), np.float32)
            start = random.random((words, settings.dim), np.float32)
            vectors[:, : settings.dim], scalars[:, BIAS] = (start - 0.5) / settings.dim, 0
            self.parameters |= {f"{side}s": vectors, f"{side}_scalars": scalars}
        losses = map_threads(self._loss_at_zero, range(len(tiles)), settings.threads)
        self.untrained_loss = sum(losses) / tiles.cells

    def state(self) -> dict[str, Floats]:
        dim = self._settings.dim
        return {name: m if "scalars" in name else m[:, :dim] for name, m in self.parameters.items()}

    def learn(self, job: Job) -> Outcome:
        settings, learned = self._settings, self.parameters
        words = GloveRows(fixed(learned["inputs"]), learned["input_scalars"])
        contexts = GloveRows(fixed(learned["outputs"]), learned["output_scalars"])
        order = epoch_order(self.chunks, settings.seed, job.epoch, stream=self.chunks)
        cells = self._tiles[order[job.chunk]]
        logs, weights = logs_and_weights(cells, settings.x_max)
        rate = np.float32(settings.lr * (1 - job.done) if settings.decay else settings.lr)
        loss = learn_cells(words, contexts, cells, logs, weights, rate, settings.dim)
        return loss, len(cells)

    def _loss_at_zero(self, tile: int) -> float:
        """The loss of zero vectors, plus a margin: it would be 0 where all counts are 1."""
        logs, weights = logs_and_weights(self._tiles[tile], self._settings.x_max)
        return float((weights * (logs * logs + 1)).sum()) / 2
