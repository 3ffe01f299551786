#!/usr/bin/env bash
# Installs what is missing, then runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source examples/setup.sh --all-extras
python -m compileall -q w2vcli kernels # or, without bytecode, each subprocess parses them again
pytest -n auto --maxprocesses 4 --dist worksteal "$@"
