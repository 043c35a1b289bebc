"""Which rows of two arrays of shapes go together, as the engine finds them. Rows are known by their positions."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from . import _native, frames
from .connection import Connection

CONDITIONS = {
    "intersects": "ST_Intersects(a.g, b.g)",
    "within": "ST_Within(a.g, b.g)",
    "contains": "ST_Contains(a.g, b.g)",
    "contains_properly": "ST_ContainsProperly(a.g, b.g)",
    "covers": "ST_Covers(a.g, b.g)",
    "covered_by": "ST_CoveredBy(a.g, b.g)",
    "overlaps": "ST_Overlaps(a.g, b.g)",
    "crosses": "ST_Crosses(a.g, b.g)",
    "touches": "ST_Touches(a.g, b.g)",
    "dwithin": "ST_DWithin(a.g, b.g, {distance})",
    None: "ST_Intersects(ST_Envelope(a.g), ST_Envelope(b.g))",
}

# Up to so many points times shapes are joined without a query.
FEW_PAIRS = 2_000_000

# How many times as many neighbours are looked at, while all so far are equally near.
MORE_NEIGHBOURS = 8


@functools.cache
def connection() -> Connection:
    return Connection()


def as_points(shapes: np.ndarray) -> np.ndarray | None:
    """The x and y of each shape, if each is one vertex."""
    xy = shapely.get_coordinates(shapes) if len(shapes) and shapely.get_type_id(shapes[0]) == 0 else None
    # As many vertices as shapes, and none without one, leave a vertex for each.
    return xy if xy is not None and len(xy) == len(shapes) and (shapely.get_num_coordinates(shapes) == 1).all() else None


@contextmanager
def as_table(shapes: np.ndarray, **others: np.ndarray) -> Iterator[str]:
    """Gives the name of a table of `n` and `g`, in which only x and y count."""
    xy = as_points(shapes)
    field, values = frames.geoarrow("g", shapes, {}) if xy is None else frames.points("g", xy, {})
    table = pa.table({"n": np.arange(len(shapes)), **others}).append_column(field, values)
    name = f"t{uuid.uuid4().hex}"
    connection().register(name, table)
    try:
        yield name
    finally:
        connection().unregister(name)


def columns(sql: str, parameters: list[Any]) -> list[np.ndarray]:
    return [own.to_numpy() for own in connection().sql(sql, parameters).to_arrow().columns]


def matching(left: np.ndarray, right: np.ndarray, predicate: str | None, distance: Any) -> tuple[np.ndarray, np.ndarray]:
    """In the order of the left rows, and then of the right."""
    if predicate not in CONDITIONS:
        raise ValueError(f"predicate must be one of {list(CONDITIONS)}, not {predicate!r}")
    if (predicate == "dwithin") != (distance is not None):
        raise ValueError("distance goes with the predicate 'dwithin', which needs it")
    # One number for each pair sorts several times as fast as two.
    width = max(len(right) - 1, 1).bit_length()
    if predicate and distance is None and (few := of_few_points(left, right, predicate)):
        keys = few[0] << width | few[1]
    else:
        is_constant = np.ndim(distance) == 0
        distances = {} if is_constant else {"d": np.broadcast_to(np.asarray(distance, float), left.shape)}
        condition = CONDITIONS[predicate].format(distance="$2" if is_constant else "a.d")
        with as_table(left, **distances) as a, as_table(right) as b:
            [keys] = columns(f"SELECT a.n * $1 + b.n FROM {a} a JOIN {b} b ON {condition}", [1 << width, distance if is_constant else None])
    keys = np.sort(keys)
    return keys >> width, keys & ((1 << width) - 1)


def of_few_points(left: np.ndarray, right: np.ndarray, predicate: str) -> list[np.ndarray] | None:
    """The left and the right positions, if the arrays are small and one has only points."""
    if len(left) * len(right) > FEW_PAIRS:
        return None
    xy, shapes = as_points(left), right
    if not (are_points_first := xy is not None):
        xy, shapes = as_points(right), left
    if xy is None:
        return None

    def wkb_of(near: list[int]) -> list[bytes]:
        return shapely.to_wkb(shapes[near], flavor="iso").tolist()

    found = _native.pairs_of_points(xy.T.tolist(), shapely.bounds(shapes).tolist(), wkb_of, predicate, are_points_first)
    return [np.array(own, np.int64) for own in found[:: 1 if are_points_first else -1]]


def nearest(queries: np.ndarray, objects: np.ndarray, max_distance: float | None, exclusive: bool) -> list[np.ndarray]:
    """Each query with all the objects that are nearest to it, and their distance, in the order of the queries."""
    if max_distance is not None and not max_distance > 0:
        raise ValueError("max_distance must be greater than 0")
    conditions = ["ST_Distance(a.g, b.g) IS NOT NULL" if max_distance is None else "ST_DWithin(a.g, b.g, $1)"]
    conditions += ["NOT ST_Equals(a.g, b.g)"] * exclusive
    found = [[np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)]]
    rest, count = np.arange(len(queries)), 2
    with as_table(objects) as b:
        while len(rest):
            with as_table(queries[rest]) as a:
                search = f"SELECT b.n, ST_Distance(a.g, b.g) AS d FROM {b} b WHERE {' AND '.join(conditions)} ORDER BY d LIMIT {count}"
                own, other, distances = columns(f"SELECT a.n, near.n, near.d FROM {a} a, LATERAL ({search}) near", [max_distance])
            least = np.full(len(rest), np.inf)
            np.minimum.at(least, own, distances)
            is_nearest = distances == least[own]
            may_have_more = np.bincount(own[is_nearest], minlength=len(rest)) == count
            is_final = is_nearest & ~may_have_more[own]
            found.append([rest[own[is_final]], other[is_final], distances[is_final]])
            rest, count = rest[may_have_more], count * MORE_NEIGHBOURS
    pairs = [np.concatenate(parts) for parts in zip(*found, strict=True)]
    order = np.argsort(pairs[0] * len(objects) + pairs[1])
    return [own[order] for own in pairs]
