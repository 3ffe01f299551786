"""The trainer of skip-gram and CBOW: a job draws its windows and negatives, and runs the kernel."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from w2v_kernels.word2vec.cbow import cbow
from w2v_kernels.word2vec.copies import redirect
from w2v_kernels.word2vec.inputs import Inputs
from w2v_kernels.word2vec.sampling import AliasTable, draw_targets
from w2v_kernels.word2vec.skipgram import skipgram
from w2v_kernels.word2vec.targets import new_targets
from w2vcli.arrays import Floats, Ids
from w2vcli.train.loop import Job, Learn, Outcome
from w2vcli.train.word2vec.hot_rows import SharedMatrix
from w2vcli.train.word2vec.settings import Word2VecConfig
from w2vcli.train.word2vec.windows import WindowSource


@dataclass
class Word2VecTrainer:
    config: Word2VecConfig
    matrices: dict[str, SharedMatrix]  # "inputs" and "outputs"
    ngrams: tuple[Ids, Ids]  # as `Inputs` takes them, and so are the rates
    rates: Floats
    windows: WindowSource
    noise: AliasTable
    size: int
    unit: str = "words"

    def __post_init__(self) -> None:
        self.parameters = {name: matrix.rows for name, matrix in self.matrices.items()}
        self.chunks = self.windows.chunks
        self.untrained_loss = (1 + self.config.negative) * math.log(2)

    def state(self) -> dict[str, Floats]:
        return {name: rows[:, : self.config.dim] for name, rows in self.parameters.items()}

    def new_learner(self) -> Learn:
        config, inputs, outputs = self.config, self.matrices["inputs"], self.matrices["outputs"]
        thinned = partial(skipgram, thin_moves=config.thin_moves)
        kernel = thinned if config.architecture == "skipgram" else cbow
        buffer = self.windows.new_buffer()
        targets = new_targets(self.windows.capacity, config.negative)

        def learn(job: Job) -> Outcome:
            windows = self.windows.draw(job, buffer)
            rows = targets.rows[: len(windows.words)]
            draw_targets(windows.words, self.noise, config.noise_reuse, job.seed // 2, rows)
            rate = job.rate(config.lr)
            with inputs.lend_copies() as own_inputs, outputs.lend_copies() as own_outputs:
                redirect(rows.ravel(), own_outputs)
                table = Inputs(inputs.whole, *self.ngrams, self.rates, own_inputs)
                return kernel(table, outputs.whole, windows, targets, config.window, rate)

        return learn

    def packed(self, job: Job) -> Job:
        return self.windows.packed(job)

    def replica(self, parameters: dict[str, Floats]) -> Self:
        matrices = {name: SharedMatrix(matrix) for name, matrix in parameters.items()}
        return replace(self, matrices=matrices, windows=self.windows.without_corpus())
