"""From the frames of other libraries to Arrow, and back."""

from __future__ import annotations

import json
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import geopandas
    import numpy as np
    import pandas as pd
    import pyarrow as pa

NAME, METADATA = b"ARROW:extension:name", b"ARROW:extension:metadata"

# GeoPandas has no GEOGRAPHY, so a frame lists such columns under this key of its `attrs`.
GEOGRAPHY = "geography"


def as_arrow(data: Any) -> Any:
    import pyarrow as pa

    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.Series):
        data = data.to_frame(name=data.name or ("geometry" if data.dtype.name == "geometry" else "value"))
    if pandas and isinstance(data, pandas.DataFrame):
        return of_pandas(data)
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"a {type(data).__name__} is no frame of pandas, and has no __arrow_c_stream__")
    # Polars gives a column of only NULLs a buffer, which PyArrow takes and Rust's Arrow refuses.
    return pa.RecordBatchReader.from_stream(data)


def of_pandas(frame: pd.DataFrame) -> pa.Table:
    """An index becomes columns only if it has a name."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa

    spatial = [(place, name) for place, (name, dtype) in enumerate(frame.dtypes.items()) if dtype.name == "geometry"]
    plain = pd.DataFrame(frame).assign(**{name: False for _, name in spatial})
    table = pa.Table.from_pandas(plain, preserve_index=any(name is not None for name in frame.index.names))
    for place, name in spatial:
        shapes = frame[name].array
        details = {} if shapes.crs is None else {"crs": shapes.crs.to_json_dict()}
        if name in frame.attrs.get(GEOGRAPHY, ()):
            details["edges"] = "spherical"
        table = table.set_column(place, *geoarrow(name, np.asarray(shapes), details))
    return table


def geoarrow(name: str, shapes: np.ndarray, details: dict[str, Any]) -> tuple[pa.Field, pa.Array]:
    """Plain points go as their coordinates, which is many times as fast as WKB."""
    import pyarrow as pa
    import shapely

    xy = None
    if (shapely.get_type_id(shapes) == 0).all() and (shapely.get_coordinate_dimension(shapes) == 2).all():
        xy = shapely.get_coordinates(shapes)
    if xy is not None and 0 < len(xy) == len(shapes):
        return points(name, xy, details)
    values = pa.array(shapely.to_wkb(shapes, flavor="iso"), pa.large_binary())
    return pa.field(name, values.type, metadata={NAME: "geoarrow.wkb", METADATA: json.dumps(details)}), values


def points(name: str, xy: np.ndarray, details: dict[str, Any]) -> tuple[pa.Field, pa.Array]:
    import pyarrow as pa

    axes = [pa.field(axis, pa.float64(), nullable=False) for axis in "xy"]
    values = pa.StructArray.from_arrays([pa.array(own) for own in xy.T.copy()], fields=axes)
    return pa.field(name, values.type, metadata={NAME: "geoarrow.point", METADATA: json.dumps(details)}), values


def details_of(field: pa.Field) -> dict[str, Any] | None:
    """The CRS and the edges of a spatial column. Another library may have registered its own type for it."""
    if getattr(field.type, "extension_name", "") == "geoarrow.wkb":
        return json.loads(field.type.__arrow_ext_serialize__() or "{}")
    tags = field.metadata or {}
    return json.loads(tags.get(METADATA) or "{}") if tags.get(NAME) == b"geoarrow.wkb" else None


def without_tags(table: pa.Table) -> pa.Table:
    """With its spatial columns as plain WKB."""
    import pyarrow as pa

    for place, field in enumerate(table.schema):
        if details_of(field) is not None:
            chunks = [getattr(own, "storage", own) for own in table.column(place).chunks]
            table = table.set_column(place, field.name, pa.chunked_array(chunks, pa.binary()))
    return table


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """Integers among NULLs stay integers. As floats, large ones such as H3 cells would change."""
    import pandas as pd
    import pyarrow as pa

    frame = table.to_pandas()
    for place, values in enumerate(table.columns):
        if values.null_count and pa.types.is_integer(values.type):
            plain = values.fill_null(0).to_numpy().copy()
            frame.isetitem(place, pd.arrays.IntegerArray(plain, values.is_null().to_numpy().copy()))
    return frame


def shapes_of(values: pa.ChunkedArray, crs: Any) -> geopandas.array.GeometryArray:
    """Plain points are made from their coordinates, which takes half the time."""
    import geopandas
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    point = np.dtype([("header", "V5"), ("x", "<f8"), ("y", "<f8")])
    if len(values) and not values.null_count and pc.all(pc.starts_with(values, b"\1\1\0\0\0")).as_py():
        packed = values.cast(pa.binary(point.itemsize)).combine_chunks()
        xy = np.frombuffer(packed.buffers()[1], point, len(packed), packed.offset * point.itemsize)
        if not np.isnan(xy["x"]).any():
            return geopandas.points_from_xy(xy["x"], xy["y"], crs=crs)
    return geopandas.array.from_wkb(values.to_numpy(), crs=crs)


def to_geopandas(table: pa.Table, geometry: str | None) -> geopandas.GeoDataFrame:
    import geopandas

    spatial = {field.name: details for field in table.schema if (details := details_of(field)) is not None}
    geometry = geometry or ("geometry" if "geometry" in spatial else next(iter(spatial), None))
    if geometry not in spatial:
        raise ValueError(f"the result has no spatial column{f' {geometry!r}' if geometry else ''}; use to_pandas")
    table = without_tags(table)
    frame = to_pandas(table.drop_columns(list(spatial)))
    for name, details in spatial.items():
        frame.insert(table.column_names.index(name), name, shapes_of(table[name], details.get("crs")))
    frame = geopandas.GeoDataFrame(frame, geometry=geometry, copy=False)
    if on_globe := [name for name, details in spatial.items() if details.get("edges", "planar") != "planar"]:
        frame.attrs[GEOGRAPHY] = on_globe
    return frame
