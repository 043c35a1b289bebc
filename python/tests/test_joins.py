"""Seeded frames must give what GeoPandas gives."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas.testing import assert_geodataframe_equal

import datafusion_spatial as ds

PREDICATES = ["intersects", "within", "contains", "contains_properly", "covers", "covered_by", "overlaps", "crosses", "touches", "dwithin", None]
ODD = [None, shapely.Point(), shapely.Polygon()]


def shape(rng, only_points):
    """Whole numbers on a small grid, so that shapes often touch and distances tie."""
    x, y = rng.integers(0, 7, 2)
    w, h = rng.integers(1, 4, 2)
    kinds = [
        shapely.Point(x, y), shapely.Point(x, y, 5), shapely.box(x, y, x + w, y + h), shapely.LineString([(x, y), (x + w, y), (x + w, y + h)]),
        shapely.MultiPoint([(x, y), (y, x + w)]), ODD[rng.integers(3)],
    ]
    return kinds[rng.integers(2 if only_points else len(kinds))]


def frame(rng, label):
    count = rng.choice([0, 1, 25, 25, 40])
    only_points, numbers = rng.random() < 0.3, rng.integers(0, 9, count)
    index = [
        pd.RangeIndex(count), pd.Index(numbers), pd.Index([f"k{n}" for n in numbers], name="key", dtype=str),
        pd.MultiIndex.from_arrays([numbers, numbers / 2], names=[None, label + "_level"]), pd.to_datetime(numbers, unit="D"),
    ][rng.integers(5)]
    columns = {
        label: np.arange(count), "n": numbers % 2, "name": pd.array([f"{label}{n}" for n in numbers], str), "flag": numbers > 3,
        label + "_kind": pd.Categorical(numbers), label + "_time": pd.to_datetime(numbers, unit="s", utc=True),
        label + "_thing": np.array([{"n": n} for n in numbers], object),
    }
    name = rng.choice(["geometry", "geom"]).item()
    columns[name] = geopandas.array.from_shapely([shape(rng, only_points) for _ in range(count)], crs=2263)
    return geopandas.GeoDataFrame(columns, geometry=name).set_axis(index)


def assert_same(found, expected, how):
    """GeoPandas gives the partners of one row in the order of its tree."""
    keys = ["b", "a"] if how == "right" else ["a", "b"]
    assert_geodataframe_equal(found, expected.iloc[np.lexsort([expected[key] for key in keys[::-1]])])


@pytest.mark.parametrize("how", ["inner", "left", "right"])
@pytest.mark.parametrize("predicate", PREDICATES)
@pytest.mark.parametrize("always_by_sql", [False, True])
def test_sjoin(how, predicate, always_by_sql, monkeypatch):
    if always_by_sql:
        monkeypatch.setattr("datafusion_spatial.pairs.FEW_PAIRS", -1)
    for seed in range(6):
        rng = np.random.default_rng([seed, PREDICATES.index(predicate), len(how)])
        left, right = frame(rng, "a"), frame(rng, "b")
        options = {"how": how, "predicate": predicate, "on_attribute": [None, None, "n"][seed % 3], "lsuffix": ["left", "l"][seed % 2]}
        if predicate == "dwithin":
            options["distance"] = rng.integers(0, 3, len(left)) if seed % 2 else 1
        assert_same(ds.sjoin(left, right, **options), geopandas.sjoin(left, right, **options), how)


@pytest.mark.parametrize("how", ["inner", "left", "right"])
@pytest.mark.parametrize("exclusive", [False, True])
def test_sjoin_nearest(how, exclusive):
    for seed in range(10):
        rng = np.random.default_rng([seed, exclusive, len(how)])
        left, right = frame(rng, "a"), frame(rng, "b")
        options = {"how": how, "exclusive": exclusive, "max_distance": [None, 1][seed % 2], "distance_col": [None, "d", "d"][seed % 3]}
        assert_same(ds.sjoin_nearest(left, right, **options), geopandas.sjoin_nearest(left, right, **options), how)


def test_what_geopandas_refuses_or_warns_of():
    points = geopandas.GeoDataFrame(geometry=[shapely.Point(1, 2)], crs=2263)
    for other, options in [
        (points, {"how": "outer"}), (points, {"predicate": "near"}), (points, {"distance": 1}), (points, {"on_attribute": "missing"}),
        (points.assign(index_right=1), {}), (points.geometry, {}),
    ]:
        with pytest.raises(ValueError):
            ds.sjoin(points, other, **options)
    with pytest.warns(UserWarning, match="CRS mismatch"):
        ds.sjoin(points, points.to_crs(4326))
