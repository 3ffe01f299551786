"""What a loss must offer. To add one, write a file like softmax.py and name it in `new_loss`."""

from typing import NamedTuple, Protocol

from w2v_kernels.jit import allow_method
from w2v_kernels.simd.matrices import Floats, Ids
from w2v_kernels.word2vec.rows import Outputs
from w2v_kernels.word2vec.sampling import Windows


class Ring(NamedTuple):
    """The inputs of a sliding window, and their summed updates. Position j has row `j & wrap`."""

    vectors: Floats  # (wrap + 1, D)
    updates: Floats  # (wrap + 1, D)


class Step(Protocol):
    """A NamedTuple of one job's arrays. Its methods are compiled into the window kernels.

    Each updates the outputs for the window at position i, and returns the window's loss.
    """

    def update_skipgram(self, ring: Ring, windows: Windows, i: int, rate: float) -> float:
        """Learn each pair of the centre and a context word, adding to `ring.updates`."""

    def update_cbow(self, x: Floats, sums: Floats, windows: Windows, i: int, rate: float) -> float:
        """Predict the centre from x (1, D). In the ring, sums[i + 1] = sums[i] + x's update."""


class Loss(Protocol):
    """Made once for a run, and shared by its threads. It is pickled for a cluster."""

    @property
    def untrained(self) -> float:
        """The loss of one prediction while the outputs are zero."""

    def scores(self, inputs: int) -> int:
        """The dot products in a window of so many inputs, by which jobs are sized."""

    def step(self, outputs: Outputs, words: Ids, reach: int, seed: int) -> Step:
        """Make the random choices and the scratch memory for a job on `words` (N,)."""


allow_method(Step.update_skipgram)
allow_method(Step.update_cbow)


def ring_size(reach: int) -> int:
    """Rows for a window's words and one more: a power of two, so that `&` wraps a position."""
    return 1 << (2 * reach + 1).bit_length()
