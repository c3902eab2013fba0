"""The tuning constants of anomaly detection."""

from dataclasses import dataclass

from dtcore.video.patches import PatchExtractor

# Every patch is kept, since a place that stops moving is as strange as one that starts.
_PATCHES = PatchExtractor(
    (4, 4, 4), (2, 2, 2), min_motion=0, normalize="contrast", max_side=180, contrast_floor=1 / 48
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
        Of the mixture that HEM makes of those. Each texture is then joined by its reverse.
    tolerance, variance_floor
        Of EM, on patches of about unit variance.
    n_reversed
        Sequences drawn from a texture to fit its reverse.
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
    neighbourhood
        The blur, in cells, with which a cell borrows the variances of its neighbours.
    scene_share, least_variance
        A cue's variance in each cell is raised by this share of the scene's, and by this much.
    own_ridge, scene_ridge
        A cell's covariance is raised by these shares of its own mean variance, and the scene's.
    n_folds, unseen_folds
        The footage is cut into consecutive folds, each scored by the places of the others. The
        textures are not learned from the unseen ones either, which set the threshold.
    most_peaks
        The held-out scores that are kept.
    usual_quantile, alarm_quantile
        Of held-out peaks: the first becomes a score of 1, and the second the threshold.
    least_tops, least_top_ratios
        For each cue, the least peak that may score 1: in deviations, and in median peaks.
    change_headroom
        Stretches the tail of the change, which people who come and go make long and uncertain.
    margin
        The threshold is raised by this share, over the root of the independent held-out scores.
    """

    patches: PatchExtractor = _PATCHES
    least_side: int = 16
    least_frames: int = 30
    n_patches: int = 20_000
    n_regions: int = 9
    n_region_textures: int = 8
    n_textures: int = 16
    n_states: int = 6
    hem_steps: int = 10
    tolerance: float = 3e-3
    variance_floor: float = 1e-3
    n_reversed: int = 1000
    strong_motion: tuple[float, float] = (0.01, 0.06)
    faint_share: float = 0.25
    cell: int = 4
    blur: float = 0.7
    n_pooled: int = 7
    look_ahead: float = 0.5
    neighbourhood: float = 2.0
    scene_share: float = 0.3
    least_variance: float = 1e-5
    own_ridge: float = 0.05
    scene_ridge: float = 0.05
    n_folds: int = 6
    unseen_folds: tuple[int, ...] = (1, 4)
    most_peaks: int = 20_000
    usual_quantile: float = 0.995
    alarm_quantile: float = 0.999
    least_tops: tuple[float, float, float] = (4.0, 3.0, 8.0)
    least_top_ratios: tuple[float, float, float] = (3.5, 2.0, 1.5)
    change_headroom: float = 1.3
    margin: float = 1.5


SETTINGS = AnomalySettings()
