"""Each package imports only those that are named for it here, and only the command line prints."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BASE = {"arrays", "errors", "machine", "report", "settings", "threads"}
CORE = {"io", "text", "vectors", "formats"}
MAY_IMPORT = {
    "io": {"text"},
    "text": {"kernels"},
    "corpus": {"kernels", "io", "text"},
    "vectors": {"kernels", "io", "text", "corpus"},
    "formats": {"io", "text", "vectors"},
    "plots": CORE,
    "train": CORE | {"kernels", "corpus"},
    "senses": CORE | {"kernels", "corpus", "train"},
    "queries": CORE | {"senses"},
    "classify": CORE | {"kernels", "corpus", "plots", "train"},
    "evaluate": CORE | {"senses", "classify"},
    "search": CORE | {"kernels", "queries", "plots"},
    "geometry": CORE | {"plots", "evaluate"},
    "gradcheck": {"kernels", "vectors", "train", "classify"},
    "transformer": CORE | {"classify"},
    # Work goes through `api`. From the rest, the command line takes types and defaults.
    "cli": CORE
    | {"queries", "geometry"}
    | {"api", "typer", "plots", "train", "senses", "classify", "evaluate", "gradcheck"},
    "__main__": {"cli"},
}
SOURCES = sorted([*ROOT.glob("w2vcli/**/*.py"), *ROOT.glob("kernels/**/*.py")])


def package_of(module):
    top, _, rest = module.partition(".")
    if top == "w2vcli":
        return rest.partition(".")[0]
    return {"w2v_kernels": "kernels", "kernels": "kernels", "typer": "typer"}.get(top)


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_module_imports_only_what_its_package_may_and_only_the_cli_prints(source):
    own = package_of(".".join(source.relative_to(ROOT).with_suffix("").parts))
    allowed = {None, own} | MAY_IMPORT.get(own, set()) | (set() if own == "kernels" else BASE)
    tree = ast.parse(source.read_text(encoding="utf-8"))
    assert [name for name in imports(tree) if package_of(name) not in allowed] == []
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in ast.walk(tree))
    assert own == "cli" or not prints
