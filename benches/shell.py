"""What the benchmarks that need only the shell have in common."""

import csv
import re
import statistics
import subprocess
import sys
from pathlib import Path

RUNS = 7


class Shell:
    """Each call is a new process, in the folder of the data."""

    def __init__(self, cli: Path, folder: Path) -> None:
        self.command = [str(cli.resolve()), "--format", "csv"]
        self.folder = folder

    def run(self, *statements: str, flags: tuple[str, ...] = ("-q",)) -> str:
        done = subprocess.run(
            [*self.command, *flags], input=";\n".join(statements) + ";",
            cwd=self.folder, capture_output=True, text=True, check=False,
        )
        if done.returncode != 0:
            sys.exit(done.stderr)
        return done.stdout

    def rows(self, *statements: str, flags: tuple[str, ...] = ("-q",)) -> list[dict[str, str]]:
        return list(csv.DictReader(self.run(*statements, flags=flags).splitlines()))

    def median_seconds(self, setup: list[str], query: str) -> tuple[float, str]:
        """The median time of a query by the shell's own clock, and its answer."""
        output = self.run(*setup, *[query] * RUNS, flags=())
        seconds = [float(found) for found in re.findall(r"Elapsed ([\d.]+) seconds", output)]
        return statistics.median(seconds[-RUNS:]), re.findall(r"^\d+,\d+$", output, re.MULTILINE)[-1]


def pickups(first: int, end: int) -> str:
    """Seven in ten crowd a slanting downtown, the rest thin out over the city, and 1 in 100 has no fix."""
    def spread(a: int, b: int) -> str:
        return f"(id * {a} % 1000003 / 1000003.0 + id * {b} % 999983 / 999983.0 - 1)"

    return f"""
        SELECT id, to_timestamp(1700000000 + id) AS picked_up, 300 + id * 7919 % 5000 AS cents,
               CASE WHEN id % 100 = 0 THEN 0 WHEN id % 10 < 7 THEN -73.98 + 0.02 * u + 0.04 * v
                    ELSE -73.95 + 0.25 * u END AS lon,
               CASE WHEN id % 100 = 0 THEN 0 WHEN id % 10 < 7 THEN 40.75 + 0.06 * v
                    ELSE 40.72 + 0.2 * v END AS lat
        FROM (SELECT id, {spread(618041, 414209)} AS u, {spread(732051, 236069)} AS v
              FROM range({first}, {end}) AS ids(id))"""


def goal(text: str, is_met: bool) -> bool:
    print(f"{'ok  ' if is_met else 'MISS'} {text}", flush=True)
    return is_met
