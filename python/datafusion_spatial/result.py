"""The rows of a statement, and what can be made of them."""

from __future__ import annotations

import html
import os
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _native, display, frames
from .errors import Notice, SqlError
from .parameters import Tagged, tagged

if TYPE_CHECKING:
    import geopandas
    import pandas as pd
    import polars as pl
    import pyarrow as pa

SHOWN_ROWS = 20


@dataclass(frozen=True)
class Map:
    """A page that a notebook shows inline."""

    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 520px; border: 1px solid #ddd"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


class Result:
    """A query, which runs each time that its rows are asked for, or what another statement gave."""

    def __init__(self, connection: _native.Connection, sql: str, parameters: dict[str, Tagged]) -> None:
        self._connection, self._sql, self._parameters = connection, sql, parameters
        self._plan = connection.plan(sql, parameters)
        self._rows: pa.Table | None = None
        if not self._plan.is_query():
            self._rows = self.to_arrow()

    def to_reader(self) -> pa.RecordBatchReader:
        """The rows as a stream, which holds only a few batches at a time."""
        import pyarrow as pa

        if self._rows is not None:
            return self._rows.to_reader()
        return pa.RecordBatchReader.from_batches(*self._start())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        """Spatial columns are GeoArrow WKB."""
        import pyarrow as pa

        if self._rows is not None:
            return self._rows
        schema, batches = self._start()
        return pa.Table.from_batches(list(batches), schema)

    def to_pandas(self) -> pd.DataFrame:
        """Spatial columns are the bytes of WKB."""
        return frames.to_pandas(frames.without_tags(self.to_arrow()))

    def to_geopandas(self, geometry: str | None = None) -> geopandas.GeoDataFrame:
        """The active geometry is the column that is named, or `geometry`, or else the first spatial one."""
        return frames.to_geopandas(self.to_arrow(), geometry)

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_arrow())

    def write(self, path: str | os.PathLike[str], *, format: str | None = None, partition_by: str | list[str] | None = None, **options: Any) -> int:
        """Write the rows as `COPY` does, with its options, and count them."""
        values = {f"__{name}": tagged(as_option(value)) for name, value in options.items()}
        clauses = [f"{identifier(name)} $__{name}" for name in options]
        if format:
            clauses.append(f"FORMAT {identifier(format)}")
        if partition_by:
            names = [partition_by] if isinstance(partition_by, str) else partition_by
            clauses.append(f"PARTITION_BY ({', '.join(map(quoted, names))})")
        sql = f"COPY (\n{self._query()}\n) TO $__ " + (f"({', '.join(clauses)})" if clauses else "")
        written = Result(self._connection, sql, {**self._parameters, **values, "__": tagged(path)})
        return int(written.to_arrow()[0][0].as_py())

    def to_map(self, **options: Any) -> Map:
        """Draw the rows, with the options of a map, such as `color` and `basemap`."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "map.html")
            self.write(page, **options)
            return Map(page.read_text(encoding="utf-8"))

    def explain(self, analyze: bool = False) -> None:
        """Print the plan. With `analyze`, the query is run, and the plan has its figures."""
        plans = Result(self._connection, f"EXPLAIN {'ANALYZE ' * analyze}{self._query()}", self._parameters)
        print(*plans.to_arrow()["plan"].to_pylist(), sep="\n")

    def show(self, rows: int = SHOWN_ROWS) -> None:
        """Print the first rows."""
        print(display.as_text(*self._head(rows)))

    def __repr__(self) -> str:
        return display.as_text(*self._head(SHOWN_ROWS))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        head = self._head(SHOWN_ROWS)
        return {"text/plain": display.as_text(*head), "text/html": display.as_html(*head)}

    def _query(self) -> str:
        if self._rows is not None:
            raise SqlError("this is the result of a statement that has run, and not a query")
        return self._sql

    def _start(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        if not self._plan.is_current():
            self._plan = self._connection.plan(self._sql, self._parameters)
        progress = display.Progress()
        try:
            running = self._plan.run(progress)
        finally:
            progress.clear()

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                while some := running.next():
                    yield from some
            finally:
                progress.clear()
            for notice in self._connection.take_notices():
                warnings.warn(notice, Notice, stacklevel=5)

        return running.schema(), batches()

    def _head(self, count: int) -> tuple[list[str], list[list[str]], bool]:
        schema, batches = self._start() if self._rows is None else (self._rows.schema, self._rows.to_batches())
        rows: list[list[str]] = []
        for batch in batches:
            rows += _native.texts(batch.slice(0, count + 1 - len(rows)))
            if len(rows) > count:
                break
        return schema.names, rows[:count], len(rows) > count


def as_option(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def identifier(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not the name of an option or a format")
    return name


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
