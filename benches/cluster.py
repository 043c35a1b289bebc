#!/usr/bin/env python3
"""Measure what the skewed taxi join shuffles on a cluster, and how evenly.

It starts a scheduler and two executors on loopback. The pickups are joined with a few zones, which
are broadcast, and with many small lots that are as skewed as they are, which are shuffled.
"""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from shell import Shell, goal, pickups

JOIN = "SELECT count(*), sum(cents) FROM 'pickups/' JOIN '{}/' AS z ON ST_Contains(z.geom, ST_Point(lon, lat))"
UNITS = {"": 1, "K": 1e3, "M": 1e6, "B": 1e9}


def start_cluster(binary: Path, folder: Path, port: int, stack: ExitStack) -> None:
    def start(arguments: str) -> None:
        command = [str(binary.resolve()), *arguments.split(), "--secret-file", "secret", "--log-level-setting", "error"]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder))
        stack.callback(process.kill)

    def await_port(port: int) -> None:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
            time.sleep(0.1)
        sys.exit(f"nothing listens on port {port}")

    start(f"scheduler --bind-port {port} --external-host 127.0.0.1")
    await_port(port)
    for first in (port + 1, port + 4):
        (folder / f"work{first}").mkdir()
        start(
            f"executor --scheduler-host 127.0.0.1 --scheduler-port {port} --external-host 127.0.0.1 --vcores 1 "
            f"--bind-port {first} --bind-health-port {first + 2} --work-dir work{first}"
        )
        await_port(first)


def run_and_weigh(shell: Shell, query: str, flags: tuple[str, ...]) -> tuple[str, int]:
    """The answer, and the bytes that executors wrote. They delete those as a job ends, so it keeps looking."""
    earlier, sizes = set(shell.folder.glob("work*/*/*")), dict[Path, int]()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(shell.run, query, flags=flags)
        while not answer.done():
            with suppress(FileNotFoundError):
                for job in set(shell.folder.glob("work*/*/*")) - earlier:
                    sizes.update((file, file.stat().st_size) for file in job.rglob("*") if file.is_file())
            time.sleep(0.02)
    return answer.result(), sum(sizes.values())


def measure(shell: Shell, url: str, table: str, rows: int) -> list[bool]:
    query, remote = JOIN.format(table), ("-q", "--cluster", url)
    started = time.perf_counter()
    answer, size = run_and_weigh(shell, query, remote)
    seconds = time.perf_counter() - started
    goals = [goal(f"{table}: {seconds:.1f} s, {size / 1e6:.3f} MB shuffled, the same answer", answer == shell.run(query))]

    loads: Counter[str] = Counter()
    plan = shell.run(f"EXPLAIN ANALYZE {query}", flags=remote)
    for task, number, unit in re.findall(r"rows_for_task_(\d+)=([\d.]+) ?([KMB]?)", plan):
        loads[task] += round(float(number) * UNITS[unit])
    if loads:
        mean, most = loads.total() / len(loads), max(loads.values())
        print(f"     {loads.total() / rows:.3f} copies of a row, {size / loads.total():.1f} bytes a copy")
        goals.append(goal(f"{len(loads)} tasks of {mean:.0f} rows, the fullest {most / mean:.2f} times that", most <= 2 * mean))
    return goals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a release build of datafusion-spatial-cli")
    parser.add_argument("cluster", type=Path, help="a release build of datafusion-spatial-cluster")
    parser.add_argument("--rows", type=int, default=20_000_000, help="pickups; there is a lot for every ten")
    parser.add_argument("--port", type=int, default=50050, help="the first of seven")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        shell, lots = Shell(args.cli, Path(folder)), args.rows // 10
        shell.run(
            f"COPY ({pickups(0, args.rows)}) TO 'pickups/' STORED AS PARQUET",
            f"""COPY (SELECT ST_Buffer(ST_Point(lon, lat), 0.00001, 2) AS geom FROM ({pickups(args.rows, args.rows + lots)})
                WHERE lon <> 0) TO 'lots/' STORED AS PARQUET""",
            """COPY (SELECT geom FROM ST_HexagonGrid(0.02, ST_MakeEnvelope(-74.2, 40.5, -73.7, 40.9)))
               TO 'zones/' STORED AS PARQUET""",
        )
        start_cluster(args.cluster, shell.folder, args.port, stack)
        url = f"df://127.0.0.1:{args.port}?secret-file=secret"
        goals = measure(shell, url, "zones", args.rows) + measure(shell, url, "lots", args.rows + lots)
    sys.exit(0 if all(goals) else 1)


if __name__ == "__main__":
    main()
