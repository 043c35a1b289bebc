#!/usr/bin/env python3
"""Time DELETE and UPDATE on a Delta table of clustered pickups, beside DuckDB on a database file.

It makes up the data, and fails if a goal is missed or the engines count other rows.
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import duckdb_extensions
from shell import Shell, goal, pickups

SMALL_ZONE = "POLYGON((-73.995 40.722,-73.984 40.719,-73.978 40.728,-73.989 40.732,-73.995 40.722))"
IN_ZONE = "ST_Contains(z.geom, pickups.geom)"

STATEMENTS = {
    "rewrite": "CREATE TABLE other {stored} AS SELECT * FROM pickups",
    "delete": f"DELETE FROM pickups WHERE ST_Contains(ST_GeomFromText('{SMALL_ZONE}'), geom)",
    "join": "CREATE TABLE other {stored} AS SELECT id, picked_up, cents, z.name AS zone, pickups.geom "
            f"FROM pickups LEFT JOIN zones z ON {IN_ZONE}",
    "update": f"UPDATE pickups SET zone = z.name FROM zones z WHERE {IN_ZONE}",
}

# 256 cells with wavy sides, of which no two overlap.
ZONES = """
    SELECT 'zone ' || (i * 16 + j) AS name, ST_MakePolygon(ST_MakeLine(ST_Point(
        -74.2 + (i + 0.5 + side * cos(angle)) * 0.5 / 16, 40.52 + (j + 0.5 + side * sin(angle)) * 0.4 / 16, 4326) ORDER BY k)) AS geom
    FROM (SELECT *, (0.49 + 0.005 * sin(40 * angle)) / greatest(abs(cos(angle)), abs(sin(angle))) AS side
          FROM (SELECT *, k % 400 * pi() / 200 AS angle FROM range(16) a(i), range(16) b(j), range(401) c(k)))
    GROUP BY i, j"""


def make_data(shell: Shell, rows: int) -> None:
    points = f"SELECT id, picked_up, cents, NULL::TEXT AS zone, ST_Point(lon, lat, 4326) AS geom FROM ({pickups(0, rows)})"
    shell.run(
        f"COPY ({ZONES}) TO 'zones.parquet'",
        f"CREATE TABLE pickups STORED AS DELTA LOCATION 'made' AS {points}",
        "OPTIMIZE pickups CLUSTER BY (geom)",
        "COPY pickups TO 'pickups.parquet'",
    )
    with connect(shell.folder / "made.duckdb") as peer:
        for table, columns in ("pickups", "id, picked_up, cents, zone"), ("zones", "name"):
            peer.execute(f"CREATE TABLE {table} AS SELECT {columns}, geom::GEOMETRY AS geom FROM read_parquet(?)",
                         [str(shell.folder / f"{table}.parquet")])


def connect(file: Path) -> duckdb.DuckDBPyConnection:
    peer = duckdb.connect(str(file))
    peer.load_extension("spatial")
    return peer


def time_ours(shell: Shell, statement: str) -> tuple[float, int]:
    for name in "table", "other":
        shutil.rmtree(shell.folder / name, ignore_errors=True)
    shutil.copytree(shell.folder / "made", shell.folder / "table", copy_function=lambda old, new: Path(new).hardlink_to(old))
    output = shell.run(
        "CREATE EXTERNAL TABLE pickups STORED AS DELTA LOCATION 'table'",
        "CREATE TABLE zones AS SELECT name, geom FROM 'zones.parquet'",
        statement.format(stored="STORED AS DELTA LOCATION 'other'"),
        flags=(),
    )
    return float(re.findall(r"Elapsed ([\d.]+) seconds", output)[-1]), int(re.findall(r"^\d+$", output, re.MULTILINE)[-1])


def time_duckdb(folder: Path, statement: str) -> tuple[float, int]:
    with connect(Path(shutil.copy(folder / "made.duckdb", folder / "table.duckdb"))) as peer:
        started = time.perf_counter()
        [(count,)] = peer.execute(statement.format(stored="")).fetchall()
        return time.perf_counter() - started, count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a release build of datafusion-spatial-cli")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=3, help="of ours, of which the best counts; DuckDB has one")
    args = parser.parse_args()
    duckdb_extensions.import_extension("spatial")
    seconds, goals = {}, []
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(args.cli, Path(folder))
        make_data(shell, args.rows)
        for name, statement in STATEMENTS.items():
            seconds[name], count = min(time_ours(shell, statement) for _ in range(args.runs))
            peer, expected = time_duckdb(shell.folder, statement)
            goals.append(goal(f"{name}: {count} rows in {seconds[name]:.2f} s; DuckDB {expected} in {peer:.2f} s", count == expected))
    for name, baseline, most in ("delete", "rewrite", 0.1), ("update", "join", 1.5):
        ratio = seconds[name] / seconds[baseline]
        goals.append(goal(f"{name} takes {ratio:.2f} of the time of {baseline}", ratio <= most))
    sys.exit(not all(goals))


if __name__ == "__main__":
    main()
