"""Skip-gram: a word predicts each word of its context."""

import numpy as np

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import Floats, Ids, clear_row
from w2v_kernels.word2vec.loss import Block, Step, TrueWords, new_block
from w2v_kernels.word2vec.rows import (
    Inputs,
    prefetch_input,
    read_input,
    update_input,
    with_fixed_width,
)
from w2v_kernels.word2vec.sampling import Windows


def contexts(windows: Windows) -> TrueWords:
    sizes = windows.stops - windows.starts - 1
    true = TrueWords(np.empty(sizes.sum(), np.int32), np.zeros(len(sizes) + 1, np.int32))
    _list_contexts(windows, true)
    return true


def skipgram(inputs: Inputs, step: Step, words: Ids, rate: float, limits: Floats) -> float:
    """Learn the windows around `words` (N,), and return the summed loss.

        loss = Σ_i Σ_{j in context(i)} loss(inputs[word i] predicts word j)

    `step` was made with their `contexts`. `limits` (N,) has a factor for each input's update.
    """
    block = new_block(step.block_size, inputs.matrix.shape[1])
    return _learn_blocks(with_fixed_width(inputs), step, words, rate, limits, block)


@kernel
def _list_contexts(windows: Windows, true: TrueWords) -> None:
    words, starts, stops = windows
    count = np.uint64(0)  # unsigned: no test for < 0
    for i in range(len(words)):
        for j in range(starts[i], stops[i] - 1):
            true.words[count] = words[np.uint64(j + (j >= i))]
            count += np.uint64(1)
        true.first[i + 1] = count


@kernel
def _learn_blocks(
    inputs: Inputs, step: Step, words: Ids, rate: float, limits: Floats, block: Block
) -> float:
    loss, size = 0.0, len(block.x)
    for start in range(0, len(words), size):
        stop = min(start + size, len(words))
        for i in range(start, stop):
            prefetch_input(inputs, inputs.ngrams, words, i)
            read_input(inputs, inputs.ngrams, words[i], block.x, i - start)

        loss += step.learn(block, start, stop, rate)

        for i in range(start, stop):
            update_input(inputs, inputs.ngrams, words[i], block.updates, i - start, limits[i])
            clear_row(block.updates, i - start)
    return loss
