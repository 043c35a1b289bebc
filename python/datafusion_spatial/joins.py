"""`sjoin` and `sjoin_nearest`, which stand in for those of GeoPandas."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def sjoin(
    left_df: GeoDataFrame,
    right_df: GeoDataFrame,
    how: str = "inner",
    predicate: str | None = "intersects",
    lsuffix: str | None = "left",
    rsuffix: str | None = "right",
    distance: Any = None,
    on_attribute: Any = None,
) -> GeoDataFrame:
    """Join the rows whose shapes meet the predicate, as `geopandas.sjoin` does."""
    import pandas as pd

    from . import joined, pairs

    shared = list(on_attribute) if isinstance(on_attribute, list | tuple) else [on_attribute] * (on_attribute is not None)
    joined.check(left_df, right_df, how, shared)
    a, b = pairs.matching(shapes_of(left_df), shapes_of(right_df), predicate, distance)
    for name in shared:
        is_same = pd.array(left_df[name].array.take(a) == right_df[name].array.take(b), "boolean").to_numpy(bool, na_value=False)
        a, b = a[is_same], b[is_same]
    if how == "left":
        a, b = joined.with_unmatched(a, len(left_df), b)
    elif how == "right":
        b, a = joined.with_unmatched(b, len(right_df), a)
    left, right = joined.Side(left_df, lsuffix, a, []), joined.Side(right_df, rsuffix, b, shared)
    return joined.frame_of(left, right, right if how == "right" else left)


def sjoin_nearest(
    left_df: GeoDataFrame,
    right_df: GeoDataFrame,
    how: str = "inner",
    max_distance: float | None = None,
    lsuffix: str | None = "left",
    rsuffix: str | None = "right",
    distance_col: str | None = None,
    exclusive: bool = False,
) -> GeoDataFrame:
    """Join each row to all that are nearest to it, as `geopandas.sjoin_nearest` does."""
    from . import joined, pairs

    joined.check(left_df, right_df, how, [])
    if any(own.crs and own.crs.is_geographic for own in (left_df, right_df)):
        warnings.warn("Geometry is in a geographic CRS, so distances are in degrees; use to_crs(), or GEOGRAPHY in SQL", stacklevel=2)
    queries, objects = (right_df, left_df) if how == "right" else (left_df, right_df)
    own, other, distances = pairs.nearest(shapes_of(queries), shapes_of(objects), max_distance, bool(exclusive))
    if how != "inner":
        own, other, distances = joined.with_unmatched(own, len(queries), other, distances)
    a, b = (other, own) if how == "right" else (own, other)
    left, right = joined.Side(left_df, lsuffix, a, []), joined.Side(right_df, rsuffix, b, [])
    frame = joined.frame_of(left, right, right if how == "right" else left)
    if distance_col is not None:
        frame[distance_col] = distances
    return frame


def shapes_of(frame: GeoDataFrame) -> Any:
    import numpy as np

    return np.asarray(frame.geometry.array)
