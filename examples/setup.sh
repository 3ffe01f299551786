# Sourced by the scripts that need the tool. Installs it into .venv and puts that on the PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
uv=$(command -v uv || echo "$root/.tools/bin/uv")
if [ ! -x "$uv" ]; then
  python3 -m venv "$root/.tools"
  "$root/.tools/bin/python" -m pip install --quiet --disable-pip-version-check uv
fi
"$uv" sync --quiet --project "$root" --inexact --compile-bytecode "$@"
PATH="$root/.venv/bin:$PATH"
