"""Simulated clips of water, flame, smoke and rain, for the demo, the tests and the benchmarks."""

from collections.abc import Sequence

import numpy as np

from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_int
from dtcore.support.resources import require_memory, serial_blas

KINDS = ("water", "flame", "smoke", "rain")


def simulate(
    kind: str,
    n_frames: int = 40,
    size: tuple[int, int] = (48, 48),
    color: bool = False,
    random_state: Seed = None,
) -> Array:
    """Simulate one clip of water, flame, smoke or rain.

    Speed, scale and brightness vary with the seed. A seed gives one scene, in grey or in colour.

    Parameters
    ----------
    kind : {"water", "flame", "smoke", "rain"}
        What the clip shows. `KINDS` lists the choices.
    n_frames : int, default=40
        The number of frames T.
    size : tuple of int, default=(48, 48)
        The height H and width W, in pixels.
    color : bool, default=False
        Whether the frames are RGB rather than grey.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.

    Returns
    -------
    ndarray of shape (T, H, W) or (T, H, W, 3)
        The frames, in uint8.

    Examples
    --------
    >>> from dtcore.datasets import simulate
    >>> simulate("flame", n_frames=10, size=(24, 32), color=True, random_state=0).shape
    (10, 24, 32, 3)
    """
    check_choice(kind, "kind", KINDS)
    if np.shape(size) != (2,):
        raise ValueError(f"size must be (height, width), not {size!r}")
    height, width = (check_int(side, "size") for side in size)
    n_frames = check_int(n_frames, "n_frames")
    require_memory(32 * n_frames * height * width, "this clip", "pass a smaller size or n_frames")
    rng = as_generator(random_state)
    draw, stops = _LOOKS[kind]
    with serial_blas:
        level = draw(_Scene(rng, n_frames, height, width))
    level += 0.015 * (rng.random(level.shape, np.float32) - 0.5)  # the camera's noise
    ramp, knots = np.linspace(0, 1, 256), np.linspace(0, 1, len(stops))
    palette = np.stack([np.interp(ramp, knots, channel) for channel in np.transpose(stops)], -1)
    palette *= rng.uniform(0.8, 1.0)
    palette = np.rint(palette if color else palette @ (0.299, 0.587, 0.114)).astype(np.uint8)
    return palette.take((255 * level).clip(0, 255).astype(np.uint8), axis=0)


def make_clips(
    n_per_class: int = 6,
    n_frames: int = 40,
    size: tuple[int, int] = (48, 48),
    color: bool = False,
    kinds: Sequence[str] = KINDS,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Simulate a labelled collection of clips.

    Parameters
    ----------
    n_per_class : int, default=6
        The number of clips of each kind.
    n_frames : int, default=40
        The number of frames T.
    size : tuple of int, default=(48, 48)
        The height H and width W, in pixels.
    color : bool, default=False
        Whether the frames are RGB rather than grey.
    kinds : sequence of str, default=("water", "flame", "smoke", "rain")
        The classes, from `KINDS`.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.

    Returns
    -------
    clips : ndarray of shape (N, T, H, W) or (N, T, H, W, 3)
        The uint8 clips, class after class.
    labels : ndarray of shape (N,)
        The kind of each clip, as a string.

    Examples
    --------
    >>> from dtcore.datasets import make_clips
    >>> clips, labels = make_clips(2, kinds=["water", "rain"], random_state=0)
    >>> clips.shape, labels.tolist()
    ((4, 40, 48, 48), ['water', 'water', 'rain', 'rain'])
    """
    rng = as_generator(random_state)
    labels = np.repeat(_kind_list(kinds), check_int(n_per_class, "n_per_class"))
    return np.stack([simulate(str(kind), n_frames, size, color, rng) for kind in labels]), labels


def make_composite(
    kinds: Sequence[str] = ("water", "flame"),
    n_frames: int = 40,
    size: tuple[int, int] = (48, 48),
    color: bool = False,
    equalize: bool = False,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Simulate a clip with one region for each of several textures, and its true segmentation.

    The regions are curved sectors about the centre.

    Parameters
    ----------
    kinds : sequence of str, default=("water", "flame")
        The texture of each region, from `KINDS`.
    n_frames : int, default=40
        The number of frames T.
    size : tuple of int, default=(48, 48)
        The height H and width W, in pixels.
    color : bool, default=False
        Whether the frames are RGB rather than grey.
    equalize : bool, default=False
        Whether to give every region the same mean and contrast, so that brightness does not tell
        them apart.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.

    Returns
    -------
    clip : ndarray of shape (T, H, W) or (T, H, W, 3)
        The frames, in uint8.
    mask : ndarray of shape (H, W)
        Each pixel's region, as an index into `kinds`.

    Examples
    --------
    >>> from dtcore.datasets import make_composite
    >>> clip, mask = make_composite(["water", "smoke", "rain"], random_state=0)
    >>> clip.shape, mask.shape, int(mask.max())
    ((40, 48, 48), (48, 48), 2)
    """
    rng = as_generator(random_state)
    clips = [simulate(kind, n_frames, size, color, rng) for kind in _kind_list(kinds)]
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in size), indexing="ij")
    turns = np.arctan2(y, x) / (2 * np.pi) + rng.random() + rng.uniform(-0.1, 0.1) * np.hypot(y, x)
    mask = np.floor(turns * len(clips)).astype(int) % len(clips)
    composite = np.empty_like(clips[0])
    for k in np.unique(mask):
        region = clips[k][:, mask == k]
        if equalize:
            scores = (region - region.mean((0, 1))) / np.maximum(region.std((0, 1)), 1)
            region = np.rint(120 + 30 * scores).clip(0, 255)
        composite[:, mask == k] = region
    return composite, mask


def _kind_list(kinds: Sequence[str]) -> list[str]:
    if isinstance(kinds, str) or not len(kinds):
        raise ValueError(f"kinds must be a list of names from {KINDS}, not {kinds!r}")
    return list(kinds)


class _Scene:
    """Coordinates at a random scale and speed. A unit is about a pixel of a 48x48 clip."""

    def __init__(self, rng: np.random.Generator, n_frames: int, height: int, width: int) -> None:
        self.rng = rng
        self.pixel = rng.uniform(0.85, 1.18) * min(1, 48 / min(height, width))
        self.t = np.arange(n_frames) * rng.uniform(0.85, 1.18)
        self.y, self.x = np.arange(height) * self.pixel, np.arange(width) * self.pixel
        self.down = np.linspace(0, 1, height, dtype=np.float32)[:, None]

    def wavenumbers(self, longest: float, shortest: float) -> Array:
        return 2 * np.pi / np.geomspace(longest, shortest, 96)

    def waves(self, ky: Array, kx: Array, omega: Array, amplitude: Array) -> Array:
        """The sum of `amplitude * cos(ky y + kx x - omega t + phase)`, with variance 1."""

        def phasors(axis: Array, rate: Array) -> Array:
            return np.exp(1j * np.outer(axis, rate)).astype(np.complex64)

        start = amplitude * np.exp(2j * np.pi * self.rng.random(len(omega)))
        start *= np.sqrt(2) / np.linalg.norm(amplitude)
        rows = phasors(self.t, -omega)[:, None] * (phasors(self.y, ky) * start.astype(np.complex64))
        return rows.view(np.float32) @ phasors(self.x, -kx).view(np.float32).T  # the real part

    def turbulence(
        self, k: Array, velocity: tuple[float, float], churn: float, stretch: float = 1.0
    ) -> Array:
        """Eddies, taller by `stretch`, that drift at (down, right) and change shape as they go."""
        angle = self.rng.uniform(0, 2 * np.pi, len(k))
        ky, kx = k * np.sin(angle) / stretch, k * np.cos(angle)
        omega = ky * velocity[0] + kx * velocity[1] + churn * k * self.rng.standard_normal(len(k))
        return self.waves(ky, kx, omega, k**-0.8)


def _water(scene: _Scene) -> Array:
    """The slope of gravity waves, which reflects more or less sky, seen at a slant."""
    k = scene.wavenumbers(26, 5)
    angle = scene.rng.normal(scene.rng.uniform(-0.25, 0.25), 0.55, len(k))
    scene.y = scene.y * (1.5 - 0.4 * scene.down[:, 0])
    slope = scene.waves(k * np.cos(angle), 0.6 * k * np.sin(angle), 0.6 * np.sqrt(k), k**-0.6)
    return 0.5 - 0.12 * scene.down + slope * (0.14 + 0.025 * slope)


def _flame(scene: _Scene) -> Array:
    """Tall eddies that rise fast, and cool as they rise."""
    eddies = scene.turbulence(scene.wavenumbers(22, 3), (-2.2, 0), churn=0.4, stretch=2.6)
    return 0.45 + 0.55 * scene.down - 0.24 * np.abs(eddies) + 0.13 * eddies


def _smoke(scene: _Scene) -> Array:
    """Soft billows that drift slowly upwards, with the wind."""
    wind = scene.rng.uniform(0.1, 0.3)
    billows = scene.turbulence(scene.wavenumbers(44, 4), (-0.35, wind), churn=0.12)
    return 0.5 + 0.45 * np.tanh(0.5 * billows)


def _rain(scene: _Scene) -> Array:
    """Slanted streaks, each a drop blurred over one exposure, before a still, dim backdrop."""
    rng, shape = scene.rng, (len(scene.t), len(scene.y), len(scene.x))
    level = 0.22 + 0.04 * scene.turbulence(scene.wavenumbers(60, 14), (0, 0), churn=0)
    slant, length = rng.uniform(0.05, 0.25), max(2, round(7 / scene.pixel))
    sky = shape[1] + length  # a drop crosses this many rows, then starts again somewhere else
    n_drops = 1 + round(0.022 * sky * shape[2] * scene.pixel)
    nearness = rng.uniform(0.4, 1, n_drops)
    fallen = sky * rng.random(n_drops) + np.outer(scene.t, (2.5 + 3 * nearness) / scene.pixel)
    lap, head = np.divmod(fallen.astype(int), sky)
    start = rng.uniform(0, shape[2], (lap.max() + 1, n_drops))[lap, np.arange(n_drops)]
    row = head[..., None] - np.arange(length)
    t, drop, along = np.nonzero(inside := (row >= 0) & (row < shape[1]))
    row = row[inside]
    column, fraction = np.divmod(start[t, drop] + slant * row, 1)
    light = (0.6 * nearness[drop] * np.sin(np.pi * (along + 0.5) / length)).astype(np.float32)
    for offset, weight in enumerate((1 - fraction, fraction)):
        place = np.ravel_multi_index((t, row, column.astype(int) + offset), shape, mode="wrap")
        np.add.at(level.reshape(-1), place, light * weight.astype(np.float32))
    return level


# How each kind is drawn, as levels from 0 to 1, and the colours that those levels run through.
_LOOKS = {
    "water": (_water, [(4, 28, 58), (12, 70, 118), (40, 122, 168), (135, 192, 220), (255,) * 3]),
    "flame": (_flame, [(8, 2, 2), (105, 14, 2), (228, 78, 6), (255, 178, 36), (255, 248, 200)]),
    "smoke": (_smoke, [(22, 22, 26), (112, 112, 118), (228, 226, 224)]),
    "rain": (_rain, [(12, 18, 26), (104, 122, 140), (232, 240, 250)]),
}
