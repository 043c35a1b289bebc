"""Time the cases of functions.toml on small and on large shapes.

Each engine runs on one thread with its tables in memory, and is timed by the processor time of
its process, less that of the same query on no rows. So a figure is the cost of the function, and
not of planning, of reading or of sharing out work.
"""

import argparse
import csv
import json
import math
import os
import pty
import re
import subprocess
import tempfile
import time
import tomllib
import tty
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely


@dataclass
class Size:
    rows: int
    vertices: int
    radius: float  # in degrees


SIZES = {"small": Size(100_000, 16, 0.0005), "large": Size(1000, 2000, 0.1)}
TEAM = 10  # rows in a group of an aggregate
# A case begins with a hundredth of the rows, and gets ten times as many until it takes long enough.
PARTS = [100, 10, 1]
LONG_ENOUGH = 0.02
SHORTEST = 0.002  # seconds: below this, a difference of two times is noise
SIZELESS = {"id", "team", "x", "y", "point", "point2", "point_zm"}
DIGESTS = {
    "numbers": "count(v), sum(v)",
    "booleans": "count(v), count(CASE WHEN v THEN 1 END)",
    "shapes": "count(v), sum(ST_XMax(v) - ST_XMin(v)), sum(ST_Area(v))",
    "others": "count(v)",
}
TOLERANCE = 0.05  # Buffers, hulls and simplified shapes are not the same in any two engines.


def make_table(size: Size, random: np.random.Generator) -> pa.Table:
    """In each row, shapes of about `size.vertices` vertices around one place."""
    rows, radius = size.rows, size.radius
    teams = random.uniform([-75, 40], [-73, 41.5], (rows // TEAM, 1, 2))
    centre = teams.repeat(TEAM, axis=0) + random.normal(0, radius / 6, (rows, 1, 2))

    def outline(vertices: int, scale: float = 1, shift: float = 0) -> np.ndarray:
        """A ring around the centre, with bays of every size as a coast has."""
        angle = (np.arange(vertices) + 0.9 * random.random((rows, vertices))) * (2 * np.pi / vertices)
        reach = np.ones((rows, vertices))
        for octave in range(1, int(math.log2(vertices))):
            reach += 0.2 * 0.55**octave * np.sin(angle * (2**octave + 1) + random.uniform(0, 7, (rows, 1)))
        unit = np.stack([np.cos(angle), np.sin(angle)], -1)
        return centre + radius * (scale * reach[..., None] * unit + shift)

    ring = outline(size.vertices)
    polygon = shapely.polygons(ring)
    crossed = ring.copy()
    crossed[:, [0, size.vertices // 8]] = ring[:, [size.vertices // 8, 0]]
    # An arc that enters the polygon and leaves it, and has a measure from 0 to 1.
    path = outline(2 * size.vertices, 1.2, 0.5)[:, size.vertices // 2 : size.vertices // 2 + size.vertices]
    along = np.broadcast_to(np.linspace(0, 1, size.vertices)[:, None], (rows, size.vertices, 1))
    islands = [shapely.polygons(outline(size.vertices // 4, 0.5, shift)) for shift in range(4)]
    quarter = size.vertices // 4
    pieces = [shapely.linestrings(path[:, start : start + quarter + 1]) for start in range(0, size.vertices, quarter)]
    near, far = (centre[:, 0] + random.normal(0, spread * radius, (rows, 2)) for spread in (0.5, 2))
    shapes = {
        "point": shapely.points(near),
        "point2": shapely.points(far),
        "cloud": shapely.multipoints(centre + random.normal(0, radius, (rows, size.vertices, 2))),
        "line": shapely.linestrings(path),
        "pieces": shapely.multilinestrings(np.stack(pieces, 1)),
        "ring": shapely.boundary(polygon),
        "polygon": polygon,
        "holed": shapely.polygons(ring, shapely.linearrings(outline(quarter, 0.3))[:, None]),
        "crossed": shapely.polygons(crossed),
        "multipolygon": shapely.multipolygons(np.stack(islands, 1)),
        "inside": shapely.polygons(outline(size.vertices, 0.5)),
        "overlapping": shapely.polygons(outline(size.vertices, 1, 0.4)),
        "apart": shapely.polygons(outline(size.vertices, 1, 2)),
    }
    # shapely builds no M, so these two are written out as ISO WKB.
    line_header = b"\1" + np.array([3002, size.vertices], "<u4").tobytes()
    point_header = b"\1" + np.array([3001], "<u4").tobytes()
    spatial = {name: shapely.to_wkb(values) for name, values in shapes.items()} | {
        "line_zm": [line_header + row.tobytes() for row in np.concatenate([path, 9 * along, along], -1)],
        "point_zm": [point_header + row.tobytes() for row in np.concatenate([near, far], -1)],
    }
    plain = {
        "id": np.arange(rows),
        "team": np.arange(rows) // TEAM,
        "x": near[:, 0],
        "y": near[:, 1],
        "wkb": spatial["polygon"],
        "hex": shapely.to_wkb(polygon, hex=True),
        "wkt": shapely.to_wkt(polygon, rounding_precision=7),
        "geojson": shapely.to_geojson(polygon),
    }
    described = {name: {"encoding": "WKB", "geometry_types": []} for name in spatial}
    geo = {"version": "1.1.0", "primary_column": "polygon", "columns": described}
    return pa.table(plain | spatial, metadata={"geo": json.dumps(geo)})


class Refused(Exception):
    """An engine gave no answer."""


class Engine(Protocol):
    def load(self, name: str, file: Path) -> None: ...

    def answer(self, sql: str) -> list: ...

    def clock(self) -> float: ...


class Ours:
    """The shell at its prompt, since it reads piped SQL to the end before it runs any."""

    def __init__(self, cli: str, home: Path) -> None:
        keys, terminal = pty.openpty()
        tty.setraw(terminal)
        settings = {"HOME": str(home), "TERM": "dumb", "DATAFUSION_EXECUTION_TARGET_PARTITIONS": "1"}
        self.shell = subprocess.Popen(
            [cli, "-q", "--format", "csv"], env=os.environ | settings, text=True,
            stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )
        os.close(terminal)
        self.keys = os.fdopen(keys, "w")

    def load(self, name: str, file: Path) -> None:
        self.answer(f"CREATE OR REPLACE TABLE {name} AS SELECT * FROM '{file}'")

    def answer(self, sql: str) -> list:
        print(f"{sql};\nSELECT 'the end' AS next;", file=self.keys, flush=True)
        lines: list[str] = []
        for line in self.shell.stdout or []:
            if line == "the end\n":
                # The last line so far is the heading of that result.
                if len(lines) not in (1, 3):
                    raise Refused(lines[0].strip())
                return next(csv.reader(lines[1:2]), [])
            lines.append(line)
        raise SystemExit(f"the shell ended: {''.join(lines)}")

    def clock(self) -> float:
        # This is what clock_getcpuclockid gives on Linux. Python does not have that function.
        return time.clock_gettime(~self.shell.pid << 3 | 2)


class DuckDB:
    clock = staticmethod(time.process_time)

    def __init__(self) -> None:
        import duckdb

        self.db, self.errors = duckdb.connect(), duckdb.Error
        self.db.sql("LOAD spatial; SET threads = 1; SET enable_progress_bar = false; SET geometry_always_xy = false")

    def load(self, name: str, file: Path) -> None:
        self.db.sql(f"CREATE OR REPLACE TABLE {name} AS FROM '{file}'")

    def answer(self, sql: str) -> list:
        try:
            return list(self.db.sql(sql).fetchall()[0])
        except self.errors as why:
            raise Refused(str(why)) from why


class SedonaDB:
    clock = staticmethod(time.process_time)

    def __init__(self) -> None:
        import sedonadb

        self.db = sedonadb.connect()
        self.db.sql("SET datafusion.execution.target_partitions = 1").execute()

    def load(self, name: str, file: Path) -> None:
        self.db.read_parquet(str(file)).to_memtable().to_view(name, overwrite=True)

    def answer(self, sql: str) -> list:
        try:
            return [column[0].as_py() for column in self.db.sql(sql).to_arrow_table().columns]
        except Exception as why:  # Its errors have no class in common.
            raise Refused(str(why)) from why


def seconds_a_row(engine: Engine, values: str, size: Size, runs: int) -> float:
    def once(rows: int) -> float:
        start = engine.clock()
        engine.answer(f"SELECT count(v) FROM ({values.format(rows=rows)}) q")
        return engine.clock() - start

    idle = min(once(0) for _ in range(runs))
    for part in PARTS:
        if (seconds := once(size.rows // part)) >= LONG_ENOUGH:
            break
    # One run of a slow case is steady enough.
    again = [once(size.rows // part) for _ in range(runs - 1 if seconds < 10 * LONG_ENOUGH else 0)]
    return max(min([seconds, *again]) - idle, SHORTEST) / (size.rows // part)


def is_close(a: list, b: list) -> bool:
    return all(math.isclose(float(x or 0), float(y or 0), rel_tol=TOLERANCE, abs_tol=1e-12) for x, y in zip(a, b))


def compare(name: str, result: str, case: dict, size: Size, engines: dict[str, Engine], runs: int) -> float | None:
    """Prints a line of the table, and gives the speed-up over the faster peer that agrees."""
    seconds, answers, notes = {}, {}, []
    grouping = " GROUP BY team" if name.split(".")[0].endswith("_Agg") else ""
    for label, engine in engines.items():
        if not (call := case.get(label, case["sql"])):
            continue
        values = f"SELECT {call.format(size=size.radius / 10)} AS v FROM first_{{rows}}{grouping}"
        try:
            sample = values.format(rows=size.rows // PARTS[0])
            answers[label] = engine.answer(f"SELECT {DIGESTS[result]} FROM ({sample}) q")
            seconds[label] = seconds_a_row(engine, values, size, runs)
        except Refused as why:
            if label == "ours":
                notes.append(f"FAILED: {why}")
    speed_up = None
    if (ours := seconds.get("ours")) is not None:
        peers = [label for label in seconds if label != "ours"]
        agreeing = [peer for peer in peers if is_close(answers["ours"], answers[peer])]
        if agreeing:
            speed_up = min(seconds[peer] for peer in agreeing) / ours
            notes.append(f"{speed_up:.2f}x")
        notes += [f"{peer} gives {answers[peer]}, not {answers['ours']}" for peer in peers if peer not in agreeing]
    cells = [f"{seconds[label] * 1e6:.3f} µs" if label in seconds else "-" for label in engines]
    print(f"{name:42}" + "".join(f"{cell:>16}" for cell in cells) + "  " + "; ".join(notes), flush=True)
    return speed_up


def speed_ups(file: Path, args: argparse.Namespace) -> Iterator[float | None]:
    """One for each case, or None if it failed or no peer gave its answer."""
    cases = [
        (f"{name}.{size}", size, result, case if isinstance(case, dict) else {"sql": case})
        for size in SIZES
        for result, entries in tomllib.loads(file.read_text()).items()
        for name, case in entries.items()
        if re.search(args.only, f"{name}.{size}")
    ]
    if not cases:
        return
    with tempfile.TemporaryDirectory() as folder:
        engines: dict[str, Engine] = {"ours": Ours(args.cli, Path(folder))} if args.cli else {}
        for peer in args.peers:
            engines[peer] = DuckDB() if peer == "duckdb" else SedonaDB()
        print(f"{'function, time a row':42}" + "".join(f"{label:>16}" for label in engines) + "  speed-up")
        for label, size in SIZES.items():
            chosen = [case for case in cases if case[1] == label]
            if not chosen:
                continue
            table = make_table(size, np.random.default_rng(1))
            for rows in [0, *(size.rows // part for part in PARTS)]:
                path = Path(folder, f"{label}_{rows}.parquet")
                pq.write_table(table[:rows], path, compression="none", use_dictionary=False)
                for engine in engines.values():
                    engine.load(f"first_{rows}", path)
            for name, _, result, case in chosen:
                columns = set(re.findall(r"\w+", case["sql"])) & set(table.column_names)
                if label == "small" or columns - SIZELESS:
                    yield compare(name, result, case, size, engines, args.runs)
