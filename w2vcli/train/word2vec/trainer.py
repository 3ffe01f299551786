"""The trainer of word2vec: a job draws its windows, and hands them to the loss."""

from dataclasses import dataclass, replace
from typing import Self

from w2v_kernels.word2vec.cbow import cbow
from w2v_kernels.word2vec.loss import Loss
from w2v_kernels.word2vec.rows import Inputs, Outputs
from w2v_kernels.word2vec.skipgram import skipgram
from w2vcli.arrays import Floats, Ids
from w2vcli.train.loop import Job, Learn, Outcome
from w2vcli.train.word2vec.hot_rows import SharedMatrix
from w2vcli.train.word2vec.optimizers import Sgd
from w2vcli.train.word2vec.settings import Word2VecSettings
from w2vcli.train.word2vec.windows import WindowSource


@dataclass
class Word2VecTrainer:
    settings: Word2VecSettings
    windows: WindowSource
    loss: Loss
    optimizer: Sgd
    matrices: dict[str, SharedMatrix]  # "inputs" and "outputs"
    ngrams: tuple[Ids, Ids]  # these and the rates are fields of `Inputs`
    rates: Floats
    size: int
    unit: str = "words"

    def __post_init__(self) -> None:
        self.parameters = {name: matrix.rows for name, matrix in self.matrices.items()}
        self.chunks, self.untrained_loss = self.windows.chunks, self.loss.untrained

    def state(self) -> dict[str, Floats]:
        model = {name: rows[:, : self.settings.dim] for name, rows in self.parameters.items()}
        return model | self.optimizer.state()

    def new_learner(self) -> Learn:
        kernel = skipgram if self.settings.architecture == "skipgram" else cbow
        (inputs, outputs), sums = self.matrices.values(), self.optimizer.sums
        buffer, reach = self.windows.new_buffer(), self.settings.window

        def learn(job: Job) -> Outcome:
            self.optimizer.begin_epoch(job.epoch)
            windows = self.windows.draw(job, buffer)
            with inputs.lend_copies() as input_copies, outputs.lend_copies() as output_copies:
                sources = Inputs(
                    inputs.whole, *self.ngrams, self.rates, input_copies, sums.get("inputs")
                )
                targets = Outputs(outputs.whole, output_copies, sums.get("outputs"))
                step = self.loss.step(targets, windows.words, reach, job.seed // 2)
                return kernel(sources, step, windows, reach, self.optimizer.rate(job))

        return learn

    def packed(self, job: Job) -> Job:
        return self.windows.packed(job)

    def replica(self, parameters: dict[str, Floats]) -> Self:
        matrices = {name: SharedMatrix(matrix) for name, matrix in parameters.items()}
        return replace(self, matrices=matrices, windows=self.windows.without_corpus())
