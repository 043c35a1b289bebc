#!/usr/bin/env python3
"""Time this project's shell, SedonaDB and DuckDB on the same work, and compare their answers.

Every run of a query is a fresh process. Its time covers opening the tables and the query, not
starting the process. The engines take turns and each keeps its best time. function_table.py times
the single functions.
"""

import argparse
import csv
import io
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PEERS = ["sedonadb", "duckdb"]
SETS = ["queries.toml", "workday.toml", "functions.toml"]
SHORTEST = 0.01  # seconds: below this, a difference of process times is noise


@dataclass
class Run:
    seconds: float
    megabytes: float
    rows: list[list[str]]


class Failed(Exception):
    """An engine gave no answer."""


def statements(script: str) -> list[str]:
    return script.split(";\n")


def tables_of(sql: str, data: Path) -> dict[str, Path]:
    return {file.stem: file for file in data.glob("*.parquet") if re.search(rf"\b{file.stem}\b", sql)}


def bare_scan(sql: str, data: Path) -> str:
    """Statements that only read, in full, the Parquet columns that a query names."""
    import pyarrow.parquet as pq

    words, scans = set(re.findall(r"\w+", sql)), []
    for name, file in tables_of(sql, data).items():
        # Statistics would answer a count without reading.
        if reads := [f"last_value({column}) IS NULL" for column in pq.read_schema(file).names if column in words]:
            scans.append(f"SELECT {', '.join(reads)} FROM {name}")
    return ";\n".join(scans)


def answer_as_peer(engine: str, script: str, data: Path) -> None:
    """Body of a peer's process: print its time and the rows of the last statement as JSON."""
    if engine == "duckdb":
        import duckdb

        *before, sql = statements(script.replace(", 4326)", ")"))
        db = duckdb.connect()
        db.sql("LOAD spatial; SET enable_progress_bar = false")
        start = time.perf_counter()
        for name, file in tables_of(script, data).items():
            db.read_parquet(str(file)).create_view(name)
        for statement in before:
            db.execute(statement)
        rows = db.sql(sql).fetchall()
    else:
        import pyarrow  # noqa: F401  (imported before the clock starts)
        import pyogrio  # noqa: F401
        import sedonadb

        *before, sql = statements(script)
        db = sedonadb.connect()
        db.sql("SELECT ST_X(ST_Point(0, 0))").to_arrow_table()
        start = time.perf_counter()
        for name, file in tables_of(script, data).items():
            db.read_parquet(str(file)).to_view(name)
        for statement in before:
            db.sql(statement).execute()
        rows = list(zip(*(column.to_pylist() for column in db.sql(sql).to_arrow_table().columns)))
    print(json.dumps([time.perf_counter() - start, [[str(value) for value in row] for row in rows]]))


def spawn(command: list[str], limit: float) -> tuple[float, float, str]:
    """Wall seconds, peak megabytes and standard output of a command."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=err)
        timer = threading.Timer(limit, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        timer.cancel()
        out.seek(0)
        err.seek(0)
        if status:
            lines = err.read().strip().splitlines() or [f"wait status {status}"]
            raise Failed(f"over {limit:.0f} s" if wall >= limit else lines[-1][:160])
        return wall, usage.ru_maxrss / 1024, out.read()


def run_peer(engine: str, sql: str, args: argparse.Namespace) -> Run:
    command = [sys.executable, __file__, "--data", str(args.data), "--as-peer", engine, sql]
    _, megabytes, out = spawn(command, args.limit)
    seconds, rows = json.loads(out)
    return Run(seconds, megabytes, rows)


def run_cli(sql: str, args: argparse.Namespace) -> Run:
    cli = [args.cli, "-q", "--format", "csv", "--maxrows", "inf", "-c"]
    start_up = min(spawn([*cli, "SELECT 1"], args.limit)[0] for _ in range(3))
    opens = [
        f"CREATE EXTERNAL TABLE {name} STORED AS PARQUET LOCATION '{file}'"
        for name, file in tables_of(sql, args.data).items()
    ]
    *before, last = statements(sql)
    wall, megabytes, out = spawn([*cli, *opens, *before, "SELECT 'cut' AS cut", last], args.limit)
    rows = [row for row in csv.reader(io.StringIO(out.rpartition("cut\ncut\n")[2])) if row][1:]
    return Run(max(wall - start_up, SHORTEST), megabytes, rows)


def agree(a: Run, b: Run, tolerance: float | None) -> bool:
    """Without a stated tolerance, whole numbers must be equal and others within 1e-7."""

    def close(x: str, y: str) -> bool:
        if tolerance is None and x.isdigit() and y.isdigit():
            return x == y
        try:
            return math.isclose(float(x), float(y), rel_tol=tolerance or 1e-7)
        except ValueError:
            return x == y

    return len(a.rows) == len(b.rows) and all(
        len(r) == len(s) and all(map(close, r, s)) for r, s in zip(a.rows, b.rows)
    )


def measure(query: dict, engines: list[str], args: argparse.Namespace) -> tuple[dict[str, Run], list[str]]:
    best: dict[str, Run] = {}
    failures: dict[str, str] = {}
    for _ in range(args.runs):
        for engine in engines:
            sql = query.get(engine, query["sql"])
            if not sql or engine in failures:
                continue
            try:
                with tempfile.TemporaryDirectory() as out:
                    sql = sql.replace("{data}", str(args.data)).replace("{out}", out)
                    run = run_peer(engine, sql, args) if engine in PEERS else run_cli(sql, args)
            except Failed as why:
                best.pop(engine, None)
                failures[engine] = f"{engine}: {why}"
                continue
            if engine == "ours" and engine in best and not agree(run, best[engine], query.get("tolerance")):
                failures[engine] = "ours: two runs gave different answers"
                del best[engine]
            elif engine not in best or run.seconds < best[engine].seconds:
                best[engine] = run
    return best, list(failures.values())


def speed_ups(file: Path, args: argparse.Namespace) -> Iterator[float | None]:
    """Prints a table. Gives each query's speed-up, or None if it was wrong, failed or is unchecked."""
    engines = ["scan"] * args.scan + ["ours"] * bool(args.cli) + args.peers
    queries = {
        f"{suite}.{name}": query
        for suite, entries in tomllib.loads(file.read_text()).items()
        for name, query in entries.items()
        if re.search(args.only, f"{suite}.{name}")
    }
    if queries:
        print(f"{'query':32}" + "".join(f"{engine:>20}" for engine in engines) + "  speed-up over the faster peer")
    for name, query in queries.items():
        scan = bare_scan(query["sql"], args.data) if args.scan else ""
        best, notes = measure(query | {"scan": scan}, engines, args)
        cells = [f"{best[e].seconds:.3f} s {best[e].megabytes:5.0f} MB" if e in best else "-" for e in engines]
        peers = [best[peer] for peer in args.peers if peer in best]
        tolerance, ours, speed_up = query.get("tolerance"), best.get("ours"), None
        if len(peers) == 2 and not agree(peers[0], peers[1], tolerance):
            notes.append(f"the peers disagree: {peers[0].rows[:1]} {peers[1].rows[:1]}")
        if ours and not peers:
            notes.append("no peer to compare with")
        elif ours and not any(agree(ours, peer, tolerance) for peer in peers):
            notes.append(f"WRONG: {ours.rows[:1]}, expected {peers[0].rows[:1]}")
        elif ours and ours.megabytes > args.max_mb:
            notes.append(f"over {args.max_mb:.0f} MB")
        elif ours:
            speed_up = min(peer.seconds for peer in peers) / ours.seconds
            notes.insert(0, f"{speed_up:.2f}x")
        print(f"{name:32}" + "".join(f"{cell:>20}" for cell in cells) + "  " + "; ".join(notes), flush=True)
        if speed_up is None or not query.get("floor"):
            yield speed_up


def meets_targets(file: Path, outcomes: list[float | None], args: argparse.Namespace) -> bool:
    found = [outcome for outcome in outcomes if outcome is not None]
    mean, lowest = statistics.geometric_mean(found) if found else 0, min(found, default=0)
    wrong = len(outcomes) - len(found)
    print(f"{file.stem}: geometric mean {mean:.2f}x, lowest {lowest:.2f}x, {wrong} of {len(outcomes)} wrong, failed or unchecked\n")
    return wrong == 0 and mean >= args.min_mean and lowest >= args.min_each


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that make_data.py wrote")
    parser.add_argument("--cli", help="this project's CLI, a release build; without it only the peers run")
    parser.add_argument("--only", default="", help="a regular expression over the names in the first column")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=float, default=180, help="seconds allowed for one run")
    parser.add_argument("--min-mean", type=float, default=0, help="fail below this geometric mean speed-up")
    parser.add_argument("--min-each", type=float, default=0, help="fail if any one speed-up is below this")
    parser.add_argument("--max-mb", type=float, default=math.inf, help="fail above this peak memory")
    parser.add_argument("--scan", action="store_true", help="also time the bare scan of each query's columns")
    sets = [Path(__file__).with_name(name) for name in SETS]
    parser.add_argument("--queries", type=Path, nargs="+", default=sets, help=f"some of {', '.join(SETS)} in benches/")
    parser.add_argument("--as-peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        answer_as_peer(args.as_peer[0], args.as_peer[1], args.data)
        return 0
    if not args.cli and (args.scan or args.min_mean or args.min_each or args.max_mb < math.inf):
        parser.error("a target or --scan needs --cli")
    if "duckdb" in args.peers:
        import duckdb_extensions

        duckdb_extensions.import_extension("spatial")

    import function_table

    verdicts = []
    for file in args.queries:
        outcomes = list((function_table.speed_ups if file.stem == "functions" else speed_ups)(file, args))
        if outcomes and args.cli:
            verdicts.append(meets_targets(file, outcomes, args))
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
