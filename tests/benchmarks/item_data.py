"""Write made-up sequences of three kinds, on which different settings win.

usage: item_data.py FOLDER [SCALE]      (writes KIND-train.txt and KIND-test.txt)
"""

import sys
from pathlib import Path

import numpy as np


def playlists(random, lines, length=100, genres=50, each=200):
    """Songs of one genre, the popular ones more often; a fifth follow in their album's order."""
    weights = 1 / np.arange(3, each + 3)
    songs = random.choice(each, (lines, length), p=weights / weights.sum())
    for at in range(1, length):
        follows = random.random(lines) < 0.2
        songs[follows, at] = (songs[follows, at - 1] + 1) % each
    return songs + each * random.integers(genres, size=(lines, 1))


def walks(random, lines, length=80, nodes=10_000, degree=6):
    """Random walks on a graph whose edges mostly join nearby nodes."""
    starts = np.repeat(np.arange(nodes), degree)
    ends = (starts + np.ceil(random.pareto(1, len(starts)) * 20).astype(int)) % nodes
    starts, ends = np.r_[starts, ends], np.r_[ends, starts]
    ends, degrees = ends[np.argsort(starts)], np.bincount(starts)
    first, steps = np.cumsum(degrees) - degrees, [random.integers(nodes, size=lines)]
    for _ in range(length - 1):
        steps.append(ends[first[steps[-1]] + random.integers(degrees[steps[-1]])])
    return np.transpose(steps)


def baskets(random, lines, length=12, shelves=1_000, each=30):
    """Goods from two shelves in no order, so that all of a line is evidence."""
    weights = 1 / np.arange(2, each + 2)
    goods = random.choice(each, (lines, length), p=weights / weights.sum())
    chosen = random.integers(shelves, size=(lines, 2))
    return goods + each * np.take_along_axis(chosen, random.integers(2, size=goods.shape), 1)


if __name__ == "__main__":
    folder, scale = Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else 1
    for make, lines in (playlists, 8_000), (walks, 20_000), (baskets, 20_000):
        rows = make(np.random.default_rng(0), int(lines * scale) + 1_000)
        for part, some in ("train", rows[:-1_000]), ("test", rows[-1_000:]):
            np.savetxt(folder / f"{make.__name__}-{part}.txt", some, fmt="%d")
