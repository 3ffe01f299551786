"""Steps for scikit-learn: `make_pipeline(TextEmbedder(path), SVC())`, or `TextClassifier()`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn import base
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from w2vcli.arrays import Floats
from w2vcli.classify.predictions import by_class
from w2vcli.classify.settings import ClassifierKind, ClassifierSettings, FineTune
from w2vcli.classify.splitting import given_split
from w2vcli.classify.text.train import chosen_vectors, fit
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.formats.older import alias_moved_classes, upgraded_embedder
from w2vcli.io.labelled.examples import Collector, Dataset
from w2vcli.io.texts import checked_texts
from w2vcli.settings import DEFAULT_VECTORS, check
from w2vcli.vectors.embedding import DEFAULT_POOLING, Embedder, Pooling

alias_moved_classes()  # a pickle of a step imports this module first


class _TextStep(base.BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class TextEmbedder(base.ClassNamePrefixFeaturesOutMixin, base.TransformerMixin, _TextStep):
    """A vector for each text, as `w2v embed` gives it.

    `vectors` is a path in any format, or a `Vectors`. A path is the cheaper to clone. Once
    fitted the step holds the vectors themselves, so its pickle needs no file beside it.
    `normalize` scales each row to length 1, and `pooling="mean"` takes the plain mean.
    """

    def __init__(
        self,
        vectors: VectorsSource = DEFAULT_VECTORS,
        normalize: bool = False,
        pooling: Pooling = DEFAULT_POOLING,
    ) -> None:
        self.vectors = vectors
        self.normalize = normalize
        self.pooling = pooling

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Load the vectors. Nothing is learned from the texts."""
        check("normalize", self.normalize, bool)
        check("pooling", self.pooling, Pooling)
        self.vectors_ = as_vectors(check("vectors", self.vectors, VectorsSource))
        self._n_features_out = self.vectors_.dim
        return self

    def transform(self, X: Iterable[str]) -> Floats:
        """A float32 row for each text; zeros if none of its words has a vector."""
        check_is_fitted(self)
        embedder = Embedder(self.vectors_, self.normalize, self.pooling)
        return embedder.embed(list(checked_texts(X)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(upgraded_embedder(state))


class TextClassifier(base.ClassifierMixin, _TextStep):
    """The classifier of `w2v classify`. It chooses its settings on texts that it holds out.

    `y` has a label for each text, or for several labels a text, a column of 0s and 1s for each.
    The parameters are the command's options. `classifier_` can be saved for `w2v predict`.
    """

    balance = False  # for the pickles that lack it

    def __init__(
        self,
        vectors: VectorsSource | None = None,
        classifier: ClassifierKind = ClassifierSettings.classifier,
        fine_tune: FineTune = ClassifierSettings.fine_tune,
        ngrams: int | None = None,
        seed: int = ClassifierSettings.seed,
        balance: bool = False,
    ) -> None:
        self.vectors = vectors
        self.classifier = classifier
        self.fine_tune = fine_tune
        self.ngrams = ngrams
        self.seed = seed
        self.balance = balance

    def fit(self, X: Iterable[str], y: Any) -> Self:
        settings = ClassifierSettings.pick(vars(self))
        vectors = chosen_vectors(check("vectors", self.vectors, VectorsSource | None), settings)
        y = y.toarray() if issparse(y) else y
        if y is None or type_of_target(y, "y") != "multilabel-indicator":
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
            labels: list[tuple[str, ...]] = [(str(code),) for code in codes]
        else:
            self.classes_ = np.arange(np.shape(y)[1])
            labels = [tuple(map(str, np.flatnonzero(row))) for row in np.asarray(y)]
        check_consistent_length(texts := list(checked_texts(X)), labels)
        self._indicators = np.ndim(y) == 2
        collector = Collector()
        collector.add(texts, labels)
        split = given_split(Dataset(collector.finish()))
        if len(split.labels) < 2:
            raise ValueError("`y` has one class only, and a classifier needs two or more.")
        found = fit(split, None if vectors is None else as_vectors(vectors), settings)
        classifier = found.winner.build(found.split.dev_is_drawn)
        self._columns = np.array(classifier.labels, int)
        self.classifier_ = replace(classifier, labels=list(map(str, self.classes_[self._columns])))
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        return self._by_class(self.classifier_.predict(checked_texts(X)).probabilities)

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        """In the form of `y`."""
        check_is_fitted(self)
        found = self.classifier_.predict(checked_texts(X))
        if self._indicators:
            return self._by_class(by_class(found.best, 1, len(self._columns)).astype(int))
        return np.asarray(self.classes_[self._columns[found.best[:, 0]]])

    def _by_class(self, values: NDArray[Any]) -> NDArray[Any]:
        table = np.zeros((len(values), len(self.classes_)), values.dtype)
        table[:, self._columns] = values
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
