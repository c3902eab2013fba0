"""Recognition from the AVDL errors of small tiles, which sees past things that hide a texture.

Something that moves in front of a texture makes its contrast flicker. So if a clip flickers more
than its class ever did in training, it is judged again on its calm transitions alone.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dtcore.recognition.heads.dictionaries import ClassDictionaries, Map, Penalties, between_frames
from dtcore.support.checks import Array

# The most tracks of one class that the discriminant learns from. Every class's model codes each.
_TRAINING_TRACKS = 512


@dataclass(frozen=True)
class TileSettings:
    side: int = 5  # pixels across a tile
    step: int = 4  # pixels between tiles
    most_across: int = 8  # tiles along a side of the frame
    contrast_floor: float = 0.05  # of the training tiles' mean contrast
    suspect_flicker: float = 1.15  # times the most that a class showed in training
    decisive_lead: float = 10  # in the discriminant, in nats
    calm_change: float = 3  # times the change that a fifth of a clip's transitions stay under

    def tiles(self, clip: Array) -> Array:
        """A grid of tiles, each followed through each excerpt: (tracks, frames, pixels)."""
        windows = sliding_window_view(clip, (self.side, self.side), (2, 3))
        rows, columns = (
            np.linspace(0, n - 1, min(-(-(n - 1) // self.step) + 1, self.most_across))
            for n in windows.shape[2:4]
        )
        tiles = windows[:, :, rows.round().astype(int)[:, None], columns.round().astype(int)]
        return np.moveaxis(tiles, 1, 3).reshape(-1, clip.shape[1], self.side**2).astype(float)

    def tracks(self, tiles: Array, usual_contrast: float) -> Array:
        """What the dictionaries code: the tiles, centred and scaled to norms of about 1."""
        centred, contrast = _centred(tiles)
        return centred / (contrast[..., None] + self.contrast_floor * usual_contrast)


@dataclass(frozen=True, eq=False)
class TileDiscriminant:
    """A linear discriminant on the logarithms of every class's errors, and of each tile's size."""

    models: ClassDictionaries
    settings: TileSettings
    contrast: float  # the mean over the training tiles
    flicker: Array  # (classes,): the most in any training clip
    coefficients: Array  # (classes, features)
    intercepts: Array

    @classmethod
    def learn(
        cls, classes: list[list[Array]], n_atoms: int, penalties: Penalties, seed: int, map_: Map
    ) -> Self:
        settings = TileSettings()
        contrasts = [[_centred(settings.tiles(clip))[1] for clip in clips] for clips in classes]
        contrast = float(np.mean([each.mean() for own in contrasts for each in own])) or 1.0
        flicker = [
            max(_flicker(each / contrast, len(clip)) for each, clip in zip(*pair, strict=True))
            for pair in zip(contrasts, classes, strict=True)
        ]

        def tracks_of(clip: Array) -> Array:
            return settings.tracks(settings.tiles(clip), contrast)

        models = ClassDictionaries.learn(classes, tracks_of, n_atoms, penalties, seed, map_)

        def summarise(c: int, threads: int) -> Array:
            """The mean features of some tracks, drawn evenly from all the clips of a class."""
            ends = np.cumsum([len(each) for each in contrasts[c]])
            chosen = np.random.default_rng(seed).permutation(ends[-1]) < _TRAINING_TRACKS
            by_length = defaultdict[int, list[Array]](list)
            for clip, own in zip(classes[c], np.split(chosen, ends[:-1]), strict=True):
                by_length[clip.shape[1]] += list(settings.tiles(clip)[own])
            batches = (np.array(tiles) for tiles in by_length.values() if tiles)
            return np.vstack([_measure(b, models, settings, contrast)[0].mean(1) for b in batches])

        features = map_(summarise, range(len(classes)), "Scoring classes")
        return cls(models, settings, contrast, np.array(flicker), *_discriminant(features))

    def classify(self, clip: Array) -> int:
        settings, tiles = self.settings, self.settings.tiles(clip)
        features, change = _measure(tiles, self.models, settings, self.contrast)
        flicker = _flicker(_centred(tiles)[1] / self.contrast, len(clip))
        scores = features @ self.coefficients.T + self.intercepts
        moving = change >= min(change.max(), 1e-9)  # a tile inside a plain occluder is unchanged
        calm = moving & (change <= settings.calm_change * np.quantile(change[moving], 0.2))
        whole, part = scores.mean((0, 1)), scores[calm].mean(0)
        first, second = whole.argmax(), part.argmax()
        excess = flicker > settings.suspect_flicker * self.flicker
        # An occluder may also pass for a class that flickers by nature, but not where it is calm.
        disguised = excess[second] and part[second] - part[first] > settings.decisive_lead
        return int(second if excess[first] or disguised else first)


def _measure(
    tiles: Array, models: ClassDictionaries, settings: TileSettings, usual_contrast: float
) -> tuple[Array, Array]:
    """Features, (tiles, transitions, features), and the size of each tile's change."""
    tiles, tracks = tiles / usual_contrast, settings.tracks(tiles, usual_contrast)
    contrast = _centred(tiles)[1]
    change, turn = (np.linalg.norm(np.diff(each, axis=1), axis=2) for each in (tiles, tracks))
    sizes = np.log(np.stack([between_frames(contrast), change, turn**2], -1) + 5e-3)
    errors = np.log(models.errors(tracks).reshape(*change.shape, -1) + 1e-3)
    return np.dstack([errors, sizes, sizes**2, sizes * np.roll(sizes, 1, -1)]), change


def _flicker(contrast: Array, n_excerpts: int) -> float:
    """How sharply, in most frames, some tiles' `contrast` jumps. The usual contrast is 1."""
    jumps = np.abs(np.diff(np.log(contrast + 0.1))).reshape(n_excerpts, -1, contrast.shape[1] - 1)
    return float(np.quantile(np.quantile(jumps, 0.85, axis=1), 0.25))


def _centred(tiles: Array) -> tuple[Array, Array]:
    """Tiles less their own means, and the norms of those."""
    centred = tiles - tiles.mean(2, keepdims=True)
    return centred, np.linalg.norm(centred, axis=2)


def _discriminant(groups: list[Array]) -> tuple[Array, Array]:
    """Linear scores for equally likely Gaussian classes that share a covariance."""
    means = np.array([group.mean(0) for group in groups])
    covariance = np.mean([np.cov(group.T, bias=True) for group in groups], 0)
    ridge = 1e-3 * np.trace(covariance) / len(covariance) + 1e-9
    coef = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T).T
    return coef, -np.vecdot(coef, means) / 2
