#!/usr/bin/env python3
"""Check the shell's changes to a Delta table against Python's deltalake, kills and a second writer."""

import argparse
import csv
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

Rows = list[tuple[str, ...]]

CREATE = """CREATE TABLE t STORED AS DELTA LOCATION '{folder}' {partitions} AS
    SELECT id, 'part ' || (id % 2) AS part, id % 10 AS n, to_date(id::INT % 900) AS day, {{'a': id}} AS nested,
           ST_Point(id % 500, id / 500, 3857) AS geom FROM range({rows}) r(id)"""

OUR_CHANGES = [
    "DELETE FROM t WHERE ST_DWithin(geom, ST_Point(50, 50, 3857), 20)",
    "UPDATE t SET n = n + 100, geom = ST_Translate(geom, 1, 1) WHERE id % 1000 = 7",
    "ALTER TABLE t ADD COLUMN note TEXT",
    "UPDATE t SET note = 'zone ' || k FROM (SELECT 1 AS k, ST_MakeEnvelope(0, 0, 9, 9, 3857) AS g) z WHERE ST_Contains(g, geom)",
    (
        "MERGE INTO t USING range(-5, 5) s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET part = 'a/b=c%' "
        "WHEN NOT MATCHED THEN INSERT (id, part, n) VALUES (id, 'new', 0)"
    ),
    "UPDATE t SET n = -n WHERE part = 'a/b=c%'",
    "ALTER TABLE t RENAME note TO remark, DROP COLUMN day",
    "ALTER TABLE t ALTER geom TYPE GEOMETRY(4326) USING ST_Transform(geom, 4326)",
    "OPTIMIZE t",
    "DELETE FROM t WHERE n = 3",
    "TRUNCATE t",
    "RESTORE t TO VERSION AS OF 2",
]


class Table:
    def __init__(self, cli: Path, folder: Path, rows: int, partitions: str = "") -> None:
        self.shell = [str(cli), "-q", "--format", "csv", "-c"]
        self.opening = f"CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION '{folder}'"
        self.folder = folder
        create = CREATE.format(folder=folder, rows=rows, partitions=partitions)
        subprocess.run([*self.shell, create], check=True, capture_output=True)

    def start(self, sql: str) -> subprocess.Popen[str]:
        return subprocess.Popen([*self.shell, self.opening, sql], text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def rows(self, sql: str) -> Rows:
        process = self.start(sql)
        output, errors = process.communicate()
        check(process.returncode == 0, f"{sql}: {errors}")
        return sorted(tuple(row) for row in list(csv.reader(output.splitlines()))[1:])


def check(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")


def as_text(rows: pa.Table) -> Rows:
    def text(value: object) -> str:
        return value.hex() if isinstance(value, bytes) else "" if value is None else str(value)

    return sorted(zip(*([text(value) for value in column.to_pylist()] for column in rows.columns), strict=True))


def compare(table: Table) -> None:
    """The latest version, whole and through the statistics in its log, by both of deltalake's readers."""
    theirs = DeltaTable(table.folder)
    names = [field.name for field in theirs.schema().fields if field.name != "nested"]
    ours = ", ".join("encode(ST_AsBinary(geom), 'hex')" if name == "geom" else name for name in names)
    version = f"version {theirs.version()}"
    check(table.rows(f"SELECT {ours} FROM t") == as_text(theirs.to_pyarrow_table(columns=names)), version)
    filtered = "SELECT id, nested.a FROM t WHERE n > 100 OR n < 0"
    check(table.rows(filtered) == as_text(pa.table(QueryBuilder().register("t", theirs).execute(filtered).read_all())), version)


def take_turns(table: Table) -> None:
    their_changes: list[Callable[[DeltaTable], object]] = [
        lambda theirs: theirs.delete("id = 200 + n"),
        lambda theirs: theirs.update({"n": "n + 1"}, predicate="id = 40001"),
        lambda theirs: write_deltalake(theirs, theirs.to_pyarrow_table().slice(0, 3), mode="append"),
    ]
    for turn, sql in enumerate(OUR_CHANGES):
        table.rows(sql)
        compare(table)
        if turn % 3 == 1:
            their_changes[turn // 3 % 3](DeltaTable(table.folder))
            compare(table)


def total(table: Table) -> int:
    [(count, distinct, least, most)] = table.rows("SELECT count(*), count(DISTINCT id), min(n - id % 10), max(n - id % 10) FROM t")
    check(count == distinct == "100000" and least == most, f"a partial change: {count}, {distinct}, {least}, {most}")
    return int(most)


def survive_kills_and_races(table: Table, rng: random.Random) -> None:
    increase = "UPDATE t SET n = n + 1"
    started = time.perf_counter()
    table.rows(increase)
    duration, done, outcomes = time.perf_counter() - started, 1, set()
    for _ in range(20):
        process = table.start(increase)
        time.sleep(rng.uniform(0.3, 1.4) * duration)
        process.kill()
        process.communicate()
        now = total(table)
        check(now - done in ([1] if process.returncode == 0 else [0, 1]), "a killed statement")
        outcomes.add(now - done)
        done = now
    check(outcomes == {0, 1}, "the kills all came too early or too late")

    def succeeds(_: int) -> bool:
        process = table.start(increase)
        errors = process.communicate()[1]
        check(process.returncode == 0 or "another writer" in errors, errors)
        return process.returncode == 0

    with ThreadPoolExecutor(3) as threads:
        successes = sum(threads.map(succeeds, range(18)))
    check(total(table) == done + successes, "an update was lost or doubled")
    print(f"of 18 racing updates {successes} were made, and the others refused")
    compare(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a build of datafusion-spatial-cli")
    cli = parser.parse_args().cli.resolve()
    with tempfile.TemporaryDirectory() as folder:
        take_turns(Table(cli, Path(folder, "plain"), 150_000))
        take_turns(Table(cli, Path(folder, "partitioned"), 50_000, "PARTITIONED BY (part)"))
        survive_kills_and_races(Table(cli, Path(folder, "raced"), 100_000), random.Random(0))
    print("ok")


if __name__ == "__main__":
    main()
