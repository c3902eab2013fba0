"""The tuning constants of anomaly detection."""

from dataclasses import dataclass

from dtcore.video.patches import PatchExtractor

# Windows share one frame, so each step from frame to frame is seen once. Every patch is kept,
# since a place that stops moving is as strange as one that starts.
_PATCHES = PatchExtractor(
    (4, 4, 4), (3, 2, 2), min_motion=0, normalize="contrast", max_side=180, contrast_floor=1 / 64
)


@dataclass(frozen=True)
class AnomalySettings:
    """Constants of training. A fitted model holds what it needs of them as data.

    Attributes
    ----------
    patches
        Short and small, so that a moving object fills them.
    least_side, least_frames
        The smallest picture, and the least footage, that can be learned from.
    n_patches
        The size of the sample that the textures are learned from.
    n_regions, n_region_textures
        The sample is cut into this many parts of the picture, each with a mixture of this size.
    n_textures, n_states, hem_steps
        Of the mixture that HEM makes of those.
    tolerance, variance_floor
        Of EM, on patches of about unit variance.
    strong_motion
        The range of the change, as a share of the picture's brightness, from which a patch counts
        as moving strongly. Within it, the level is that of the scene's typical moving patch.
    faint_share
        A patch counts as moving at all from this share of that change.
    cell, blur
        The side of a cell of the grid, in patches, and the blur between cells, in cells.
    n_pooled
        The windows that are averaged before scoring; fewer if the footage is very short.
    look_ahead
        The most seconds by which a score's time may lie before the last frame that it saw.
    neighbourhood, direction_blur
        The blurs, in cells, with which a cell borrows its neighbours' variances and direction.
    scene_shares
        A cell's variance of the misfit, and of the wrong way, is raised by these times the scene's.
    ridge, least_variance
        A cell's covariance is raised by this share of the mean variances, and by this much.
    n_folds, unseen_folds
        The footage is cut into consecutive folds, each scored by the places of the others. The
        textures are not learned from the unseen ones either, which set the threshold.
    most_peaks
        The held-out scores that are kept.
    usual_quantile, alarm_quantile
        Of held-out peaks: the first marks the end of their tail, and the second the threshold.
    least_tops, least_top_ratios
        For each cue, the least peak that may score 1: in deviations, and in median peaks.
    headrooms
        For each cue, a stretch of the tail of its peaks, which little footage leaves uncertain.
    misfit_power, unrest_power
        How much a cue is quietened below a score of 1; see `CueScales.of`.
    margin
        The threshold is raised by this share, over the root of the independent held-out scores.
    """

    patches: PatchExtractor = _PATCHES
    least_side: int = 16
    least_frames: int = 30
    n_patches: int = 10_000
    n_regions: int = 9
    n_region_textures: int = 8
    n_textures: int = 24
    n_states: int = 6
    hem_steps: int = 10
    tolerance: float = 3e-3
    variance_floor: float = 1e-3
    strong_motion: tuple[float, float] = (0.01, 0.06)
    faint_share: float = 0.25
    cell: int = 4
    blur: float = 0.7
    n_pooled: int = 5
    look_ahead: float = 0.5
    neighbourhood: float = 2.0
    direction_blur: float = 1.0
    scene_shares: tuple[float, float] = (0.3, 3.0)
    ridge: float = 0.05
    least_variance: float = 1e-5
    n_folds: int = 6
    unseen_folds: tuple[int, ...] = (1, 4)
    most_peaks: int = 20_000
    usual_quantile: float = 0.995
    alarm_quantile: float = 0.999
    least_tops: tuple[float, float, float] = (4.0, 3.0, 8.0)
    least_top_ratios: tuple[float, float, float] = (3.0, 2.0, 1.5)
    headrooms: tuple[float, float, float] = (1.0, 2.0, 1.3)
    misfit_power: float = 6.0
    unrest_power: float = 4.0
    margin: float = 1.5


SETTINGS = AnomalySettings()
