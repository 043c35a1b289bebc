#!/usr/bin/env python3
"""Time COPY to each GIS format beside DuckDB, which writes through GDAL, and beside tippecanoe if it is installed.

It makes up the data. Each time covers reading a Parquet file and writing the new one.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import duckdb_extensions
import pyogrio
from shell import Shell, goal, pickups

DRIVERS = {"gpkg": "GPKG", "fgb": "FlatGeobuf", "shp": "ESRI Shapefile"}
SHAPES = {"points": "ST_Point(lon, lat, 4326)", "polygons": "ST_Buffer(ST_Point(lon, lat, 4326), 0.0001, 2)"}
MAX_ZOOM = 14


def ours(shell: Shell, target: str, options: str = "") -> float:
    """As the peers, it runs in a process that has written before."""
    copy = "COPY (FROM 'rows.parquet' {}) TO 'out/{}' " + options
    output = shell.run(copy.format("LIMIT 1000", f"first_{target}"), copy.format("", target), flags=())
    return float(re.findall(r"Elapsed ([\d.]+) seconds", output)[-1])


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def of_duckdb(folder: Path, extension: str) -> float:
    with duckdb.connect() as peer:
        peer.load_extension("spatial")
        options = f"FORMAT gdal, DRIVER '{DRIVERS[extension]}', SRS 'EPSG:4326'"
        return timed(lambda: peer.execute(f"COPY (FROM '{folder}/rows.parquet') TO '{folder}/out/a.{extension}' ({options})"))


def of_gdal(folder: Path) -> float:
    meta, rows = pyogrio.read_arrow(folder / "rows.fgb")
    return timed(lambda: pyogrio.write_arrow(
        rows, folder / "out/a.pmtiles", driver="PMTiles", geometry_name="wkb_geometry", geometry_type=meta["geometry_type"],
        crs=meta["crs"], dataset_options={"MINZOOM": "0", "MAXZOOM": str(MAX_ZOOM)},
    ))


def of_tippecanoe(folder: Path) -> float:
    command = ["tippecanoe", "-q", f"-z{MAX_ZOOM}", "--drop-densest-as-needed", "-o", "out/a.pmtiles", "rows.fgb"]
    return timed(lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True))


def best(folder: Path, runs: int, write: Callable[[], float]) -> float:
    seconds = []
    for _ in range(runs):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        seconds.append(write())
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a release build of datafusion-spatial-cli")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--tiled-rows", type=int, default=100_000, help="the most rows in a pyramid, since GDAL takes minutes")
    args = parser.parse_args()
    duckdb_extensions.import_extension("spatial")
    goals = []
    for rows in args.rows:
        for kind, shape in SHAPES.items():
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                shell, least = Shell(args.cli, folder), partial(best, folder, 7 if rows < 100_000 else 2)
                query = f"SELECT id, picked_up::DATE AS day, cents / 100.0::DOUBLE AS fare, 'cab ' || id % 997 AS cab, {shape} AS geom"
                make = f"COPY ({query} FROM ({pickups(0, rows)}) WHERE id < {{}}) TO 'rows.parquet' OPTIONS (geoparquet_version '2.0')"
                shell.run(make.format(rows))
                for extension in DRIVERS:
                    own, peer = least(partial(ours, shell, f"a.{extension}")), least(partial(of_duckdb, folder, extension))
                    goals.append(goal(f"{rows} {kind} to .{extension}: {own:.3f} s; DuckDB {peer:.3f} s; {peer / own:.1f}x", peer >= 2 * own))
                tiled = min(rows, args.tiled_rows)
                shell.run(make.format(tiled), "COPY (FROM 'rows.parquet') TO 'rows.fgb'")
                own = least(partial(ours, shell, "a.pmtiles", f"OPTIONS (max_zoom {MAX_ZOOM})"))
                peer = best(folder, 1, partial(of_gdal, folder))
                other = f"; tippecanoe {best(folder, 1, partial(of_tippecanoe, folder)):.3f} s" if shutil.which("tippecanoe") else ""
                goals.append(goal(f"{tiled} {kind} to .pmtiles: {own:.3f} s; GDAL {peer:.3f} s; {peer / own:.1f}x{other}", peer >= 2 * own))
    sys.exit(not all(goals))


if __name__ == "__main__":
    main()
