"""The cache of kernels, and how values pass in and out of one."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import w2v_kernels
from w2v_kernels.jit import kernel

CALLER = """
from w2v_kernels.callee import value
from w2v_kernels.jit import kernel

@kernel
def call(number):
    return value() * number
"""


def call_with(factor, *numbers, cache="cache", before="pass"):
    """The results in a new process, and then whether it imported Numba to compile."""
    package = Path("w2v_kernels")
    if not package.exists():
        package.mkdir()
        for name in "__init__.py", "jit.py", "compiler.py":
            shutil.copy(Path(w2v_kernels.__file__).with_name(name), package)
        (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(
        f"from w2v_kernels.jit import inlined\n@inlined\ndef value():\n    return {factor}\n"
    )
    script = (
        "import sys; from w2v_kernels.caller import call;"
        f"{before};"
        f"print(*map(call, {numbers}), 'numba' in sys.modules)"
    )
    command, environment = [sys.executable, "-B", "-c", script], {"NUMBA_CACHE_DIR": cache}
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_the_cache_is_used_without_numba_until_a_callee_changes():
    assert call_with(2, 3) == "6 True"
    assert call_with(2, 3) == "6 False"
    assert call_with(5, 3) == "15 True"


def test_a_program_that_outlives_an_upgrade_does_not_cache_its_old_code_as_the_new():
    upgrade = "import pathlib; p = pathlib.Path('w2v_kernels/callee.py');"
    assert call_with(2, 3, before=upgrade + "p.write_text(p.read_text().replace('n 2', 'n 5'))")
    assert call_with(5, 3) == "15 True"


def test_an_entry_that_is_cut_changed_swapped_or_unwritable_is_a_miss():
    numbers = 1, 1.5, True, 2**63 + 1
    expected = call_with(1, *numbers)
    cut, changed, swapped, blocked = Path("cache").glob("*/*")  # a file for each type
    swapped.write_bytes(cut.read_bytes())
    cut.write_bytes(cut.read_bytes()[:200])
    changed.write_bytes(changed.read_bytes().replace(b"ELF", b"elf") + b"\0")
    blocked.unlink()
    blocked.mkdir()
    assert call_with(1, *numbers) == expected
    blocked.rmdir()
    assert call_with(1, *numbers) == expected
    assert call_with(1, *numbers) == expected.replace("True", "False")


def test_kernels_run_without_a_place_for_the_cache():
    Path("file").touch()
    assert call_with(3, 1, cache="file/cache") == "3 True"


def test_no_kernel_module_imports_numba():
    script = """
import importlib, pkgutil, sys, w2v_kernels
for module in pkgutil.walk_packages(w2v_kernels.__path__, "w2v_kernels."):
    if module.name != "w2v_kernels.compiler":
        importlib.import_module(module.name)
        assert "numba" not in sys.modules, module.name
"""
    subprocess.run([sys.executable, "-c", script], check=True)


class Parts(NamedTuple):
    matrix: np.ndarray
    scale: np.float32
    more: tuple


@kernel
def corner(parts, nothing=None, flag=True):
    return parts.matrix[1, 0] * parts.scale, parts.more[0] + parts.more[1], not flag


def test_arrays_of_any_layout_and_numbers_of_any_type_pass_both_ways():
    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    for view in matrix, matrix.T, matrix[::2, 1:]:
        found = corner(Parts(view, np.float32(0.5), (np.int8(-3), 2**40)), flag=False)
        assert found == (view[1, 0] / 2, 2**40 - 3, True)
        assert list(map(type, found)) == [float, int, bool]


def test_what_needs_numba_to_run_is_refused_as_it_is_compiled():
    with pytest.raises(TypeError, match="needs Numba"):
        kernel(lambda array, size: array.reshape(size, 2)[1, 0])(np.ones(4), 2)
    large = np.ones(200_000)  # Numba refers to it by its address in this process
    with pytest.raises(TypeError, match="needs Numba"):
        kernel(lambda at: large[at])(0)


def test_an_index_out_of_bounds_is_an_error_under_boundscheck():
    script = (
        "import numpy; from w2v_kernels.jit import kernel; kernel(lambda a: a[3])(numpy.ones(3))"
    )
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"IndexError" in done.stderr
