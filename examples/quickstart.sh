#!/usr/bin/env bash
# Installs w2v into .venv, then goes from text to an analogy, a score and a classifier.
# The data is synthetic (see synthetic.py), so no corpus is downloaded.
set -euo pipefail
cd "$(dirname "$0")"
source setup.sh --no-dev
python synthetic.py out
cd out
unset W2V_VECTORS

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show w2v train synthetic-corpus.txt --force
show w2v analogy king man woman -n 3
show w2v similar paris -n 3
show w2v evaluate-analogy synthetic-questions.txt
show w2v classify synthetic-reviews.csv -o classifier.w2v
show w2v confusion-matrix classifier.w2v synthetic-reviews.csv
printf '\nThe files are in examples/out. For your own text: source .venv/bin/activate\n'
