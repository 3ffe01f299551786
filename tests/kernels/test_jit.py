import os
import shutil
import subprocess
import sys
from pathlib import Path

import w2v_kernels

CALLER = """
from w2v_kernels.callee import value
from w2v_kernels.jit import kernel

@kernel
def call():
    return value()
"""


def call_with(number, cache):
    package = Path("w2v_kernels")
    if not package.exists():
        package.mkdir()
        shutil.copy(Path(w2v_kernels.__file__).with_name("jit.py"), package)
        (package / "__init__.py").touch()
        (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(
        f"from w2v_kernels.jit import inlined\n@inlined\ndef value():\n    return {number}\n"
    )
    script = "from w2v_kernels.caller import call; print(call(), len(call.stats.cache_hits))"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-B", "-c", script], env=environment).split()


def test_the_cache_is_used_until_a_callee_changes(tmp_path):
    assert call_with(1, tmp_path / "cache") == [b"1", b"0"]
    assert call_with(1, tmp_path / "cache") == [b"1", b"1"]
    assert call_with(2, tmp_path / "cache") == [b"2", b"0"]


def test_kernels_run_without_a_place_for_the_cache(tmp_path):
    (tmp_path / "file").touch()
    assert call_with(3, tmp_path / "file" / "cache") == [b"3", b"0"]
