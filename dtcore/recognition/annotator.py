"""Tagging videos, from tags that say what a clip shows but not where."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax
from sklearn.utils.validation import check_is_fitted

from dtcore.recognition.bag_of_systems import UsesFeatures
from dtcore.recognition.calibration import fit_sharpness, fit_sigmoid
from dtcore.recognition.folds import encode_groups, encode_tags
from dtcore.recognition.maps import PatchGrid
from dtcore.recognition.ridge import Ridge, fit_ridge
from dtcore.recognition.tag_models import TagModels
from dtcore.storage import storable
from dtcore.support.checks import Array, as_generator, check_choice, check_int
from dtcore.support.resources import serial_blas, thread_count
from dtcore.video.source import Source, VideoLike, open_video, video_list

METHODS = ("ridge", "sml")
_LOCALITY = 0.05  # nearly linear, so that tags add up in scenes that training never paired
_SML_STATES = 5  # without `features`; with more, tag models rank new clips less reliably
_BLUR = 0.04  # of the frame


@storable
@dataclass(eq=False, repr=False)
class VideoAnnotator(UsesFeatures):
    """Gives each video several tags.

    Attributes:
        method: "ridge" regresses each tag on the histograms of `VideoClassifier`. "sml" is the
            paper's: a mixture of `n_tag_components` textures for each tag.
        features: A `BagOfSystems`. "sml" takes from it only how each video is learned.
        tags_: The vocabulary, sorted.

    The other options are those of `VideoEstimator`.
    """

    method: str = "ridge"
    features: Any = None
    n_tag_components: int = 8

    def fit(self, videos: Any, tags: Any, groups: Any = None) -> Self:
        """`tags` holds a list of strings for each video, which may be empty."""
        check_choice(self.method, "method", METHODS)
        videos = video_list(videos)
        vocabulary, targets = encode_tags(tags, len(videos))
        groups = encode_groups(groups, len(videos))
        self.rule_: Ridge | TagModels
        if self.method == "sml":
            n_components = check_int(self.n_tag_components, "n_tag_components")
            intake, recipe, mixtures = self._learn_mixtures(videos, n_states=_SML_STATES)
            options = self._hem_options(recipe.patches)
            options["random_state"] = as_generator(self.random_state)
            models = TagModels.learn(intake, mixtures, targets, n_components, **options)
            scores, tagged = self._score_each(videos, intake, models), targets.any(axis=1)
            self.rule_, self.line_ = (
                models,
                (fit_sharpness(scores[tagged], targets[tagged], 1), 0.0),
            )
        else:
            self.features_, X = self._fit_features(videos, by_context=True)
            with serial_blas:
                self.rule_, *held_out = fit_ridge(X, targets, groups, _LOCALITY, np.ones(len(X)))
            self.line_ = fit_sigmoid(*held_out)
        self.tags_ = vocabulary
        return self

    def predict(self, videos: Any, n_tags: int = 3) -> list[list[str]]:
        """Up to `n_tags` tags for each video, best first."""
        n_tags = check_int(n_tags, "n_tags")
        best = np.argsort(-self._logits(videos), axis=1, kind="stable")[:, :n_tags]
        return self.tags_[best].tolist()

    def predict_proba(self, videos: Any) -> Array:
        """(n_videos, n_tags): the probability of each tag; for "sml", the semantic multinomial."""
        return self._probabilities(self._logits(videos), axis=1)

    def _probabilities(self, logits: Array, axis: int) -> Array:
        return expit(logits) if isinstance(self.rule_, Ridge) else softmax(logits, axis=axis)

    def _logits(self, videos: Any) -> Array:
        check_is_fitted(self)
        slope, offset = self.line_
        if isinstance(self.rule_, TagModels):
            return slope * self._score_each(videos, self.rule_.intake, self.rule_)
        X = self._histograms(videos, by_context=True)
        with serial_blas:
            return slope * self.rule_.scores(X) + offset

    def locate(self, video: VideoLike) -> Array:
        """(n_tags, H, W), from 0 to 1: how much each part of the picture looks like each tag."""
        check_is_fitted(self)
        rule, threads = self.rule_, thread_count(self.n_jobs)
        intake = self._reading(
            rule.intake if isinstance(rule, TagModels) else self.features_.intake_
        )
        source = intake.open(video, threads=threads)
        grid = PatchGrid(intake.patches, source.frame_shape)
        sums = np.zeros((1 + len(self.tags_), *grid.shape))
        with serial_blas:
            for positions, evidence in self._evidence(source, threads):
                sums += grid.total(positions, np.c_[np.ones(len(evidence)), evidence])
            blurred = grid.blur(sums, _BLUR)
            count, maps = blurred[0], blurred[1:] / np.maximum(blurred[0], 1e-300)
            maps = self._probabilities(self.line_[0] * maps + self.line_[1], axis=0)
            maps *= np.minimum(4 * count / count.max(), 1)  # where nothing moves, nothing shows
            shape = open_video(video, intake.reader).frame_shape
            return np.clip(grid.to_pixels(maps, shape), 0, 1)

    def _evidence(self, source: Source, threads: int) -> Iterator[tuple[Array, Array]]:
        """Patch positions, and the score that a video of such patches would get for each tag."""
        if isinstance(self.rule_, TagModels):
            for positions, scores, _ in self.rule_.blocks(source, threads):
                yield positions, scores
            return
        # To first order a score is a sum over bins, and a bin's term is shared among its patches.
        counter = self.features_.counter(by_context=True)
        counts = counter(source, threads)
        x = self.features_.histograms(counts[None])[0]
        terms = np.sqrt(x)[:, None] * self.rule_.gradient(x)
        rest = self.rule_.scores(x) - terms.sum(axis=0)
        worth = terms * counts[:, 0].sum() / np.maximum(counts[:, 1:], 1e-30).reshape(-1, 1)
        for block, shares, context in counter.blocks(source, threads):
            by_bin = shares @ worth.reshape(len(counts), -1)
            by_bin = by_bin.reshape(len(shares), counts.shape[1] - 1, len(rest))
            unweighted = context[:, 1:] / context[:, :1]
            yield block.positions, rest + np.einsum("nb,nbt->nt", unweighted, by_bin)
