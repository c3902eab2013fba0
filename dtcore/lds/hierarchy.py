"""A tree of textures, made by running HEM on its own result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture, TexturesLike, as_mixture
from dtcore.support.checks import Array, Seed, as_generator, check_int


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Nested clusters of textures, finest level first, from `build_hierarchy`.

    Each cluster lies wholly inside one cluster of the next level.

    Parameters
    ----------
    mixtures : list of Mixture
        The mixture at each level, with one component for each cluster.
    labels : ndarray of shape (n_levels, len(base))
        The cluster of each base component at each level.
    parents : list of ndarray
        `parents[i][k]` is the cluster of level i + 1 that holds cluster k of level i.

    Attributes
    ----------
    mixtures, labels, parents
        As above.

    Examples
    --------
    >>> from dtcore import DynamicTexture, build_hierarchy
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> tree = build_hierarchy(base, (2, 1), random_state=0)
    >>> tree.labels.shape, tree.parents[0].tolist()
    ((2, 4), [0, 0])
    """

    mixtures: list[Mixture]
    labels: Array = field(repr=False)
    parents: list[Array] = field(repr=False)

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        levels = [len(mixture) for mixture in self.mixtures] or (
            self.labels.max(axis=1) + 1
        ).tolist()
        return {"levels": levels}


class HEMOptions(TypedDict, total=False):
    """The options of `reduce_mixture` that `build_hierarchy` passes on."""

    n_states: int | None
    n_frames: int
    n_virtual: float | None
    init: Mixture | Literal["split"] | None
    max_iter: int
    tol: float
    floor: float | None
    votes: str
    n_jobs: int | None
    progress: bool | None


def build_hierarchy(
    base: TexturesLike,
    levels: Iterable[int] = (12, 6, 3),
    *,
    random_state: Seed = None,
    **options: Unpack[HEMOptions],
) -> Hierarchy:
    """Build a tree of textures by running `reduce_mixture` on its own result.

    Parameters
    ----------
    base : Mixture, DynamicTexture or iterable of DynamicTexture
        The textures to cluster. Those of a list have equal weights.
    levels : iterable of int, default=(12, 6, 3)
        The number of clusters at each level, falling.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.
    **options : dict
        Passed to `reduce_mixture` at every level: `n_states`, `n_frames`, `n_virtual`, `init`,
        `max_iter`, `tol`, `floor`, `votes`, `n_jobs` and `progress`.

    Returns
    -------
    Hierarchy
        The mixture at each level, and how the clusters nest.

    Examples
    --------
    >>> from dtcore import DynamicTexture, build_hierarchy
    >>> poles = 0.9, 0.8, -0.8, -0.9
    >>> base = [DynamicTexture([[a]], [[1]], [[1]], 0.1, [0], [[1]], [0]) for a in poles]
    >>> [len(level) for level in build_hierarchy(base, (3, 2), random_state=0).mixtures]
    [3, 2]
    """
    mixture, rng = as_mixture(base), as_generator(random_state)
    fits = []
    for K in checked_levels(levels):
        fits.append(reduce_mixture(mixture, K, random_state=rng, **options))
        mixture = fits[-1].mixture
    labels = [fits[0].labels]
    for fit in fits[1:]:
        labels.append(fit.labels[labels[-1]])
    return Hierarchy([f.mixture for f in fits], np.array(labels), [f.labels for f in fits[1:]])


def checked_levels(levels: int | Iterable[int]) -> list[int]:
    given = levels if isinstance(levels, Iterable) else [levels]
    sizes = [check_int(K, "each level") for K in given]
    if not sizes or any(finer <= coarser for finer, coarser in pairwise(sizes)):
        raise ValueError(
            f"levels must be falling numbers of clusters, such as 12, 6, 3, not {sizes}"
        )
    return sizes
