#!/usr/bin/env python3
"""Write each file that is named to every GIS format, and have other programs read it back.

It needs pyogrio, shapely, pyarrow, pyproj, pmtiles and mapbox-vector-tile.
"""

import argparse
import datetime
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mapbox_vector_tile
import pyarrow as pa
import pyogrio
import pyproj
import shapely
from pmtiles.reader import MmapSource, all_tiles


def run(cli: Path, sql: str) -> str | None:
    """The message, if the shell refuses."""
    done = subprocess.run([cli, "-q", "-c", sql], capture_output=True, text=True, check=False)
    return done.stderr.strip() if done.returncode else None


def plain(value: Any) -> Any:
    """GDAL keeps milliseconds, and the formats have few types."""
    if isinstance(value, str) and value[:1] in "[{":
        try:
            value = json.loads(value)
        except ValueError:
            return value
    if isinstance(value, list | dict):
        return "nested"
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(timespec="seconds")
    if isinstance(value, datetime.date):
        return f"{value}T00:00:00"
    return value


def compare(given: pa.Table, geometry: str, file: Path) -> str | None:
    is_shapefile = file.suffix in (".shp", ".zip")
    meta, found = pyogrio.read_arrow(file, return_fids=True)
    if found.num_rows != given.num_rows:
        return f"{found.num_rows} rows, not {given.num_rows}"
    geometry_name = meta["geometry_name"] or "wkb_geometry"
    found = found.sort_by("row_id")
    crs = json.loads(given.field(geometry).metadata.get(b"ARROW:extension:metadata") or "{}").get("crs")
    if crs and is_shapefile:
        crs = pyproj.CRS(crs).to_2d()
    if bool(crs) != bool(meta["crs"]) or crs and not pyproj.CRS(crs).equals(meta["crs"], ignore_axis_order=True):
        return f"the CRS is {meta['crs']}"
    shapes = [shapely.from_wkb(own.to_pylist()) for own in (given[geometry], found[geometry_name])]
    for a, b in zip(*shapes, strict=True):
        if is_shapefile and a is not None:
            a, b = (shapely.normalize(shapely.GeometryCollection(list(shapely.get_parts(own)))) for own in (a, b))
        if a is not None and b is not None and a.is_empty and b.is_empty and a.geom_type == b.geom_type:
            continue
        if shapely.to_wkt(a, rounding_precision=-1) != shapely.to_wkt(b, rounding_precision=-1):
            return f"{str(a)[:80]} became {str(b)[:80]}"
    names = [own for own in given.column_names if own != geometry and (not own.endswith("bbox") or own in found.column_names)]
    for name, other in zip(names, meta["fields"] if is_shapefile else names, strict=True):
        for a, b in zip(given[name].to_pylist(), found[other].to_pylist(), strict=True):
            a, b = plain(a), plain(b)
            if is_shapefile and isinstance(a, str) and isinstance(b, str | None):
                a, b = a.strip(), plain((b or "").strip()[:len(a)] if "T" in a[10:11] else (b or "").strip())
            if a != b and not isinstance(a, bytes):
                return f"in column {name}, {a!r} became {b!r}"
    return None


def check_tiles(given: pa.Table, geometry: str, file: Path) -> str | None:
    with file.open("rb") as opened:
        tiles = list(all_tiles(MmapSource(opened)))
    deepest = max((place[0] for place, _ in tiles), default=0)
    found = set()
    for place, tile in tiles:
        for feature in mapbox_vector_tile.decode(gzip.decompress(tile))["out"]["features"]:
            if not shapely.geometry.shape(feature["geometry"]).is_valid:
                return f"tile {place} has an invalid shape"
            if place[0] == deepest:
                found.add(feature["properties"]["row_id"])
    shapes = shapely.from_wkb(given[geometry].to_pylist())
    expected = {row for row, own in zip(given["row_id"].to_pylist(), shapes, strict=True) if own and not own.is_empty}
    return None if found == expected else f"zoom {deepest} lacks the rows {sorted(expected - found)[:5]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--formats", nargs="+", default=["gpkg", "fgb", "shp", "zip", "pmtiles"])
    parser.add_argument("--validator", help="a command that checks a GeoPackage, such as GDAL's validate_gpkg.py -k")
    args = parser.parse_args()
    # The driver's own Arrow stream has broken offsets for NULL shapes, also in files that GDAL wrote.
    pyogrio.set_gdal_config_options({"OGR_FLATGEOBUF_STREAM_BASE_IMPL": True})
    counts = {"same": 0, "refused": 0, "WRONG": 0}
    for source in args.files:
        with tempfile.TemporaryDirectory() as folder:
            rows = Path(folder, "rows.arrow")
            if run(args.cli, f"COPY (SELECT row_number() OVER () AS row_id, * FROM '{source}' ORDER BY 1) TO '{rows}'"):
                continue
            given = pa.ipc.open_file(rows).read_all()
            spatial = [own.name for own in given.schema if (own.metadata or {}).get(b"ARROW:extension:name") == b"geoarrow.wkb"]
            for extension in args.formats if spatial else []:
                file = Path(folder, f"out.{extension}")
                refusal = run(args.cli, f"COPY (FROM '{rows}') TO '{file}'")
                try:
                    fault = None if refusal else (check_tiles if extension == "pmtiles" else compare)(given, spatial[0], file)
                except pyogrio.errors.GeometryError as cause:  # It opens no layer of mixed types with Z or M, whoever wrote it.
                    refusal = f"by pyogrio: {cause}"
                if extension == "gpkg" and args.validator and not refusal and not fault:
                    done = subprocess.run([*args.validator.split(), file], capture_output=True, text=True, check=False)
                    # It looks for the flag of EMPTY in another bit than the standard's, and so fails GDAL's files too.
                    fault = "\n".join(own for own in (done.stdout + done.stderr).splitlines() if "Req 152" not in own)
                outcome = "refused" if refusal else "WRONG" if fault else "same"
                counts[outcome] += 1
                if outcome != "same":
                    print(f"{outcome} {source.name} as {extension}: {refusal or fault}", flush=True)
    print(counts)
    sys.exit(counts["WRONG"] > 0 or counts["same"] == 0)


if __name__ == "__main__":
    main()
