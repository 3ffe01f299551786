"""word2vec, as windows × loss × optimiser.

    skipgram.py, cbow.py                slide over the windows, and hand each to the loss
    negative_sampling.py, softmax.py    the losses and their updates; loss.py has their interface
    rows.py                             where an update goes: into the model (SGD), or a sum (batch)
    adjacent.py                         the default recipe's further inputs to CBOW

In shapes, V is the vocabulary, D the padded dimension, N the positions in a job, C the inputs in a
window and K the targets. An update is minus the learning rate times a gradient.
"""
