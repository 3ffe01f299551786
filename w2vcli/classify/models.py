"""The kinds of saved model that `predict` runs. A file's content tells which it holds."""

from w2vcli.classify.fasttext.classifier import FastTextClassifier
from w2vcli.classify.ner.tagger import Tagger, read_tagger
from w2vcli.classify.text.classifier import Classifier, read_classifier
from w2vcli.formats.container import reading_container
from w2vcli.formats.fasttext import is_fasttext, read_fasttext
from w2vcli.io.opening import Source
from w2vcli.settings import entry_point

AnyClassifier = Classifier | FastTextClassifier | Tagger


@entry_point
def load_classifier(path: Source) -> AnyClassifier:
    """Open what `w2v sentiment -o` or `w2v ner -o` wrote, or fastText's `.bin` or `.ftz`."""
    if is_fasttext(path):
        return FastTextClassifier(read_fasttext(path))
    with reading_container(path, unread=("",)) as container:  # its reader verifies the arrays
        read = read_tagger if "tagger" in container.record else read_classifier
    return read(path)


def as_classifier(given: AnyClassifier | Source) -> AnyClassifier:
    return given if isinstance(given, AnyClassifier) else load_classifier(given)
