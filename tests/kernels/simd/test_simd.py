import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from w2v_kernels.jit import kernel
from w2v_kernels.simd.matrices import zero_matrix
from w2v_kernels.simd.operations import (
    LANES,
    PACKED,
    absolute,
    add_to,
    load,
    logistic,
    store,
    total,
    totals,
    where_less,
)


@kernel
def arithmetic(matrix, out):
    a, b = load(matrix, 0, 0), load(matrix, 1, 0)
    store(out, 0, 0, (a + b * 2 - 1.5) / absolute(b))
    store(out, 1, 0, where_less(a, b, 0.0, a))
    store(out, 2, 0, totals(load(matrix, (4, 0, 3, 1, 2), 0)))
    add_to(out, (3, 3), 0, load(matrix, (0, 1), 0))
    return total(a)


@kernel
def logistic_rows(z, errors, losses):
    for row in range(len(z)):
        error, loss = logistic(load(z, row, 0))
        store(errors, row, 0, error)
        store(losses, row, 0, loss)


def test_instructions_agree_with_numpy():
    matrix = np.random.default_rng(0).normal(size=(5, LANES)).astype(np.float32)
    out = zero_matrix(4, LANES)
    a, b = matrix[:2].astype(float)
    assert arithmetic(matrix, out) == pytest.approx(a.sum(), abs=1e-5)
    np.testing.assert_allclose(out[0], (a + b * 2 - 1.5) / abs(b), rtol=1e-4)
    np.testing.assert_allclose(out[1], np.where(a < b, 0, a))
    np.testing.assert_allclose(out[2, :5], matrix[[4, 0, 3, 1, 2]].sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(out[3], a + b, atol=1e-6)


def test_the_logistic_is_accurate_at_any_size():
    z = np.sinh(np.linspace(-6, 6, 200 * LANES)).astype(np.float32).reshape(-1, LANES)
    errors, losses = np.zeros_like(z), np.zeros_like(z)
    logistic_rows(z, errors, losses)
    np.testing.assert_allclose(errors, 1 / (1 + np.exp(z.astype(float))), atol=1e-5)
    np.testing.assert_allclose(losses, np.logaddexp(0, -z.astype(float)), atol=5e-5)


def test_matrices_are_aligned_and_padded():
    matrix = zero_matrix(3, LANES + 1)
    assert matrix.shape == (3, 2 * LANES)
    assert matrix.ctypes.data % 64 == 0


EMULATED_BFLOAT16 = """
from llvmlite import ir
from w2v_kernels.simd import packing

def multiply_add(code, total, *operands):
    builder, bits = code.builder, ir.Constant(packing._WORDS, [16] * LANES)
    lows = [builder.bitcast(vector, packing._WORDS) for vector in operands]
    for halves in lows, [builder.lshr(each, bits) for each in lows]:
        numbers = [builder.bitcast(builder.shl(each, bits), packing.VECTOR) for each in halves]
        total = code.add(total, code.multiply(*numbers))
    return total

packing._multiply_add = multiply_add
"""


FORMS = [
    ("", (8, 1), "large-groups-skipgram"),
    ("+avx512f", (16, 1), "last-panel-nearly-empty-cbow"),
    ("+avx512f,+avx512bf16", (16, 2), "standard-skipgram"),
]
OTHER_FORMS = [form for form in FORMS if form[1] != (LANES, PACKED)]  # than all other tests run


@pytest.mark.parametrize(("features", "shape", "case"), OTHER_FORMS)
def test_kernels_are_right_in_other_forms_on_a_plain_cpu(features, shape, case, tmp_path):
    """Without AVX, LLVM splits each vector into 128-bit halves, as it does on Arm."""
    oracle_tests = Path(__file__).parents[1] / "word2vec/test_word2vec.py"
    script = f"""
import sys, pytest
from w2v_kernels import jit
jit.CPU_FEATURES = {features!r}
from w2v_kernels.simd.operations import LANES, PACKED
assert (LANES, PACKED) == {shape}
jit.CPU_FEATURES = ""
{EMULATED_BFLOAT16 if "bf16" in features else ""}
sys.exit(pytest.main([{str(oracle_tests)!r}, "-k", {case!r}]))
"""
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("avx", "expected"), [("1", b"16 2"), ("0", b"8 1")])
def test_a_bfloat16_processor_is_used_only_as_far_as_numba_compiles_for_it(avx, expected):
    script = """
from llvmlite import binding
from llvmlite.binding.targets import FeatureMap
binding.get_host_cpu_features = lambda: FeatureMap(avx512f=True, avx512bf16=True)
from w2v_kernels.simd.operations import LANES, PACKED
print(LANES, PACKED)
"""
    environment = os.environ | {"NUMBA_ENABLE_AVX": avx}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert found.strip() == expected


def test_bounds_are_checked_on_request():
    script = """
import numpy as np, pytest
from w2v_kernels.jit import kernel
from w2v_kernels.simd.operations import LANES, load, total
read = kernel(lambda matrix, row, column: total(load(matrix, row, column)))
matrix = np.ones((2, LANES), np.float32)
assert read(matrix, 1, 0) == LANES
for place in (2, 0), (-1, 0), (1, LANES):
    pytest.raises(IndexError, read, matrix, *place)
"""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
