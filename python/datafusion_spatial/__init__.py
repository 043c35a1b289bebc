"""Fast spatial SQL and spatial joins, on Apache DataFusion.

>>> import datafusion_spatial as ds
>>> ds.connect().sql("SELECT ST_Distance($1, ST_Point(3, 4)) AS d", ["POINT(0 0)"]).to_arrow()["d"][0].as_py()
5.0
"""

from ._native import VERSION as __version__
from .connection import Connection, connect
from .errors import (
    Error,
    ExecutionError,
    InternalError,
    Notice,
    OutOfMemoryError,
    SqlError,
)
from .joins import sjoin, sjoin_nearest
from .result import Map, Result

__all__ = [
    "Connection",
    "Error",
    "ExecutionError",
    "InternalError",
    "Map",
    "Notice",
    "OutOfMemoryError",
    "Result",
    "SqlError",
    "__version__",
    "connect",
    "sjoin",
    "sjoin_nearest",
]
