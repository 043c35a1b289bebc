#!/usr/bin/env python3
"""Time a join from two GeoDataFrames to a GeoDataFrame, beside GeoPandas, SedonaDB, DuckDB and PyCanopy.

It needs the wheel of this project, and the folder that make_data.py fills.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import datafusion_spatial as ds
import duckdb
import duckdb_extensions
import geopandas
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pycanopy
import sedonadb
from geopandas import GeoDataFrame
from shell import goal

JOIN = "SELECT p.*, z.id, z.borough FROM points p JOIN zones z ON ST_Within(p.geometry, z.geometry)"
Join = Callable[[GeoDataFrame, GeoDataFrame], GeoDataFrame]


def by_our_sql(db: ds.Connection, points: GeoDataFrame, zones: GeoDataFrame) -> GeoDataFrame:
    db.register("points", points)
    db.register("zones", zones)
    return db.sql(JOIN).to_geopandas()


def by_sedonadb(db: sedonadb.context.SedonaContext, points: GeoDataFrame, zones: GeoDataFrame) -> GeoDataFrame:
    db.create_data_frame(points).to_view("points", overwrite=True)
    db.create_data_frame(zones).to_view("zones", overwrite=True)
    return db.sql(JOIN).to_pandas()


def by_duckdb(db: duckdb.DuckDBPyConnection, points: GeoDataFrame, zones: GeoDataFrame) -> GeoDataFrame:
    # Its join fails on a table of Arrow, into which it cannot push a box.
    for name, frame in ("points", points), ("zones", zones):
        db.register("given", pa.table(frame.to_arrow()))
        db.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")
    return GeoDataFrame.from_arrow(db.sql(JOIN).to_arrow_table())


def by_pycanopy(points: GeoDataFrame, zones: GeoDataFrame) -> GeoDataFrame:
    """It takes no GeoDataFrame, so it gets coordinates and gives positions, by which the frame is put together."""
    areas = pl.DataFrame({"zone": range(len(zones)), "wkb": zones.geometry.to_wkb().tolist()})
    places = pl.DataFrame({"x": points.geometry.x.to_numpy(), "y": points.geometry.y.to_numpy()}).with_row_index("point")
    pairs = pycanopy.SpatialFrame.from_wkb_polygons(areas, "wkb").lazy().within_join(places, "x", "y").select("point", "zone").collect()
    partners = zones.take(pairs["zone"].to_numpy())
    return points.take(pairs["point"].to_numpy()).assign(id=partners["id"].array, borough=partners["borough"].array)


def best(join: Join, points: GeoDataFrame, zones: GeoDataFrame, runs: int) -> tuple[float, tuple[int, int]]:
    """The time, and a digest of the answer. Each run has new arrays, since GeoPandas keeps its index on them."""
    seconds = []
    for _ in range(runs):
        frames = [own.set_geometry(own.geometry.to_numpy(), crs=own.crs) for own in (points, zones)]
        started = time.perf_counter()
        joined = join(*frames)
        seconds.append(time.perf_counter() - started)
        digest = len(joined), int(joined["id"].sum())
        del joined
    return min(seconds), digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    duckdb_extensions.import_extension("spatial")
    duck = duckdb.connect()
    duck.load_extension("spatial")
    joins: dict[str, Join] = {
        "ds.sjoin": partial(ds.sjoin, predicate="within"),
        "our SQL": partial(by_our_sql, ds.connect()),
        "GeoPandas": partial(geopandas.sjoin, predicate="within"),
        "SedonaDB": partial(by_sedonadb, sedonadb.connect()),
        "DuckDB": partial(by_duckdb, duck),
        "PyCanopy": by_pycanopy,
    }
    zones = geopandas.read_parquet(args.data / "zones.parquet").rename_geometry("geometry")[["id", "borough", "geometry"]]
    goals = []
    for count, runs, wanted in (1_000, 25, {"GeoPandas": 1}), (2_000_000, 3, {"GeoPandas": 5, "SedonaDB": 2, "DuckDB": 2}):
        trips = next(pq.ParquetFile(args.data / "pickups.parquet").iter_batches(count, columns=["lon", "lat", "fare"])).to_pandas()
        points = GeoDataFrame(trips[["fare"]], geometry=geopandas.points_from_xy(trips["lon"], trips["lat"]), crs=zones.crs)
        results = {name: best(join, points, zones, runs) for name, join in joins.items()}
        own, answer = results["ds.sjoin"]
        for name, (seconds, digest) in results.items():
            line = f"{len(points)} points, {name}: {seconds:.4f} s; {seconds / own:.1f}x" + f"; {digest} is not {answer}" * (digest != answer)
            goals.append(goal(line, digest == answer and seconds >= wanted.get(name, 0) * own))
    sys.exit(not all(goals))


if __name__ == "__main__":
    main()
