#!/usr/bin/env python3
"""Measure what OPTIMIZE and an index do for pickups that are stored in the order of their arrival.

It needs only the shell, which also makes up the data. It fails if a goal is missed.
"""

import argparse
import json
import random
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from shell import Shell, goal, pickups

PLACE = "ST_Point(lon, lat)"
NEIGHBOURHOOD = (
    "ST_Contains(ST_GeomFromText('POLYGON((-73.995 40.722,-73.984 40.719,-73.978 40.728,"
    f"-73.989 40.732,-73.995 40.722))'), {PLACE})"
)
PROBES = 100


def make_data(shell: Shell, rows: int, files: int) -> None:
    """Writes the same rows as the Parquet folder `folder` and as the Delta table `delta`."""
    statements = []
    for file in range(files):
        path = f"'folder/{file:04}.parquet'"
        statements.append(f"COPY ({pickups(rows * file // files, rows * (file + 1) // files)}) TO {path}")
        target = "INSERT INTO t" if file else "CREATE TABLE t STORED AS DELTA LOCATION 'delta' AS"
        statements.append(f"{target} SELECT * FROM {path}")
    shell.run(*statements)


def files_per_point_query(shell: Shell, rows: int) -> float:
    """The mean number of files left in the plan of a query for the place of a random pickup."""
    ids = [id for id in random.Random(0).sample(range(rows), PROBES) if id % 100]
    places = shell.rows(f"SELECT lon, lat FROM 'folder/' WHERE id IN ({', '.join(map(str, ids))})")
    plans = shell.run(
        "CREATE EXTERNAL TABLE t STORED AS DELTA LOCATION 'delta'",
        "SET datafusion.execution.target_partitions = 1",
        *(f"EXPLAIN SELECT id FROM t WHERE ST_Intersects({PLACE}, ST_Point({at['lon']}, {at['lat']}))" for at in places),
    )
    return statistics.mean(int(count) for count in re.findall(r"files: (\d+)", plans))


def measure_index(shell: Shell) -> list[bool]:
    started = time.perf_counter()
    shell.run(f"CREATE INDEX by_place ON 'folder/' ({PLACE}) INCLUDE (cents)")
    print(f"     CREATE INDEX took {time.perf_counter() - started:.1f} s")
    table = "CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION 'folder/'"
    query = f"SELECT count(*), sum(cents) FROM t WHERE {NEIGHBOURHOOD}"
    slow, expected = shell.median_seconds([table, "SET spatial.enable_indexes = false"], query)
    fast, answer = shell.median_seconds([table], query)
    times = slow / max(fast, 0.001)
    return [
        goal(f"one neighbourhood has the same {answer.split(',')[0]} pickups with the index", answer == expected),
        goal(f"it takes {fast * 1000:.0f} ms, and {slow * 1000:.0f} ms without: {times:.1f} times as fast", times >= 10),
    ]


def measure_optimize(shell: Shell, rows: int, files: int, memory_limit: str) -> list[bool]:
    size = sum(file.stat().st_size for file in (shell.folder / "delta").glob("*.parquet"))
    read_before = files_per_point_query(shell, rows)
    started = time.perf_counter()
    before, after = shell.rows(
        f"SET spatial.target_file_size = '{size // files + 1}'",
        f"OPTIMIZE 'delta' CLUSTER BY ({PLACE})",
        flags=("-q", "--memory-limit", memory_limit),
    )
    print(f"     OPTIMIZE of {size / 1e6:.0f} MB took {time.perf_counter() - started:.1f} s within {memory_limit}")
    read = files_per_point_query(shell, rows)
    count = int(after["total_file_count"])
    return [
        goal(f"the advice on {before['total_file_count']} files was {before['advice']}", before["advice"] == "recluster"),
        goal(f"the advice on {count} files is {after['advice']}", after["advice"] == "fine" and count >= 0.9 * files),
        goal(f"a point query reads {read:.2f} files, and read {read_before:.2f}", read <= 3),
    ]


def measure_metrics(shell: Shell, files: int) -> list[bool]:
    """Times clustering_metrics on a log without data, whose files nearly all overlap."""
    rng = random.Random(0)
    fields: list[object] = [{"name": name, "type": "double", "nullable": True, "metadata": {}} for name in ("lon", "lat")]
    schema = json.dumps({"type": "struct", "fields": fields})
    actions: list[dict[str, object]] = [
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {"id": "many", "format": {"provider": "parquet", "options": {}}, "schemaString": schema,
                      "partitionColumns": [], "configuration": {}}},
    ]
    for file in range(files):
        low, high = ({"lon": rng.uniform(*ends), "lat": rng.uniform(*ends)} for ends in ((0, 1), (1, 2)))
        stats = json.dumps({"numRecords": 1000, "minValues": low, "maxValues": high})
        actions.append({"add": {"path": f"{file}.parquet", "partitionValues": {}, "size": 1000,
                                "modificationTime": 0, "dataChange": True, "stats": stats}})
    log = shell.folder / "many" / "_delta_log"
    log.mkdir(parents=True)
    (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))
    started = time.perf_counter()
    shell.run(f"SELECT * FROM clustering_metrics('many', 'lon', '{PLACE}')")
    seconds = time.perf_counter() - started
    return [goal(f"the metrics of {files} files take {seconds:.1f} s", seconds < 30)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a release build of datafusion-spatial-cli")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--logged-files", type=int, default=100_000, help="for timing the metrics")
    parser.add_argument("--memory-limit", default="1g", help="of OPTIMIZE")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shell = Shell(args.cli, Path(folder))
        make_data(shell, args.rows, args.files)
        goals = measure_index(shell)
        goals += measure_optimize(shell, args.rows, args.files, args.memory_limit)
        goals += measure_metrics(shell, args.logged_files)
    sys.exit(0 if all(goals) else 1)


if __name__ == "__main__":
    main()
