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


def main(corpus, scorer, *variants):
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "vectors.bin"
        for variant in variants:
            try:
                model = api.train(corpus, **json.loads(variant))
            except W2vError as error:
                print(variant, error, sep="\t", flush=True)
                continue
            api.save(model, binary)
            scores = run([sys.executable, scorer, binary]).output.strip()
            print(variant, f"{model.train_seconds:.0f} s", scores, sep="\t", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
