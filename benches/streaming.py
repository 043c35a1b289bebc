#!/usr/bin/env python3
"""Time the refresh of a streaming table with one new file, after few files and after many.

Most files arrive in a refresh of their own, as under --watch. Listing the folder is set aside by
moving the files that were taken in out of it.
"""

import argparse
import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

from shell import Shell, goal

REFRESH = """CREATE OR REFRESH STREAMING TABLE pings AS SELECT id, ST_Point(lon, lat, 4326) AS point
    FROM STREAM read_files('inbox', format => 'json', schema => 'id BIGINT, lon DOUBLE, lat DOUBLE')"""
PINGS = 50
# A whole number of the cycles in which checkpoints are written and small files merged.
TIMED = 80


class Inbox:
    def __init__(self, shell: Shell) -> None:
        self.shell = shell
        self.folder = shell.folder / "inbox"
        self.folder.mkdir()
        self.files = 0

    def refresh(self, new_files: int) -> float:
        """The seconds that a new process takes over the statement."""
        for number in range(self.files, self.files + new_files):
            ids = range(number * PINGS, (number + 1) * PINGS)
            lines = (json.dumps({"id": id, "lon": id % 97 / 1e3 - 97.8, "lat": id % 89 / 1e3 + 30.2}) for id in ids)
            (self.folder / f"pings-{number:08}.json").write_text("\n".join(lines))
        self.files += new_files
        return float(re.findall(r"Elapsed ([\d.]+) seconds", self.shell.run(REFRESH, flags=()))[-1])

    def clear(self) -> None:
        for file in self.folder.iterdir():
            file.unlink()

    def grow_to(self, files: int, files_at_once: int) -> None:
        while self.files < files:
            self.refresh(min(files_at_once, files - self.files))
            self.clear()

    def milliseconds(self) -> float:
        seconds = []
        for _ in range(TIMED):
            seconds.append(self.refresh(1))
            self.clear()
        return 1000 * statistics.mean(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path, help="a release build of datafusion-spatial-cli")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--files-at-once", type=int, default=1, help="in the refreshes that are not timed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        inbox = Inbox(Shell(args.cli, Path(folder)))
        inbox.grow_to(100, args.files_at_once)
        early = inbox.milliseconds()
        inbox.grow_to(args.files, args.files_at_once)
        late = inbox.milliseconds()
        [counts] = inbox.shell.rows("SELECT count(*) AS rows, count(DISTINCT id) AS ids FROM pings")
        goals = [
            goal(f"the table has {counts['rows']} pings", set(counts.values()) == {str(inbox.files * PINGS)}),
            goal(f"a refresh takes {early:.0f} ms after 100 files, and {late:.0f} ms after {args.files}", late < 2 * early),
        ]
    sys.exit(0 if all(goals) else 1)


if __name__ == "__main__":
    main()
