import numpy as np

from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.word2vec import merging

ROWS, DIM = 30, 19


def new_updates(count):
    return merging.Updates(np.zeros((count, DIM), np.int8), np.zeros(count, np.float32))


def values(updates):
    return updates.steps * updates.norms[:, None].astype(float) / 127


def assert_rounded(updates, exact):
    step = np.linalg.norm(exact, axis=1, keepdims=True) / 127
    assert (abs(values(updates) - exact) <= 0.51 * step + 1e-6).all()


def test_updates_are_taken_applied_and_undone():
    random, base, copy = np.random.default_rng(0), zero_matrix(ROWS, DIM), zero_matrix(ROWS, DIM)
    base[:, :DIM] = random.normal(size=(ROWS, DIM))
    delta = random.normal(size=(ROWS, DIM)) * random.choice([0, 0.01, 5], (ROWS, 1))
    delta[7] = -3 * np.eye(DIM)[2]  # the largest step
    copy[:, :DIM] = base[:, :DIM] + delta
    rows, updates, expected = np.arange(ROWS - 1, 0, -2, np.int32), new_updates(15), base.copy()
    merging.take_updates(copy, base, rows, updates)
    assert_rounded(updates, delta[rows])

    merging.apply_updates(updates, rows, base)
    expected[rows, :DIM] += values(updates)
    np.testing.assert_allclose(base, expected, atol=1e-5)
    merging.copy_rows(base, rows, copy)
    assert (copy[rows] == base[rows]).all()
    np.testing.assert_allclose(copy[::2, :DIM] - base[::2, :DIM], delta[::2], atol=1e-5)


def test_the_merge_agrees_with_its_formula():
    random = np.random.default_rng(0)
    axes = random.normal(size=(2, DIM)).astype(np.float32)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    axis_of = random.integers(2, size=ROWS, dtype=np.int32)
    q = axes[axis_of]
    shared = (random.normal(size=(ROWS, DIM)) + 3 * q) * random.uniform(0, 2, (ROWS, 1))
    deltas = (shared + random.normal(size=(4, ROWS, DIM))) * (random.random((4, ROWS, 1)) < 0.5)
    deltas[:, 0] = 0
    sums = merging.Sums(np.zeros((ROWS, DIM), np.float32), np.zeros(ROWS, np.float32))
    norms = np.linalg.norm(deltas, axis=2)
    for delta, norm in zip(deltas, norms, strict=True):
        steps = np.rint(127 * delta / np.maximum(norm, 1e-30)[:, None]).astype(np.int8)
        updates = merging.Updates(steps, norm.astype(np.float32))
        delta[:] = values(updates)
        merging.add_updates(updates, axes, axis_of, sums)
    merging.merge_sums(sums, axes, axis_of, 4, 1.5, merged := new_updates(ROWS))

    p = (deltas * q).sum(axis=2)
    r = (deltas - p[..., None] * q).sum(axis=0)
    b = np.minimum(1, 1.5 * (norms**2 - p**2).sum(axis=0) / np.maximum((r**2).sum(axis=1), 1e-30))
    assert (b == 1).any() and (b < 1).any()
    assert_rounded(merged, p.mean(axis=0)[:, None] * q + b[:, None] * r)
