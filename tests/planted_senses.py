"""A corpus of ten topics in which `bank` belongs to two, `star` to three and `the` to all."""

from functools import cache

import numpy as np

TOPICS = ["money", "river", "sky", "film", "sport", "cook", "law", "farm", "ship", "rock"]
AMBIGUOUS = {"bank": ["money", "river"], "star": ["sky", "film", "sport"]}
LETTERS = "abcdefghijklmno"


def words_of(topic):
    return [topic + letter for letter in LETTERS]


def topic_of(word):
    return word[:-1]


@cache
def lines(count=3000, seed=0):
    """`bank` is twice as common among money as by the river, and `seldom` is rare."""
    random, found = np.random.default_rng(seed), []
    for number in range(count):
        topic = TOPICS[number % len(TOPICS)]
        extra = [word for word, topics in AMBIGUOUS.items() if topic in topics]
        extra *= 2 if topic == "money" else 1
        extra += ["seldom"] * (number < 12)
        words = random.permutation([*random.choice(words_of(topic), 12), "the", *extra])
        found.append(" ".join(words))
    return tuple(found)
