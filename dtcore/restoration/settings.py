"""The tuning constants of denoising, and of finding and filling occlusions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DenoiseSettings:
    """A level is a standard deviation. A pair is a ramp: 0 at its first value, and 1 at its second.

    `noise.py` explains the four grounds on which a band is taken for noise.
    """

    # Chunks
    #: The frames that are filtered together, unless they would take more than `chunk_bytes`.
    chunk_frames: int = 96
    least_chunk_frames: int = 24
    chunk_bytes: int = 2**29
    #: The frames in which one chunk fades into the next.
    overlap: int = 4

    # Repeated frames
    #: A repeat changes by less than this share of the variance of the steps around it...
    repeat_change: float = 0.1
    #: ...in this share of the picture.
    repeat_share: float = 0.8
    #: More repeats in a row than this are noticed only if they are exact.
    longest_repeat: int = 5

    # Cuts
    #: A cut changes the picture by this share of its variance, and this many times as much as any
    #: step near it.
    cut_change: float = 0.1
    cut_ratio: float = 5.0

    # Measuring
    #: The boxes that are sampled in each chunk.
    boxes: int = 384
    #: A box is left out if fewer of its pixels change, or if more of its values are clipped.
    least_alive: float = 0.5
    most_clipped: float = 0.6
    #: The number of steps in brightness at which the noise is measured.
    brightness_steps: int = 6
    #: No frequency has more noise than this many times its median power.
    headroom: float = 2.5
    #: Frames count as blended as the log of an even band's level at slower frequencies, divided by
    #: that at the fastest, grows. The latter is then raised by up to `blend_gain` times itself.
    blended: tuple[float, float] = (0.1, 0.7)
    blend_gain: float = 1.4
    #: A picture counts as enlarged if its fine bands have less than this share of the coarse power.
    empty: float = 0.01
    #: Trust in the second and third ground grows with the density of the changes.
    dense: tuple[float, float] = (0.6, 0.7)
    #: Without motion to go by, trust grows with the corner's level, divided by a coarse ring's.
    still: tuple[float, float] = (0.25, 0.5)

    # The second ground: a flat spectrum
    #: Trust grows with the finest ring's level, divided by that of a coarse ring.
    flat: tuple[float, float] = (0.22, 0.78)
    #: The noise is the finest ring's level, times a gain and a power of how uneven it is.
    flat_gain: float = 1.06
    uneven_power: float = 0.6
    #: It is at most this many times the ring's level in the calmest boxes.
    most_over_calm: float = 4.5
    #: Its power is at most this many times that of the ring's weaker direction.
    most_lopsided: float = 1.1

    # The third ground: an even band
    #: Trust falls with the log of the band's median level over its calmest, beyond chance.
    even: tuple[float, float] = (0.39, 0.17)
    #: It also falls with the band's level at slower frequencies, divided by that at the fastest.
    steady: tuple[float, float] = (1.35, 1.0)
    #: Blurred noise is this much stronger in the coarsest bands than where it is measured.
    even_gain: float = 1.15
    #: Noise counts as blurred as the corner's level, divided by the finest ring's, falls.
    blurred: tuple[float, float] = (0.7, 0.55)
    #: Noise that is not blurred has at most this many times the corner's level.
    most_over_floor: float = 1.45

    # The fourth ground: a faint flicker
    #: The noise is this many times the flicker's level.
    faint_gain: float = 2.9
    #: A flicker of this share of the range of the pixels is only half trusted.
    faint_peak: float = 0.0137
    #: Noise counts as white, so as no codec's, as the corner's level nears a coarse ring's.
    white: tuple[float, float] = (0.6, 0.85)

    # Filtering
    #: A clipped value lies this many times the noise's level beyond its limit, on average.
    clipped_depth: float = 0.7
    #: Noise of fewer steps between pixel values than this is taken for that of counting.
    least_steps: float = 3.0
    #: A factor on the noise of the mean picture, whose power is known from fewer boxes.
    still_gain: float = 1.2
    #: Pictures with a shorter side are filtered in boxes of half the width.
    small_picture: int = 96


@dataclass(frozen=True)
class OcclusionSettings:
    """Lengths are in cells: the squares of pixels that the background model sees as one.

    `sightings.py` defines contrast, halo, jump and rim, and `tracks.py` how they are judged.
    """

    #: The fewest frames from which a background can be learned.
    min_frames: int = 8
    #: The most cells along the longer side, by default, and the cells across the thinnest occluder.
    grid: int = 192
    thinnest: int = 4
    #: Up to `samples` of the first `history` frames are learned ahead, and then `opening` frames.
    samples: int = 128
    opening: int = 32
    #: Outliers among them are this many times a cell's median deviation from its median. That is
    #: taken to be larger by `least_spread` of the picture's standard deviation.
    outlier: float = 5.0
    least_spread: float = 0.02
    #: A run of them is left out if it is more than this share of all those at its place.
    visit: float = 0.4
    #: From then on the model learns as slowly as if it had seen this many frames.
    least_age: int = 400

    # Sightings
    #: As in `BackgroundSubtractor`. The threshold is low, since the tracks are judged again.
    threshold: float = 2.0
    history: int = 1000
    #: The frames over which each cell's usual change is taken.
    memory: int = 100
    #: The most that a change of colour counts, beside one of brightness.
    most_color_weight: float = 4.0
    #: An outline is drawn within `rim` of the model's, at this share of the region's median change.
    outline: float = 0.35
    rim: int = 2
    #: The width of the band beyond that, in which the halo is measured.
    halo: int = 3

    # Tracks
    #: An occluder's contrast is this many times the usual, and its halo below this share of it.
    least_contrast: float = 3.0
    most_halo: float = 0.09
    #: What passes lasts this many frames, and its jump is this many times the usual.
    least_frames: int = 5
    least_jump: float = 6.0
    #: It keeps its look: its unrest is below this share of its jump.
    most_unrest: float = 0.7
    #: It goes this many times its width, or less if it touches the edge of the picture.
    travel: float = 2.0
    travel_from_edge: float = 1.25
    #: A shorter track must go further with less of a halo. A longer one need stand out less.
    sure_frames: int = 50
    #: A region that only touched it is left, if it has less than this share of its contrast.
    bystander: float = 0.3
    #: What appears at once has this share of its full area in its first frame and its last,
    #: and its jump is this share of its contrast.
    sudden_share: float = 0.6
    #: Its rim, plus `rim_doubt` of the usual jump, is below `most_rim` of its jump.
    rim_doubt: float = 0.4
    most_rim: float = 0.1
    #: A factor on that for a track of one or two frames, which is more often a flame.
    brief_doubt: float = 0.5
    #: Sudden tracks are compared with at least this many others, and one track holds at most this
    #: many sightings before it is judged.
    remembered: int = 200
    most_sightings: int = 1000

    #: Masks grow by this share of the shorter side, in whole pixels, to cover blurred edges.
    margin: float = 0.017


@dataclass(frozen=True)
class FlashSettings:
    """The constants of finding brief occluders. `flashes.py` defines residual and leak."""

    #: By default the least width is this share of the shorter side.
    least_width: float = 1 / 12
    #: The frames that are judged together.
    window: int = 128
    #: The quantiles of a cell's steps that it often stays within, and rarely exceeds.
    often: float = 0.85
    rarely: float = 0.98
    #: The usual step is at least this share of the picture's standard deviation.
    least_step: float = 0.03
    #: Each pair is a multiple of the usual step, above which candidates are drawn, and the most
    #: that they may leak.
    thresholds: tuple[tuple[float, float], ...] = ((1, 0.13), (1.7, 0.22), (3, 0.22))
    #: A factor on that leak, where most candidates belong to the scene.
    busy: float = 1 / 3


@dataclass(frozen=True)
class FillSettings:
    """The constants of filling holes. Lengths are in pixels."""

    #: A hole shows what its place showed this many frames before, unless that many would take more
    #: than `delay_bytes`.
    delay: int = 48
    least_delay: int = 12
    delay_bytes: int = 2**27
    #: The most frames that are searched for a view of what is hidden at the start.
    search_frames: int = 1500
    #: The most that a hole's difference from that replay is taken to correlate from frame to frame.
    most_memory: float = 0.995

    #: A hole of which `brief_share` is seen again within `brief` frames is predicted...
    brief: int = 3
    brief_share: float = 0.9
    #: ...by a regression on at most `samples` of the pixels within `reach` of it. Its ridge is the
    #: energy of this many of them.
    reach: int = 8
    samples: int = 2000
    ridge: float = 0.5

    #: A place that is never seen is only interpolated if no pixel of it lies deeper than this.
    thin: int = 2
    #: It mirrors its surroundings up to this depth, or along an edge of the picture, up to this
    #: share of its length.
    shallow: int = 6
    shallow_share: float = 0.1
    #: Otherwise this many places are tried as its donor, each on this many pixels of a few frames.
    donors: int = 1000
    donor_samples: int = 200
    donor_frames: int = 6
    #: The weight of a donor's difference in roughness, beside the mismatch around the hole.
    roughness_weight: float = 8.0
