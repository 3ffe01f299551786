"""Train and score variants of the default recipe.

usage: python tests/benchmarks/recipe_search.py CORPUS SCORER '{}' '{"negative": 5}' ...

Each JSON object changes fields of `RecipeConfig`. SCORER is run on a word2vec binary.
"""

import json
import sys
import tempfile
from pathlib import Path

from processes import run

from w2vcli import api
from w2vcli.errors import W2vError
from w2vcli.train.running import train_model


def main(corpus, scorer, *variants):
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "vectors.bin"
        for variant in variants:
            try:
                training = train_model([corpus], **json.loads(variant))
            except W2vError as error:
                print(variant, error, sep="\t", flush=True)
                continue
            api.save(training.model, binary)
            scores = run([sys.executable, scorer, binary]).output.strip()
            print(variant, f"{training.train_seconds:.0f} s", scores, sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
