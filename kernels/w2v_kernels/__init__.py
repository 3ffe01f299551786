"""Numba kernels. They take arrays and scalars only, and know nothing of `w2vcli`."""
