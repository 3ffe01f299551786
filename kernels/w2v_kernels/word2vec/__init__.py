"""word2vec, as windows × loss × optimiser.

    skipgram.py, cbow.py    read a block of inputs, hand it to the loss, and apply its updates
    loss.py                 the interface of negative_sampling.py, hierarchical.py and softmax.py
    targets.py              an input against its own output rows, for the first two of those
    rows.py                 where an update goes: into the model (SGD), or a sum (batch)
    repeats.py              lower rates where a step would overshoot
    adjacent.py             the default recipe's further inputs to CBOW

In shapes, V is the vocabulary, D the padded dimension, N the positions in a job, B those in a block
and P the job's true words. An update is minus the learning rate times a gradient.
"""
