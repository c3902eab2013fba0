"""pandas tables as arrays with named channels. pandas is never imported here."""

import sys
from typing import Any, TypeAlias

import numpy as np

from dtcore.support.checks import Array

#: The name of each channel, or None if channels are known by their place alone.
Names: TypeAlias = tuple[str, ...] | None


def is_table(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame | pandas.Series)


def places(wanted: tuple[str, ...], labels: Any, name: str) -> list[int]:
    """Where each wanted channel is among the labels of `name`. Any others are left out."""
    given = [str(label) for label in labels]
    index = {label: place for place, label in enumerate(given)}
    if lacking := [each for each in wanted if each not in index]:
        if given == [str(place) for place in range(len(wanted))]:  # pandas' stand-ins for names
            return list(range(len(wanted)))
        raise ValueError(f"{name} lacks the channel {lacking[0]!r}; it has {given[:20]}")
    if len(index) < len(given) and (twice := [each for each in wanted if given.count(each) > 1]):
        raise ValueError(f"{name} has more than one channel named {twice[0]!r}")
    return [index[each] for each in wanted]


def read_table(table: Any, names: Names, name: str) -> tuple[Array, tuple[str, ...]]:
    """The values, (T, m), of the named columns or else of all, and their names."""
    table = table.to_frame() if table.ndim == 1 else table
    names = names or tuple(str(label) for label in table.columns)
    table = table.iloc[:, places(names, table.columns, name)]
    for label, dtype in zip(names, table.dtypes, strict=True):
        if dtype.kind not in "biuf":
            raise ValueError(
                f"column {label!r} of {name} holds {dtype}, not real numbers; drop it, convert it, "
                "or make it the index"
            )
    return table.to_numpy(float, na_value=np.nan), names


def like_table(values: Array, table: Any, names: Names) -> Any:
    """Values of the named channels, with the index of `table` and its order of columns."""
    pandas = sys.modules["pandas"]
    if table.ndim == 1:
        return pandas.Series(values[:, 0], table.index, name=table.name)
    at = np.array(places(names, table.columns, "Y") if names else range(table.shape[1]))
    return pandas.DataFrame(values[:, at.argsort()], table.index, table.columns[np.sort(at)])


def checked_names(names: Any, m: int) -> Names:
    if names is None:
        return None
    found = () if isinstance(names, str) else tuple(str(each) for each in names)
    if len(set(found)) != m or len(found) != m:
        raise ValueError(f"channel_names must be {m} different names, not {names!r}")
    return found
