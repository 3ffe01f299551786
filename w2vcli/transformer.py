"""Texts to vectors as a scikit-learn step: `make_pipeline(TextEmbedder(path), SVC())`."""

from collections.abc import Iterable
from typing import Any, Self

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from w2vcli.arrays import Floats
from w2vcli.formats.loading import VectorsSource, as_vectors
from w2vcli.io.texts import checked_texts
from w2vcli.settings import check
from w2vcli.vectors.embedding import DEFAULT_POOLING, Pooling, embed_texts


class TextEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A vector for each text, as `w2v embed` gives it.

    `vectors` is a path in any format, or a `Vectors`. A path is the cheaper to clone. Once
    fitted the step holds the vectors themselves, so its pickle needs no file beside it.
    `normalize` scales each row to length 1, and `pooling="mean"` takes the plain mean.
    """

    def __init__(
        self,
        vectors: VectorsSource = "vectors.w2v",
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
        return embed_texts(list(checked_texts(X)), self.vectors_, self.normalize, self.pooling)[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
