"""What a loss must offer. To add one, write a file like softmax.py and name it in `new_loss`."""

from typing import NamedTuple, Protocol

from w2v_kernels.jit import allow_method
from w2v_kernels.simd.matrices import Floats, Ids, fixed_zeros
from w2v_kernels.word2vec.rows import Outputs


class TrueWords(NamedTuple):
    """The input at position i predicts `words[first[i] : first[i + 1]]`."""

    words: Ids  # (P,)
    first: Ids  # (N + 1,)


class Block(NamedTuple):
    """The inputs of consecutive positions, which are all read before any of them is updated."""

    x: Floats  # (B, D)
    updates: Floats  # (B, D)


class Step(Protocol):
    """A NamedTuple of one job's arrays. Its method is compiled into the window kernels."""

    @property
    def block_size(self) -> int: ...

    def learn(self, block: Block, start: int, stop: int, rate: float) -> float:
        """Learn positions `start` up to `stop`, a multiple of `block_size` into the job.

        It updates the outputs, adds to `block.updates`, and returns the summed loss.
        """


class Loss(Protocol):
    """Made once for a run, and shared by its threads. It is pickled for a cluster."""

    @property
    def untrained(self) -> float:
        """The loss of one prediction while the outputs are zero."""

    def scores(self, true_words: int) -> int:
        """The dot products for an input with so many true words, by which jobs are sized."""

    def output_uses(self, uses: Floats) -> Floats:
        """How often each output row is a true target, given how often each word is."""

    def step(self, outputs: Outputs, true: TrueWords, place: int) -> Step:
        """Make the choices and the scratch for a job that starts `place` windows into a run."""


allow_method(Step.learn)


def new_block(size: int, dim: int) -> Block:
    return Block(fixed_zeros(size, dim), fixed_zeros(size, dim))
