"""The manual's examples run, its links lead somewhere, and every command has help."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import synthetic
import typer

from w2vcli.cli.main import COMMANDS, build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Examples that need the network, or that are this very test run or a benchmark.
NOT_OFFLINE = re.compile(r"w2v download|quickstart\.sh|tests/|examples/")


def examples(page):
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [(kind, code) for kind, code in blocks if not NOT_OFFLINE.search(code)]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, w2v):
    """Synthetic files under the names that the manual uses."""
    folder = tmp_path_factory.mktemp("manual")
    synthetic.write(folder, lines=400, reviews=150)
    names = {
        "corpus.txt": "corpus.txt",
        "more.txt": "corpus.txt",
        "baskets.txt": "corpus.txt",
        "later.txt": "corpus.txt",
        "wiki.txt": "corpus.txt",
        "imdb.txt": "corpus.txt",
        "reviews.csv": "reviews.csv",
        "banking77.csv": "reviews.csv",
        "questions-words.txt": "questions.txt",
    }
    for name, source in names.items():
        shutil.copy(folder / f"synthetic-{source}", folder / name)
    (folder / "wordsim353.tsv").write_text("king\tqueen\t8\ncat\tdog\t7\ncat\tparis\t1\n")
    assert w2v("train", folder / "corpus.txt", "-o", folder / "vectors.w2v").code == 0
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_offline_examples_run(page, stand_ins):
    if page.name != "README.md":  # its commands run in an empty folder
        shutil.copytree(stand_ins, ".", dirs_exist_ok=True)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for kind, code in examples(page):
        if re.search(r"^w2v train \S+ *(#.*)?$", code, re.M):  # it makes the default file itself
            Path("vectors.w2v").unlink(missing_ok=True)
        if kind == "python":
            exec(code, {})
            continue
        shell = ["bash", "-eo", "pipefail", "-c", code]
        done = subprocess.run(shell, env=os.environ | path, capture_output=True)
        assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_listed_and_its_help_ends_with_an_example(w2v, name):
    assert f"`{name}`" in (ROOT / "docs/commands.md").read_text("utf-8")
    assert f"w2v {name}" in typer.main.get_command(build_app(name)).commands[name].epilog
    assert "Example" in w2v(name, "--help").out


def test_every_command_of_a_module_is_in_the_table():
    assert set(typer.main.get_command(build_app()).commands) == set(COMMANDS)


def test_help_groups_the_commands_by_job(w2v):
    assert re.search("Make vectors.*train.*Ask and search.*similar", w2v("--help").out, re.S)
