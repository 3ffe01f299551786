"""`w2v analogy` and `evaluate-analogy` against gensim, whole process against whole process.

usage: python tests/benchmarks/queries.py VECTORS.w2v [QUESTIONS]
"""

import json
import sys
import tempfile
from pathlib import Path

from processes import W2V, alternate, gensim, run

from w2vcli.formats.loading import load_vectors

LOAD_BINARY = "vectors = KeyedVectors.load_word2vec_format(sys.argv[1], binary=True); "
LOAD_OWN = "vectors = KeyedVectors.load(sys.argv[1], mmap='r'); "
ASK = "print(vectors.most_similar(['king', 'woman'], ['man'])[0][0])"
EVALUATE = (
    "total = vectors.evaluate_word_analogies(sys.argv[2])[1][-1]; "
    "print(len(total['correct']), len(total['correct']) + len(total['incorrect']))"
)


def time_analogy(native, binary, own):
    asking = [*W2V, "analogy", "king", "man", "woman", "--vectors"]
    for title, ours, theirs in [
        (".w2v against .bin", native, gensim(LOAD_BINARY + ASK, binary)),
        (".w2v against gensim's own mapped file", native, gensim(LOAD_OWN + ASK, own)),
        ("both from .bin", binary, gensim(LOAD_BINARY + ASK, binary)),
    ]:
        us, them = alternate(f"analogy, {title}", [*asking, ours], theirs, rounds=5)
        assert us.output.split()[0] == them.output.strip()
    floor = min(run([sys.executable, "-c", "import numpy, typer"]).seconds for _ in range(5))
    print(f"importing numpy and typer alone: {floor:.2f} s")


def time_piped(native, folder):
    words = load_vectors(native).vocabulary.words[100:2100]
    (folder / "words").write_text("\n".join(words), encoding="utf-8")
    with (folder / "words").open() as lines:
        seconds = run([*W2V, "similar", "--vectors", native], lines).seconds
    print(f"{len(words)} piped queries: {seconds:.2f} s")


def time_evaluation(binary, questions):
    ours = [*W2V, "evaluate-analogy", questions, "--vectors", binary, "--json"]
    theirs = gensim(LOAD_BINARY + EVALUATE, binary, questions)
    us, them = alternate("evaluate-analogy, both from .bin", ours, theirs, 3, their_rounds=1)
    score = json.loads(us.output)
    print(f"right, answered: w2v {score['correct']} {score['answered']}; gensim {them.output}")


def main(native, questions=None):
    with tempfile.TemporaryDirectory() as name:
        binary, own = Path(name) / "vectors.bin", Path(name) / "vectors.kv"
        run([*W2V, "export", native, "-o", binary, "--quiet"])
        run(gensim(LOAD_BINARY + "vectors.save(sys.argv[2], separately=['vectors'])", binary, own))
        time_analogy(native, binary, own)
        time_piped(native, Path(name))
        if questions:
            time_evaluation(binary, questions)


if __name__ == "__main__":
    main(*sys.argv[1:])
