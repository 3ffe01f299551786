"""Mutated files give a result or one error. tests/benchmarks/fuzz.py tries many more."""

import pytest
from fuzzing import PARSERS, is_answered, mutant

TURNS = 60
SLOW_TURNS = {"models": 30, "other-models": 20, "checkpoints": 20}
SLOW_TURNS |= {"exports": 40, "saved-tables": 16}


@pytest.mark.parametrize("parser", PARSERS)
def test_a_mutated_file_gives_a_sound_result_or_one_error(parser, monkeypatch):
    monkeypatch.setattr("mutations.STRETCH_BYTES", 20_000)  # only the benchmark looks at the time
    make, use = PARSERS[parser]
    valid, turns = list(make()), SLOW_TURNS.get(parser, TURNS)
    assert 0 < sum(is_answered(use, mutant(valid, turn)) for turn in range(turns)) < turns
