"""Write a synthetic corpus, with analogy questions and labelled reviews that it can answer.

usage: python examples/synthetic.py FOLDER

The text is not language. Each line names one word amid cues to its traits (a queen is royal and
female), so that the right answers are known. Scores on it show that a model works, not how well.
"""

import argparse
import csv
import itertools
import random
from collections.abc import Iterator
from pathlib import Path

# For each relation: the cues of its two sides, then each pair of words with the cues they share.
RELATIONS = {
    "family": (
        ("he his him mister", "she her hers madam"),
        {
            "man woman": "adult person walks works",
            "king queen": "crown throne palace reign",
            "boy girl": "child school plays young",
            "father mother": "parent home raises cradle",
            "uncle aunt": "cousin visits relative nephew",
            "actor actress": "stage role theatre scene",
        },
    ),
    "capitals": (
        ("city streets mayor downtown", "country borders nation provinces"),
        {
            "paris france": "french seine wine baguette",
            "rome italy": "italian tiber pasta opera",
            "tokyo japan": "japanese sushi yen kimono",
            "cairo egypt": "egyptian nile pyramid desert",
            "lima peru": "peruvian andes inca llama",
            "oslo norway": "norwegian fjord ski salmon",
        },
    ),
    "gram-plural": (
        ("one single this is", "many several these are"),
        {
            "cat cats": "purr whiskers milk paws",
            "dog dogs": "bark leash bone kennel",
            "bird birds": "wings nest feather sing",
            "car cars": "wheel engine road drive",
            "tree trees": "leaf branch forest roots",
            "book books": "page read author library",
        },
    ),
}
OPINIONS = {
    "positive": "good great lovely superb warm funny charming moving",
    "neutral": "average plain ordinary passable modest routine okay middling",
    "negative": "bad awful dull poor tedious clumsy boring weak",
}
FILLERS = "the of and to in with on for by at from as"
SUBJECTS = "film story acting music ending script"


def traits() -> dict[str, list[str]]:
    """Each planted word, with the cues that surround it."""
    return {
        word: f"{side} {shared}".split()
        for sides, pairs in RELATIONS.values()
        for pair, shared in pairs.items()
        for word, side in zip(pair.split(), sides, strict=True)
    }


def corpus_lines(count: int, seed: int = 1) -> Iterator[str]:
    chance, planted = random.Random(seed), list(traits().items())
    for _ in range(count):
        if chance.random() < 0.2:
            yield review(chance.choice(list(OPINIONS)), chance)
            continue
        word, cues = chance.choice(planted)
        words = chance.sample(cues, 4) + chance.sample(FILLERS.split(), 3)
        chance.shuffle(words)
        yield " ".join([*words[:4], word, *words[4:]]).capitalize() + "."


def review(label: str, chance: random.Random) -> str:
    """Three opinions, each of which strays from the label now and then."""
    moods = [label if chance.random() < 0.75 else chance.choice(list(OPINIONS)) for _ in range(3)]
    first, second, third = (chance.choice(OPINIONS[mood].split()) for mood in moods)
    return f"The {chance.choice(SUBJECTS.split())} was {first}, {second} and {third}."


def question_lines() -> Iterator[str]:
    for relation, (_, pairs) in RELATIONS.items():
        yield f": {relation}"
        yield from map(" ".join, itertools.permutations(pairs, 2))


def write(folder: Path, lines: int = 60_000, reviews: int = 900) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "synthetic-corpus.txt").write_text("\n".join(corpus_lines(lines)) + "\n")
    (folder / "synthetic-questions.txt").write_text("\n".join(question_lines()) + "\n")
    chance = random.Random(2)
    with (folder / "synthetic-reviews.csv").open("w", newline="") as file:
        labels = chance.choices(list(OPINIONS), k=reviews)
        csv.writer(file).writerows([("text", "label"), *((review(x, chance), x) for x in labels)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write a synthetic corpus, questions and reviews.")
    parser.add_argument("folder", type=Path)
    write(parser.parse_args().folder)
