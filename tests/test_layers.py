"""Imports run one way: cli → features → core types → kernels."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORE = {
    "arrays", "corpus", "errors", "formats", "inventory", "machine", "report", "subwords",
    "tokenizer", "vectors", "vocabulary",
}  # fmt: skip
SOURCES = sorted([*ROOT.glob("w2vcli/**/*.py"), *ROOT.glob("kernels/**/*.py")])


def layer(module):
    package, _, rest = module.partition(".")
    part = rest.partition(".")[0]
    if package in ("typer", "rich") or (package == "w2vcli" and part in ("cli", "__main__")):
        return 3
    if package == "w2vcli":
        return 1 if part in CORE else 2
    return 0


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: str(path.relative_to(ROOT)))
def test_a_module_imports_nothing_above_it_and_only_the_cli_prints(source):
    own = layer(".".join(source.relative_to(ROOT).with_suffix("").parts))
    tree = ast.parse(source.read_text(encoding="utf-8"))
    assert [name for name in imports(tree) if layer(name) > own] == []
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in ast.walk(tree))
    assert own == 3 or not prints
