"""The frame of a join, with the columns, index and suffixes that GeoPandas gives it."""

from __future__ import annotations

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import pandas as pd

# The position of the row that an outer join lacks.
NO_ROW = -1


def check(left: Any, right: Any, how: str, shared: list[Hashable]) -> None:
    for name, frame in ("left_df", left), ("right_df", right):
        if not isinstance(frame, geopandas.GeoDataFrame):
            raise ValueError(f"{name} must be a GeoDataFrame, not {type(frame).__name__}")  # noqa: TRY004 (as in GeoPandas)
        for column in shared:
            if column not in frame or column == frame.geometry.name:
                raise ValueError(f"on_attribute names {column!r}, which is no attribute of {name}")
    if how not in ("inner", "left", "right"):
        raise ValueError(f"how must be 'inner', 'left' or 'right', not {how!r}")
    if left.crs != right.crs:
        warnings.warn(f"CRS mismatch: the left frame has {left.crs} and the right {right.crs}; use to_crs()", stacklevel=3)


@dataclass
class Side:
    frame: geopandas.GeoDataFrame
    suffix: str | None
    # For each row of the result.
    rows: np.ndarray
    dropped: list[Hashable]

    def kept(self) -> list[int]:
        return [place for place, name in enumerate(self.frame.columns) if name not in self.dropped]

    def level_names(self) -> list[Hashable]:
        names = self.frame.index.names
        return [f"index_{self.suffix}{level if len(names) > 1 else ''}" if name is None else name for level, name in enumerate(names)]

    def names(self) -> list[Hashable]:
        return self.level_names() + list(self.frame.columns[self.kept()])

    def arrays(self) -> list[Any]:
        index, has_gaps = self.frame.index, bool((self.rows == NO_ROW).any())
        sources = [index.get_level_values(level) for level in range(index.nlevels)] + [self.frame.iloc[:, place] for place in self.kept()]
        return [taken(own, self.rows, has_gaps) for own in sources]


def taken(source: pd.Index | pd.Series, rows: np.ndarray, has_gaps: bool) -> Any:
    """Where there are gaps, integers become floats and booleans objects, as in a merge."""
    if isinstance(source.dtype, np.dtype) and source.dtype.kind not in "mM":
        return pd.api.extensions.take(source.to_numpy(), rows, allow_fill=has_gaps)
    return source.array.take(rows, allow_fill=has_gaps)


def with_unmatched(kept: np.ndarray, count: int, *others: np.ndarray) -> list[np.ndarray]:
    """Adds the rows of the side that is kept which have no partner. All come in that side's order."""
    order = np.argsort(kept, kind="stable")
    matches = np.bincount(kept, minlength=count)
    rows = np.repeat(np.arange(count), np.maximum(matches, 1))
    has_partner, filled = matches[rows] > 0, [rows]
    for own in others:
        filled.append(np.full(len(rows), np.nan if own.dtype.kind == "f" else NO_ROW, own.dtype))
        filled[-1][has_partner] = own[order]
    return filled


def frame_of(left: Side, right: Side, main: Side) -> geopandas.GeoDataFrame:
    """`main` gives the index and the geometry."""
    other = right if main is left else left
    other.dropped.append(other.frame.geometry.name)
    attributes = {*left.frame.columns[left.kept()], *right.frame.columns[right.kept()]}
    for side in left, right:
        for name, given in zip(side.level_names(), side.frame.index.names, strict=True):
            if given is None and name in attributes:
                raise ValueError(f"{name!r} cannot be a column name in the frames being joined")
    geometry, common = main.frame.geometry.name, set(left.names()) & set(right.names())
    if common and not (left.suffix or right.suffix):
        raise ValueError(f"both frames have {sorted(map(str, common))}, and there is no suffix")

    names, arrays, index = [], [], None
    for side in left, right:
        stays = side.suffix is None
        own = [name if stays or name not in common or (side is main and name == geometry) else f"{name}_{side.suffix}" for name in side.names()]
        values = side.arrays()
        if side is main:
            levels = side.frame.index.nlevels
            labels = [given if given is None else name for name, given in zip(own, side.frame.index.names, strict=False)]
            index = pd.MultiIndex.from_arrays(values[:levels], names=labels) if levels > 1 else pd.Index(
                values[0], dtype=values[0].dtype, name=labels[0], copy=False, tupleize_cols=False)
            own, values = own[levels:], values[levels:]
        names += own
        arrays += values
    frame = pd.DataFrame({place: pd.Series(own, dtype=own.dtype, copy=False) for place, own in enumerate(arrays)}, copy=False)
    frame.columns, frame.index = pd.Index(names), index
    return geopandas.GeoDataFrame(frame, geometry=geometry, copy=False)
