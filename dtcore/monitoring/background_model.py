"""What has been learned of a scene's background, and one frame's step through it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dtcore._native import background_core as core
from dtcore.monitoring.background_regions import box_blur, find_regions, grown
from dtcore.monitoring.background_settings import BackgroundSettings
from dtcore.support.checks import Array

_LEAST_CONTRAST = 1e-6  # of a black picture
_LEEWAY = 1e3  # how far the brightness may be from 1, after dividing by the scale
_LIGHT_GRID = 8  # light is compared in up to 8x8 parts of the picture


class Judgement(NamedTuple):
    """A frame, as the background explains it. Each array ends in the axes (h, w)."""

    looks: Array
    usual: Array  # the look of each pixel's heaviest component
    surprise: Array  # positive where a pixel speaks for foreground
    excused: Array  # from 0 to 1: how familiar its look is as a stray
    matched: Array  # the component that would learn it
    restless: Array  # from 0 to 1
    light: float  # the ratio by which the light has changed


@dataclass(eq=False, repr=False)
class BackgroundModel:
    """A mixture for each pixel, and counts of strays. csrc/background/ defines both.

    Attributes
    ----------
    scale
        Frames are divided by this, which follows the light. It is 0 while all have been black.
    level, variances
        The mean brightness of the whole scene, and the variance of each part of a look.
    brightness
        Each pixel's usual brightness.
    astir, covered
        The share of the time for which each pixel has been away from it, and under foreground.
    age, lost
        The frames learned, and how many of the last of them were nearly all foreground.
    """

    settings: BackgroundSettings
    mixtures: Array
    strays: Array
    scale: float
    level: float
    variances: Array
    brightness: Array
    astir: Array
    covered: Array
    age: int
    lost: int

    @classmethod
    def empty(cls, height: int, width: int, settings: BackgroundSettings) -> Self:
        mixtures = np.zeros(core.mixtures_shape(height * width), np.float32)
        strays = np.zeros(_binning(settings, 0, 1).shape(height, width), np.float32)
        brightness, astir, covered = np.zeros((3, height, width), np.float32)
        return cls(settings, mixtures, strays, 0, 0, np.zeros(4), brightness, astir, covered, 0, 0)

    @property
    def contrast(self) -> float:
        least = self.settings.least_contrast * abs(self.level)
        return max(float(self.variances[0]) ** 0.5, least, _LEAST_CONTRAST)

    @property
    def is_lost(self) -> bool:
        """Whether the scene has been replaced, so that a new model should start."""
        return self.lost >= self.settings.warm_up

    def step(
        self, planes: Array, threshold: float, history: int | None, threads: int
    ) -> tuple[Array, Judgement]:
        """The objects in a frame's planes. With a `history`, the rest of the frame is learned."""
        seen = self.judge(planes, threads)
        objects = ghosts = np.zeros(seen.surprise.shape, bool)
        if self.age >= self.settings.warm_up:
            objects, ghosts = find_regions(
                seen.surprise, seen.excused, seen.looks, seen.usual, threshold, self.settings
            )
        if history:
            self.learn(seen, objects, ghosts, history, threads)
        return objects, seen

    def judge(self, planes: Array, threads: int) -> Judgement:
        """Compares brightness and colours (3, h, w) with the background, which is not changed."""
        settings, contrast = self.settings, self.contrast
        light = self._change_of_light(planes[0])
        looks = np.empty((4, *planes.shape[1:]), np.float32)
        np.multiply(planes, 1 / light, out=looks[:3])
        # The root evens out the noise of detail; the contrast gives it back the unit of brightness.
        np.sqrt((core.detail(looks[0]) + 0.01 * contrast) * contrast, out=looks[3])

        noise = [settings.brightness_noise, *[settings.color_noise] * 2, settings.detail_noise]
        least = (contrast * np.array(noise, np.float32)) ** 2
        floors = np.empty_like(looks)
        floors[:] = least[:, None, None]
        for color in (1, 2):
            floors[color] += np.square(settings.color_bleed * core.local_range(looks[color]))

        calm, span = settings.calm_share, settings.restless_share - settings.calm_share
        restless = ((self.astir - calm) / span).clip(0, 1)
        restless *= (2 * box_blur(restless, settings.restless_reach) - 0.5).clip(0, 1)
        enough = settings.calm_weight + restless * (settings.restless_weight - settings.calm_weight)
        surprise, matched, usual = core.score_looks(
            self.mixtures, looks, floors, enough, self.variances + least,
            settings.penalty, settings.match, threads,
        )  # fmt: skip
        surprise -= settings.neutral
        bins = _binning(settings, self.level, contrast)
        seen = bins.read(self.strays, looks, surprise > -settings.vote)
        excused = seen / (seen + settings.familiar)
        return Judgement(looks, usual, surprise, excused, matched, restless, light)

    def learn(
        self, frame: Judgement, objects: Array, ghosts: Array, history: int, threads: int
    ) -> None:
        """Learns a frame, apart from the objects in it."""
        settings, looks = self.settings, frame.looks
        self.age += 1
        self.scale *= frame.light
        is_lost = np.count_nonzero(objects | ghosts) > settings.new_scene * objects.size
        self.lost = self.lost + 1 if is_lost else 0
        rate = 1 / min(self.age, history)

        sample = looks[:, ::2, ::2].reshape(4, -1)
        self.level += rate * (float(sample[0].mean()) - self.level)
        self.variances += rate * (sample.var(axis=1) - self.variances)
        self.brightness = frame.usual[0].copy()
        is_astir = np.abs(looks[0] - self.brightness) > settings.stir * self.contrast
        is_covered = grown(objects, settings.margin) if objects.any() else objects
        _follow(self.astir, is_astir, rate)
        _follow(self.covered, is_covered, rate)

        is_learned = ~is_covered | (self.covered > settings.patience)
        strayed = frame.restless * (is_learned & (frame.surprise > 0))
        bins = _binning(settings, self.level, self.contrast)
        bins.add(self.strays, looks, strayed, min(rate * settings.stray_haste, 1))
        rates = is_learned * np.float32(rate)
        rates[ghosts] = max(rate, settings.ghost_rate)
        first = self.variances * settings.first_spread**2
        core.learn_looks(self.mixtures, looks, frame.matched, rates, first, settings.drift, threads)

        # Sudden changes of light move the scale and slow ones do not, so over days it can wander.
        brightest = peak(sample[0])
        size = max(brightest, self.contrast)
        if brightest and not 1 / _LEEWAY < size < _LEEWAY:
            self.rescale(size)

    def rescale(self, factor: float) -> None:
        """Multiplies `scale` by `factor`, and keeps the meaning of all that depends on it."""
        _, means, variances = np.split(self.mixtures, [1, 1 + len(self.variances)], axis=2)
        means /= factor
        variances /= factor**2
        self.scale *= factor
        self.level /= factor
        self.variances /= factor**2
        self.brightness /= factor

    def _change_of_light(self, brightness: Array) -> float:
        """The ratio by which most of the picture is brighter than usual, or 1.

        Only a clear change counts, or small errors would add up without end.
        """
        now, usual = _part_sums(brightness), _part_sums(self.brightness)
        is_lit = usual > usual.max() / 20
        if self.level < self.contrast / 4 or not is_lit.any():  # zero does not stand for darkness
            return 1.0
        ratios = np.sort(now[is_lit] / usual[is_lit])
        low, high = float(ratios[len(ratios) // 4]), float(ratios[-1 - len(ratios) // 4])
        is_clear = low > self.settings.light_change or high < 1 / self.settings.light_change
        # Light multiplies all parts alike, which a new picture or a blank one does not.
        return float(ratios[len(ratios) // 2]) if is_clear and high < 1.25 * low else 1.0


def as_planes(pixels: Array, factor: int, scale: float, threads: int) -> Array:
    """Brightness and two colours, (3, h, w), shrunk by `factor` and divided by `scale`."""
    is_native = pixels.dtype in (np.uint8, np.uint16, np.float32)
    pixels = np.ascontiguousarray(pixels, None if is_native else np.float64)
    return core.shrink(pixels, factor, scale or 1, threads)


def peak(pixels: Array) -> float:
    return max(float(pixels.max()), -float(pixels.min()))


def _part_sums(plane: Array) -> Array:
    """Sums over a grid of equal parts, which leaves out a few rows and columns."""
    rows, columns = (min(side, _LIGHT_GRID) for side in plane.shape)
    height, width = plane.shape[0] // rows, plane.shape[1] // columns
    bands = plane[: rows * height, : columns * width].reshape(rows, height, -1).sum(axis=1)
    return bands.reshape(rows, columns, width).sum(axis=2)


def _follow(share: Array, happens: Array, rate: float) -> None:
    """A running mean, in place. It fades to a tiny number, since denormal ones are slow."""
    share *= 1 - rate
    share += happens * np.float32(rate) + 1e-20


def _binning(settings: BackgroundSettings, level: float, contrast: float) -> core.Binning:
    widths = (settings.shade, settings.tint, settings.smooth, settings.rough)
    return core.Binning(settings.cell, level, *(contrast * width for width in widths))
