import sys
from pathlib import Path

import experiments


def test_experiments_draw_and_are_not_run_twice(planted, monkeypatch, capsys):
    Path("pairs.txt").write_text("king\tqueen\t9\nking\tcar\t1\ncat\tcats\t8\nrome\tdog\t2\n")
    arguments = [planted / "small.txt", "--analogy", planted / "synthetic-questions.txt"]
    options = (
        "--similarity pairs.txt -o out --words 4000 --epochs 1 --only words matrices optimizer"
    )
    monkeypatch.setattr(sys, "argv", ["experiments.py", *map(str, arguments), *options.split()])
    monkeypatch.setitem(experiments.SMALL, "dim", 24)
    experiments.main()
    tables = capsys.readouterr().out
    assert all(f"| {label} |" in tables for label in (500, 4000, "glove, concat", "batch"))
    assert "SGD against batch descent" in Path("out/optimizer.svg").read_text()

    monkeypatch.setattr(experiments.api, "train", None)
    monkeypatch.setattr(experiments, "draw", lambda *_: None)
    experiments.main()
    assert capsys.readouterr().out == tables
