"""A session of the engine."""

from __future__ import annotations

import os
from typing import Any

from . import _native, frames
from .errors import SqlError
from .parameters import Parameters, by_name
from .result import Result


class Connection:
    """A session, with its tables and settings. Threads may share it."""

    def __init__(self, database: str | os.PathLike[str] | None = None, *, memory_limit: int | None = None) -> None:
        self._native = _native.Connection(None if database is None else os.fspath(database), memory_limit)

    def sql(self, text: str, parameters: Parameters = None) -> Result:
        """Run statements, and give the result of the last.

        A query is checked now, and runs each time that its rows are asked for. Any other statement runs now.
        `$1` and `$name` stand for the values in a list or a dict of `parameters`.
        """
        values, result = by_name(parameters), None
        for statement in self._native.split(text):
            result = Result(self._native, statement, values)
        if result is None:
            raise SqlError("the text has no statement")
        return result

    def register(self, name: str, data: Any) -> None:
        """Make a table of a frame of GeoPandas, pandas or Polars, or of anything with `__arrow_c_stream__`."""
        self._native.register(name, frames.as_arrow(data))

    def unregister(self, name: str) -> None:
        """Forget a table that was registered."""
        self._native.register(name, None)


def connect(database: str | os.PathLike[str] | None = None, *, memory_limit: int | None = None) -> Connection:
    """Start a session. With a folder as `database`, its tables and views are kept there.

    `memory_limit` is in bytes, and by default three quarters of the machine's memory.
    """
    return Connection(database, memory_limit=memory_limit)
