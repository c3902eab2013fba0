"""A tree of textures, made by running HEM on its own result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, TypedDict, Unpack

import numpy as np

from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture, TexturesLike, as_mixture
from dtcore.storage import storable
from dtcore.support.checks import Array, Seed, as_generator, check_int


@storable
@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Levels of clusters, finest first. Each cluster lies wholly inside one of the next level."""

    mixtures: list[Mixture]
    labels: Array = field(repr=False)
    parents: list[Array] = field(repr=False)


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
    """Reduces `base` to each number of clusters in turn. `options` go to `reduce_mixture`."""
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
