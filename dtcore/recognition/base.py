"""What the estimators that take `features` share: fitting those, and applying them to new clips."""

import os
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.features.clip_models import ClipModelConfig
from dtcore.features.encoder import Encoder
from dtcore.features.estimator import VideoEstimator
from dtcore.features.external import ExternalEncoder, Transformer
from dtcore.features.reading import ReadSpec
from dtcore.features.transformers import CodebookFeatures, TextureFeatures
from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.recognition.heads.head import Head
from dtcore.recognition.metric import Metric
from dtcore.support.checks import Array
from dtcore.support.resources import serial_blas
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import Videos


@dataclass(eq=False, repr=False)
class FeatureEstimator(VideoEstimator):
    """Once fitted, `features_` give each clip a row, `metric_` a point, and `head_` its scores.

    Subclasses declare `features` as a parameter, in the position that suits them.
    An option that is set here, such as `cache`, comes before the same option of the features.
    """

    cache: str | os.PathLike[str] | None = field(default=None, kw_only=True)

    def set_params(self, **params: object) -> Self:
        """Set parameters, as in scikit-learn.

        Parameters
        ----------
        **params
            New values by name. One such as `features__n_codewords` also reaches the default
            features, which then become explicit.

        Returns
        -------
        self
        """
        nested = {name: params.pop(name) for name in list(params) if name.startswith("features__")}
        super().set_params(**params)
        if nested and self.features is None:
            self.features: Transformer | None = self._default_features()
        return super().set_params(**nested)

    @property
    def encoder_(self) -> Encoder:
        """The fitted features, in the one form that predictions use."""
        check_is_fitted(self)
        return _encoder_of(self.features_)

    def _default_features(self) -> TextureFeatures:
        return TextureFeatures()

    def _given_features(self) -> Any:
        """`features` or the default, out of any `FrozenEstimator`."""
        given = self._default_features() if self.features is None else self.features
        return given.estimator if isinstance(given, FrozenEstimator) else given

    def _options(self) -> RunOptions:
        given = self._given_features()
        own = super()._options()
        return own.over(given._options()) if isinstance(given, VideoEstimator) else own

    def _fit_features(self, batch: ClipBatch, y: Array | None = None) -> tuple[Any, Array]:
        """Fitted features, and the rows of the good clips."""
        given = self._given_features()
        if not all(hasattr(given, method) for method in ("fit", "transform")):
            raise ValueError(f"features must be a transformer of videos or None, not {given!r}")
        if isinstance(self.features, FrozenEstimator):
            check_is_fitted(given)
            features = copy(given)  # so that refitting the original leaves this model as it is
            rows = _encoder_of(features).encode_batch(batch)
        elif isinstance(given, CodebookFeatures):
            rows = (features := clone(given))._fit_batch(batch)
        else:
            features, rows = ExternalEncoder.fit(given, batch, y)
        batch.check(need_one=True)
        return features, rows

    def _clip_config(self, batch: ClipBatch, n_components: int | None = None) -> ClipModelConfig:
        """For the paper's methods, which take from `features` only how each clip is learned."""
        if not isinstance(given := self._given_features(), CodebookFeatures):
            raise ValueError(f"this method needs TextureFeatures or BagOfSystems, not {given!r}")
        return given._clip_config(batch.options.random_state, n_components)

    def _reduce(
        self, base: Mixture, count: int, patches: PatchExtractor, rng: np.random.Generator
    ) -> Mixture:
        """HEM, for textures that were learned from these patches."""
        options: Any = {"n_jobs": self.n_jobs, "random_state": rng, "progress": False}
        return reduce_mixture(base, count, n_frames=patches.size[0], **options).mixture

    def _keep(self, batch: ClipBatch, features: Any, metric: Metric, head: Head) -> None:
        self.features_, self.metric_, self.head_ = features, metric, head
        self._note_skipped(batch)

    def _points(self, videos: Videos) -> tuple[ClipBatch, Array]:
        """The batch, and a point for each of its good clips."""
        encoder, batch = self.encoder_, self._batch(videos)
        rows = encoder.encode_batch(batch)
        return batch, self.metric_.points(
            rows if len(rows) else np.empty((0, self.metric_.n_features))
        )

    def _scores(self, videos: Videos, n_outputs: int) -> tuple[ClipBatch, Array]:
        """The batch, and the head's scores for each of its good clips."""
        batch, points = self._points(videos)
        with serial_blas:
            return batch, self.head_.scores(points) if len(points) else np.empty((0, n_outputs))

    def _fitted_spec(self) -> ReadSpec:
        return self.encoder_.spec


def _encoder_of(features: Any) -> Encoder:
    if isinstance(features, CodebookFeatures):
        return features.encoder_
    return features if isinstance(features, Encoder) else ExternalEncoder(features)
