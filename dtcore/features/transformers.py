"""The public transformers: videos as histograms over a codebook of dynamic textures."""

import os
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch
from dtcore.features.clip_models import ClipModelConfig, learn_clips
from dtcore.features.descriptors import Count, Descriptor, default_descriptors
from dtcore.features.estimator import VideoEstimator
from dtcore.features.histograms import HistogramEncoder
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchBudget, PatchScorer
from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array, Seed, check_choice, check_int
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import Videos

_MOST_CODEWORDS = 96  # by default
_HEM_STEPS = 5  # further ones still raise the likelihood, but not the accuracy


def default_patches(n_states: int) -> PatchExtractor:
    """Short, contrast-normalised patches with a few more pixels than there are states."""
    side = max(3, int(np.ceil(np.sqrt(1.25 * n_states))))
    return PatchExtractor((8, side, side), (4, 3, 3), normalize="contrast", max_side=96)


@dataclass(eq=False, repr=False)
class CodebookFeatures(TransformerMixin, VideoEstimator):
    """Learns a mixture for each clip, reduces them all to a codebook by HEM, and counts patches."""

    n_codewords: int | None = None
    n_states: int = 10
    n_video_components: int = 4
    patches: PatchExtractor | None = None
    weighting: Literal["tf", "tfidf"] = "tf"
    counts: Literal["soft", "hard"] = "soft"
    cache: str | os.PathLike[str] | None = field(default=None, kw_only=True)

    _square_root: ClassVar[bool]

    def fit(self, videos: Videos, y: object = None) -> Self:
        """Learn the codebook.

        Parameters
        ----------
        videos
        y : ignored
            A codebook needs no labels.

        Returns
        -------
        self
        """
        self._fit_batch(self._training_batch(videos), encode=False)
        return self

    def fit_transform(self, videos: Videos, y: object = None) -> Array:
        """Learn the codebook, and give the features of the same clips.

        Parameters
        ----------
        videos
        y : ignored
            A codebook needs no labels.

        Returns
        -------
        array of shape (n_videos, n_features)
        """
        batch = self._training_batch(videos)
        return batch.aligned(self._fit_batch(batch), np.nan)

    def transform(self, videos: Videos) -> Array:
        """Give the features of each clip.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos, n_features)
        """
        n_features, batch = len(self.get_feature_names_out()), self._batch(videos)
        return batch.aligned(self.encoder_.encode_batch(batch).reshape(-1, n_features), np.nan)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : ignored
            Videos have no columns.

        Returns
        -------
        array of str, of shape (n_features,)
        """
        check_is_fitted(self)
        return np.array(self.encoder_.column_names(), dtype=object)

    @property
    def codebook_(self) -> Mixture:
        """The codewords."""
        return self.encoder_.scorer.textures

    def _fitted_spec(self) -> ReadSpec:
        return self.encoder_.spec

    def _facts(self) -> dict[str, Any]:
        return self.encoder_.describe()

    def _descriptors(self, color: bool) -> tuple[Descriptor, ...]:
        raise NotImplementedError

    def _clip_config(self, seed: Seed, n_components: int | None = None) -> ClipModelConfig:
        n_states = check_int(self.n_states, "n_states")
        n_components = n_components or check_int(self.n_video_components, "n_video_components")
        if not isinstance(self.patches, PatchExtractor | None):
            raise ValueError(f"patches must be a PatchExtractor or None, not {self.patches!r}")
        patches = self.patches or default_patches(n_states)
        return ClipModelConfig.of(patches, n_components, n_states, seed)

    def _fit_batch(self, batch: ClipBatch, *, encode: bool = True) -> Array:
        """Fits under the batch's options. Gives the good clips' rows, if they are wanted."""
        check_choice(self.weighting, "weighting", ("tf", "tfidf"))
        check_choice(self.counts, "counts", ("soft", "hard"))
        options, config = batch.options, self._clip_config(batch.options.random_state)
        self._codebook_size(batch.n_clips * config.n_components)  # to refuse it before the work
        spec, mixtures = learn_clips(batch, config)
        batch.check(need_one=True)
        base = Mixture.pool(mixtures.values())
        codebook = reduce_mixture(
            base,
            self._codebook_size(len(base)),
            n_frames=config.patches.size[0],
            max_iter=_HEM_STEPS,
            n_jobs=options.n_jobs,
            random_state=options.random_state,
            progress=options.progress,
        ).mixture

        inverse_temperature = 1.0 if self.counts == "soft" else np.inf
        scorer = PatchScorer(config.patches, codebook, PatchBudget(), inverse_temperature)
        descriptors, idf = self._descriptors(spec.color), np.ones(len(codebook))
        encoder = HistogramEncoder(spec, scorer, descriptors, idf, self._square_root)
        counts = []
        if encode or self.weighting == "tfidf":
            counts = list(batch.map(encoder.counts, "Scoring clips").values())
            batch.check(need_one=True)
        self.encoder_ = (
            encoder.with_idf_of(np.array(counts)) if self.weighting == "tfidf" else encoder
        )
        self._note_skipped(batch)
        return np.array([self.encoder_.row(each) for each in counts])

    def _codebook_size(self, n_components: int) -> int:
        if self.n_codewords is None:
            return min(_MOST_CODEWORDS, n_components)
        if check_int(self.n_codewords, "n_codewords") > n_components:
            raise ValueError(
                f"cannot make {self.n_codewords} codewords from the {n_components} components of "
                "the clips; use fewer codewords, or more components for each clip"
            )
        return self.n_codewords


@dataclass(eq=False, repr=False)
class BagOfSystems(CodebookFeatures):
    """The HEM paper's plain histogram of a clip, with one column for each codeword.

    Parameters
    ----------
    n_codewords : int, optional
        By default 96, or as many as the clips' components if they are fewer.
    n_states : int, default=10
        States of each texture.
    n_video_components : int, default=4
        Textures in each clip's own mixture.
    patches : PatchExtractor, optional
        By default 8-frame, contrast-normalised patches whose side suits `n_states`, from frames of
        at most 96 pixels.
    weighting : {"tf", "tfidf"}, default="tf"
        "tfidf" gives less weight to codewords that occur in many clips. Either way a row sums to 1.
    counts : {"soft", "hard"}, default="soft"
        "soft" shares a patch among the codewords by likelihood. "hard", as in the paper, gives it
        to the likeliest.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    codebook_ : Mixture
        The codewords.
    skipped_

    Examples
    --------
    >>> clips, _ = dtcore.datasets.make_clips(2, random_state=0)
    >>> dtcore.BagOfSystems(16).fit_transform(clips).shape
    (8, 16)
    """

    _square_root = False

    def _descriptors(self, color: bool) -> tuple[Descriptor, ...]:
        return (Count(),)


@dataclass(eq=False, repr=False)
class TextureFeatures(CodebookFeatures):
    """The default features of every estimator: codeword counts, split by what else a patch shows.

    Each codeword's count is split by the patch's motion, its static detail, and its brightness or
    colour. A row is the square root of that histogram, so Euclidean distances between rows are
    Hellinger distances, and any scikit-learn model can use them as they are.

    Parameters
    ----------
    n_codewords : int, optional
        By default 96, or as many as the clips' components if they are fewer.
    n_states : int, default=7
        States of each texture. 7 is the most that patches of 3x3 pixels take.
    n_video_components, patches, weighting, counts : optional
        As for `BagOfSystems`: 4 textures for each clip, 8-frame patches scaled to unit contrast,
        plain "tf" weighting and "soft" counts.
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    codebook_ : Mixture
        The codewords.
    skipped_

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> clips, labels = dtcore.datasets.make_clips(2, random_state=0)
    >>> make_pipeline(dtcore.TextureFeatures(), SVC()).fit(clips, labels).score(clips, labels)
    1.0
    """

    n_states: int = 7

    _square_root = True

    def _descriptors(self, color: bool) -> tuple[Descriptor, ...]:
        return default_descriptors(color)
