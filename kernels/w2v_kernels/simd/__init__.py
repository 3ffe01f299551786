"""Vector registers, padded matrices and random numbers, on which the other kernels build."""
