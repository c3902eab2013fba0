"""Videos as histograms over a codebook of dynamic textures (section 5.4 of the HEM paper)."""

from copy import copy
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.recognition.counting import Counter
from dtcore.recognition.estimator import VideoEstimator
from dtcore.storage import storable
from dtcore.support.checks import Array, check_choice, check_int
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import video_list

DEFAULT_STATES = 7  # of an estimator that is given no features: the most that 3x3 patches take
_CODEWORDS = 96
_HEM_STEPS = 5  # further ones still raise the likelihood, but not the accuracy


@storable
@dataclass(eq=False, repr=False)
class BagOfSystems(TransformerMixin, VideoEstimator):
    """Learns a mixture for each video, reduces them all to a codebook by HEM, and counts patches.

    Attributes:
        n_codewords: By default 96, or as many as the videos' components if they are fewer.
        patches: By default 8-frame, contrast-normalised patches whose side suits `n_states`.
        weighting: "tf" or "tfidf". Either way each histogram sums to one.
        counts: "soft" shares a patch among the codewords by likelihood; "hard", as in the paper,
            gives it to the likeliest.
        codebook_: The codewords, a `Mixture`.

    The other options are those of `VideoEstimator`.
    """

    n_codewords: int | None = None
    n_states: int = 10
    n_video_components: int = 4
    patches: PatchExtractor | None = None
    weighting: str = "tf"
    counts: str = "soft"

    def fit(self, videos: Any, y: Any = None) -> Self:
        self._fit(video_list(videos), count=False)
        return self

    def fit_transform(self, videos: Any, y: Any = None) -> Array:
        return self.histograms(self._fit(video_list(videos)))

    def transform(self, videos: Any) -> Array:
        """A histogram for each video, (n_videos, n_codewords)."""
        return self.histograms(self.count(videos))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"codeword{k}" for k in range(len(self.codebook_))], dtype=object)

    def _fit(self, videos: list[Any], *, count: bool = True, by_context: bool = False) -> Any:
        """Returns the counts of the videos, if they were asked for or needed."""
        check_choice(self.weighting, "weighting", ("tf", "tfidf"))
        check_choice(self.counts, "counts", ("soft", "hard"))
        recipe = self._recipe(self.patches, self.n_video_components, self.n_states)
        wanted = 1 if self.n_codewords is None else check_int(self.n_codewords, "n_codewords")
        if wanted > (most := len(videos) * recipe.n_components):
            raise ValueError(
                f"cannot make {wanted} codewords from the {most} components of {len(videos)} "
                "videos; lower n_codewords, or raise n_video_components"
            )
        intake, mixtures = self._learn_each(videos, recipe)
        base = Mixture.pool(mixtures)
        fit = reduce_mixture(
            base,
            self.n_codewords or min(_CODEWORDS, len(base)),
            n_frames=recipe.patches.size[0],
            max_iter=_HEM_STEPS,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            progress=self.progress,
        )
        self.intake_, self.codebook_, self.idf_ = intake, fit.mixture, np.ones(len(fit.mixture))
        if not count and self.weighting == "tf":
            return None
        counts = self.count(videos, by_context=by_context)
        if self.weighting == "tfidf":  # eq. 41, smoothed so that no codeword gets 0 or infinity
            occurs = np.sum(counts[..., 0] >= 0.5, axis=0)
            self.idf_ = np.log((len(videos) + 2) / (occurs + 1))
        return counts

    def counter(self, *, by_context: bool = False) -> Counter:
        check_is_fitted(self)
        return Counter(
            self._reading(self.intake_), self.codebook_, self.counts == "soft", by_context
        )

    def count(self, videos: Any, *, by_context: bool = False) -> Array:
        """The counts of counting.py for each video."""
        counter = self.counter(by_context=by_context)
        return self._score_each(videos, self.intake_, counter)

    def histograms(self, counts: Array) -> Array:
        """Counts (n_videos, codewords, columns) as weighted rows that sum to one."""
        weighted = counts[..., 1:] if counts.shape[2] > 1 else counts
        rows = (weighted * self.idf_[:, None]).reshape(len(counts), -1)
        return rows / rows.sum(axis=1, keepdims=True)


class UsesFeatures(VideoEstimator):
    """An estimator on top of a `BagOfSystems`, given as its `features`. Its own options win."""

    features: Any
    features_: BagOfSystems

    def _configured(self, features: BagOfSystems) -> BagOfSystems:
        for option in fields(VideoEstimator):
            if (value := getattr(self, option.name)) is not None:
                setattr(features, option.name, value)
        return features

    def _new_features(self, n_states: int = DEFAULT_STATES) -> BagOfSystems:
        """A copy of `features`: fitted if it is frozen, and otherwise not."""
        frozen = isinstance(self.features, FrozenEstimator)
        given = self.features.estimator if frozen else self.features
        if not isinstance(given, BagOfSystems | None):
            raise ValueError(f"features must be a BagOfSystems or None, not {given!r}")
        if given is None or not frozen:
            return self._configured(clone(given or BagOfSystems(n_states=n_states)))
        check_is_fitted(given)
        return self._configured(copy(given))

    def _fitted_features(self) -> BagOfSystems:
        check_is_fitted(self)
        return self._configured(copy(self.features_))

    def _learn_mixtures(
        self, videos: list[Any], n_components: int | None = None, n_states: int = DEFAULT_STATES
    ) -> Any:
        """For the paper's methods that need no codebook: the intake, recipe and video mixtures."""
        features = self._new_features(n_states)
        n_components = n_components or features.n_video_components
        recipe = features._recipe(features.patches, n_components, features.n_states)
        intake, mixtures = features._learn_each(videos, recipe)
        return intake, recipe, mixtures

    def _hem_options(self, patches: PatchExtractor) -> dict[str, Any]:
        return {"n_frames": patches.size[0], "n_jobs": self.n_jobs, "progress": False}

    def _fit_features(self, videos: list[Any], *, by_context: bool) -> tuple[BagOfSystems, Array]:
        """Fitted features, and the histograms of the videos."""
        features = self._new_features()
        if hasattr(features, "codebook_"):
            counts = features.count(videos, by_context=by_context)
        else:
            counts = features._fit(videos, by_context=by_context)
        return features, features.histograms(counts)

    def _histograms(self, videos: Any, *, by_context: bool) -> Array:
        features = self._fitted_features()
        return features.histograms(features.count(videos, by_context=by_context))
