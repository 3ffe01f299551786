"""Before Python 3.11.5, a possessive repeat of a plain group keeps part of a repeat that failed."""

import importlib
import pkgutil
import re
from re import _parser

import w2vcli


def repeated_possessively(tree):
    if isinstance(tree, tuple | list | _parser.SubPattern):
        if len(tree) and tree[0] is _parser.POSSESSIVE_REPEAT:
            yield tree[1][2]
        for part in tree:
            yield from repeated_possessively(part)


def test_a_possessive_repeat_holds_one_character_or_an_atomic_group():
    names = [found.name for found in pkgutil.walk_packages(w2vcli.__path__, "w2vcli.")]
    values = [value for name in names for value in vars(importlib.import_module(name)).values()]
    safe, checked = {"IN", "LITERAL", "NOT_LITERAL", "ANY", "ATOMIC_GROUP"}, 0
    for pattern in {value for value in values if isinstance(value, re.Pattern)}:
        for body in repeated_possessively(_parser.parse(pattern.pattern, pattern.flags)):
            assert len(body) == 1 and body[0][0].name in safe, pattern.pattern
            checked += 1
    assert checked
