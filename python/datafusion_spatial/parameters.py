"""Python's values, as the kinds of parameter that the engine has."""

import datetime
import decimal
import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Parameters = Sequence[Any] | Mapping[str, Any] | None
Tagged = tuple[str, object]


def by_name(parameters: Parameters) -> dict[str, Tagged]:
    if isinstance(parameters, str | bytes):
        raise TypeError("parameters are a list or a dict, even if there is only one")
    if isinstance(parameters, Mapping):
        return {name: tagged(value) for name, value in parameters.items()}
    return {str(number): tagged(value) for number, value in enumerate(() if parameters is None else parameters, 1)}


def tagged(value: Any) -> Tagged:
    # A value can be one of theirs only if they have been imported.
    shapely, numpy, pandas = (sys.modules.get(name) for name in ("shapely", "numpy", "pandas"))
    if shapely and isinstance(value, shapely.Geometry):
        return "geometry", shapely.to_wkb(value, include_srid=True)
    if numpy and isinstance(value, numpy.generic | numpy.ndarray):
        unit = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind, value.dtype)
        return tagged(value.astype(unit).tolist())
    if value is None or pandas and (value is pandas.NA or value is pandas.NaT):
        return "null", None
    match value:
        case bool():
            return "boolean", value
        case numbers.Integral():
            return ("integer", int(value)) if -(2**63) <= int(value) < 2**63 else ("decimal", str(value))
        case numbers.Real():
            return "float", float(value)
        case decimal.Decimal():
            return "decimal", f"{value:f}"
        case str() | os.PathLike():
            return "text", os.fspath(value)
        case bytes() | bytearray() | memoryview():
            return "bytes", bytes(value)
        case datetime.datetime():
            return "timestamp" if value.utcoffset() is None else "instant", value.isoformat()
        case datetime.date():
            return "date", value.isoformat()
        case datetime.time():
            return "time", value.isoformat()
        case datetime.timedelta():
            return "interval", f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
        case list() | tuple():
            return "list", [tagged(item) for item in value]
    raise TypeError(f"a parameter cannot be a {type(value).__name__}; to pass a table, register it")
