"""The kinds of saved model that `predict` runs. A file's content tells which it holds."""

from w2vcli.classify.fasttext.classifier import FastTextClassifier
from w2vcli.classify.ner.tagger import Tagger, unpack_tagger
from w2vcli.classify.text.classifier import Classifier, unpack_classifier
from w2vcli.errors import W2vError
from w2vcli.formats.container import reading_container
from w2vcli.formats.fasttext import read_fasttext
from w2vcli.formats.signatures import mapped_format
from w2vcli.io.opening import Source
from w2vcli.settings import entry_point

AnyClassifier = Classifier | FastTextClassifier | Tagger


@entry_point
def load_classifier(path: Source) -> AnyClassifier:
    """Open what `w2v classify -o` or `w2v ner -o` wrote, or fastText's `.bin` or `.ftz`."""
    if mapped_format(path) == "fasttext":
        return FastTextClassifier(read_fasttext(path))
    with reading_container(path) as container:
        if "tagger" in container.record:
            return unpack_tagger(container)
        if "classifier" in container.record:
            return unpack_classifier(container)
    raise W2vError(
        f"{path} holds vectors but no classifier. Train one with "
        f"`w2v classify DATA --vectors {path} -o MODEL`."
    )


def as_classifier(given: AnyClassifier | Source) -> AnyClassifier:
    return given if isinstance(given, AnyClassifier) else load_classifier(given)
