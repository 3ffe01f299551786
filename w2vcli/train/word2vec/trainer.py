"""The trainer of word2vec: a job draws its windows, and hands them to the loss."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

from w2v_kernels.word2vec.adjacent import Adjacent, words_to_rows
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

_ADJACENT_RATE = 0.05  # of the learning rate; their rows are added whole, where words are averaged


@dataclass
class Word2VecTrainer:
    settings: Word2VecSettings
    windows: WindowSource
    loss: Loss
    optimizer: Sgd
    matrices: dict[str, SharedMatrix]  # "inputs", "outputs" and perhaps "adjacent"
    ngrams: tuple[Ids, Ids]  # these and the rates are fields of `Inputs`
    rates: Floats
    output_rates: Floats | None
    size: int
    unit: str = "words"

    def __post_init__(self) -> None:
        self.parameters = {name: matrix.rows for name, matrix in self.matrices.items()}
        self.chunks, self.untrained_loss = self.windows.chunks, self.loss.untrained

    def state(self) -> dict[str, Floats]:
        model = {name: rows[:, : self.settings.dim] for name, rows in self.parameters.items()}
        return model | self.optimizer.state()

    def new_learner(self) -> Learn:
        settings, matrices, sums = self.settings, self.matrices, self.optimizer.sums
        kernel = skipgram if settings.architecture == "skipgram" else cbow
        buffer, reach = self.windows.new_buffer(), settings.window
        beside = self.windows.new_beside() if "adjacent" in matrices else None

        def learn(job: Job) -> Outcome:
            self.optimizer.begin_epoch(job.epoch)
            windows, rate = self.windows.draw(job, buffer, beside), self.optimizer.rate(job)
            with ExitStack() as stack:
                own = {name: stack.enter_context(m.lend_copies()) for name, m in matrices.items()}
                inputs = Inputs(
                    matrices["inputs"].whole,
                    *self.ngrams,
                    self.rates,
                    own["inputs"],
                    sums.get("inputs"),
                )
                outputs = Outputs(
                    matrices["outputs"].whole,
                    own["outputs"],
                    sums.get("outputs"),
                    self.output_rates,
                )
                step = self.loss.step(outputs, windows.words, reach, job.seed // 2)
                if beside is None:
                    return kernel(inputs, step, windows, reach, rate)
                rows = beside[: len(windows.words)]
                words_to_rows(rows, settings.adjacent_words, own["adjacent"])
                adjacent = Adjacent(matrices["adjacent"].whole, rows, _ADJACENT_RATE)
                return cbow(inputs, step, windows, reach, rate, adjacent)

        return learn

    def packed(self, job: Job) -> Job:
        return self.windows.packed(job)

    def replica(self, parameters: dict[str, Floats]) -> Self:
        matrices = {name: SharedMatrix(matrix) for name, matrix in parameters.items()}
        return replace(self, matrices=matrices, windows=self.windows.without_corpus())
