"""The tuning constants of the solver that EM and HEM share. docs/maths.md describes each device."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EMSettings:
    """Constants of the search. They change its speed and its path, but not its objective.

    Attributes
    ----------
    start_frames : int
        About how many frames the principal components of EM's start are computed from.
    max_momentum : float
        The largest fraction of its last change by which a step is extrapolated.
    items_per_component : int
        Items for each component in the sample that a mixture is grown on; twice that to refine it.
    split_trial_steps : int
        EM iterations that each trial split gets.
    min_split_gain : float
        A split is kept if it gains this fraction of what the best split gains.
    min_oversplit_gain : float
        The same fraction while over-splitting. It is lower, since pruning removes the mistakes.
    oversplit_from : int
        Mixtures of at least this many components are over-split, refined and then pruned.
    refining_steps : int
        The most iterations that refine an over-split mixture.
    pruned_at_once : float
        The most components that are pruned between two iterations, as a fraction of those wanted.
    partial_passes_from : int
        Mixtures of at least this many components take partial passes between the full ones.
    max_partial_passes : int
        The most partial passes between two full ones.
    n_candidates : int
        The best components that a partial pass of HEM scores an item under.
    candidate_gap : float
        A candidate is dropped if it is this many nats per value below the item's best.
    first_drift : float
        A component's drift is the mean size of the change in its own items' scores over its last
        step, in nats per value. This stands in for it before the first.
    resting_drift : float
        In a partial pass of EM, a component rests if its drift is below this many times `tol`.
    reach : float
        Where EM has partial passes, a component is scored only for the items whose best it trails
        by less than this many times its drift.
    catch_up : float
        For each other item, a step is taken to bring it this many times its drift nearer.
    max_restarts : int
        How many times in one fit empty components are replaced by splits.
    max_iter : int
        The default limit on EM's iterations for video.
    """

    start_frames: int = 2500
    max_momentum: float = 0.8
    items_per_component: int = 100
    split_trial_steps: int = 4
    min_split_gain: float = 0.25
    min_oversplit_gain: float = 0.1
    oversplit_from: int = 5
    refining_steps: int = 10
    pruned_at_once: float = 0.25
    partial_passes_from: int = 12
    max_partial_passes: int = 6
    n_candidates: int = 3
    candidate_gap: float = 0.1
    first_drift: float = 0.01
    resting_drift: float = 15.0
    reach: float = 20.0
    catch_up: float = 3.0
    max_restarts: int = 3
    max_iter: int = 100


EM_SETTINGS = EMSettings()


@dataclass(frozen=True)
class SeriesSettings:
    """Constants of the start, the choice of size and the stopping rule for time series.

    Attributes
    ----------
    frame_channels : int
        Complete data with at least this many channels has the shape of whole video frames.
    patch_channels, patch_frames : int
        So has that of patches, with at least this many channels and at most this many frames.
    least_patches, patch_spread : int, float
        Floats count as patches if there are this many, and their channels' standard deviations lie
        within this ratio.
    scale_values : int
        About how many values the scale of each channel is measured on.
    start_values, start_frames : int, (int, int)
        About how many values a start is found on, within these limits on the frames.
    lagged_channels : int
        More channels than this are reduced to their principal components before they are lagged.
    lagged_values : int
        The most values in the past of a window: its horizon times its channels.
    windows_per_value : int
        The least number of windows for each of those values.
    horizon_ratio : float
        Each horizon is this many times the next.
    noise_share : float
        The share of a start's prediction error that is put down to observation noise.
    noise_spread : float
        The fraction by which the diagonal of a start's Q is raised.
    trial_steps : int
        EM iterations that every start gets before they are compared.
    start_steps, trial_tolerance : int, float
        The most further iterations for the best, which stop at this gain in nats per value.
    starts_per_state : float
        mu and S are learned from first frames only with this many sequences for each state.
    restart_gain : float
        A component is replaced by a new start that gains this many nats per value.
    orders : tuple of int
        The numbers of states that may be tried.
    frames_per_state : int
        No size is tried that has fewer training frames than this for each state.
    held_out_every : int
        One part in this many is held out.
    order_gain, order_nats : float
        A larger size must gain this many held-out nats per value; and unless BIC prefers it too,
        this many more in all for each state that it adds.
    order_patience : int
        The search ends after this many sizes in a row that do not.
    frame_loss : float
        A held-out frame can lose this many nats, and one for each channel, beside the first size.
    least_frame_states : int
        Whole frames get at least this many states. A clip is too short to predict new frames pixel
        by pixel, so one state would win, and show nothing of the motion.
    order_sequences : int
        The least excerpts for each component on which a mixture's size is chosen.
    trend_swings : float
        Random walks are tried too if a mode swings or decays fewer times than this in a recording.
    max_momentum : float
        As in `EMSettings`. Series have slower directions, such as a variance on its way to zero.
    patience : int
        A fit has converged once this many iterations in a row have gained less than `tol`.
    max_iter : int
        The default limit on iterations.
    """

    frame_channels: int = 256
    patch_channels: int = 9
    patch_frames: int = 64
    least_patches: int = 32
    patch_spread: float = 1.5
    scale_values: int = 1_000_000
    start_values: int = 100_000
    start_frames: tuple[int, int] = (1000, 8000)
    lagged_channels: int = 24
    lagged_values: int = 128
    windows_per_value: int = 5
    horizon_ratio: float = 3.0
    noise_share: float = 0.5
    noise_spread: float = 0.1
    trial_steps: int = 3
    start_steps: int = 20
    trial_tolerance: float = 5e-5
    starts_per_state: float = 4.0
    restart_gain: float = 1e-3
    orders: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32)
    frames_per_state: int = 8
    held_out_every: int = 4
    order_gain: float = 5e-4
    order_nats: float = 3.0
    order_patience: int = 3
    frame_loss: float = 5.0
    least_frame_states: int = 10
    order_sequences: int = 8
    trend_swings: float = 20.0
    max_momentum: float = 0.95
    patience: int = 5
    max_iter: int = 1000


SERIES_SETTINGS = SeriesSettings()
