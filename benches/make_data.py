#!/usr/bin/env python3
"""Write the tables that queries.toml and workday.toml read into a folder (about 3 GB at the default size).

Pickups are trips drawn again with 100 m of noise, so they keep the trips' skew and bad coordinates.
Trips, zones, regions, countries, counties and rivers are made up unless real files are given.
Parcels and roads are always made up.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

CITY = (-74.26, 40.49, -73.70, 40.92)
WORLD = (-175.0, -60.0, 175.0, 80.0)
SIDES = ["xmin", "ymin", "xmax", "ymax"]
PARQUET = {"compression": "snappy", "use_dictionary": ["fare"], "write_page_index": True}


def write_shapes(path: Path, geometry: np.ndarray, **columns: object) -> None:
    columns = {"id": np.arange(len(geometry)), **columns, "geom": list(geometry)}
    gpd.GeoDataFrame(columns, geometry="geom", crs="OGC:CRS84").to_parquet(path, row_group_size=50_000)


def write_points(path: Path, x: np.ndarray, y: np.ndarray, fare: np.ndarray, covering: bool) -> None:
    wkb = np.empty(len(x), dtype=[("order", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])
    wkb["order"], wkb["type"], wkb["x"], wkb["y"] = 1, 1, x, y
    offsets = np.arange(len(x) + 1, dtype="i4") * wkb.itemsize
    geom = pa.Array.from_buffers(pa.binary(), len(x), [None, pa.py_buffer(offsets), pa.py_buffer(wkb.tobytes())])
    columns = {"fare": fare, "geom": geom}
    described: dict[str, object] = {"encoding": "WKB", "geometry_types": ["Point"]}
    if covering:
        columns["bbox"] = pa.StructArray.from_arrays([x, y, x, y], SIDES)
        described["covering"] = {"bbox": {side: ["bbox", side] for side in SIDES}}
    geo = {"version": "1.1.0", "primary_column": "geom", "columns": {"geom": described}}
    pq.write_table(pa.table(columns, metadata={"geo": json.dumps(geo)}), path, row_group_size=131_072, **PARQUET)


def hilbert_order(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    side = 1 << 16
    i = np.clip((x + 74.3) / 0.7 * side, 0, side - 1).astype("u4")
    j = np.clip((y - 40.4) / 0.7 * side, 0, side - 1).astype("u4")
    key = np.zeros(len(x), "u4")
    for bit in reversed(range(16)):
        right, up = (i >> bit) & 1, (j >> bit) & 1
        key |= ((3 * right) ^ up) << (2 * bit)
        mirror = (right & (1 - up)) * np.uint32(side - 1)
        i, j = i ^ mirror, j ^ mirror
        i, j = np.where(up, i, j), np.where(up, j, i)
    return np.argsort(key)


def made_up_trips(random: np.random.Generator, count: int = 100_000) -> pd.DataFrame:
    """Most start along one island, some at two airports or anywhere, and a few have no fix."""
    along, across = random.normal(0, 0.028, count), random.normal(0, 0.009, count)
    starts = np.stack([
        np.column_stack([-73.98 + 0.6 * along + across, 40.755 + 0.8 * along - 0.5 * across]),
        random.normal([-73.785, 40.645], 0.004, (count, 2)),
        random.normal([-73.870, 40.772], 0.003, (count, 2)),
        random.uniform(CITY[:2], CITY[2:], (count, 2)),
        np.zeros((count, 2)),
    ])
    chosen = starts[random.choice(5, count, p=[0.91, 0.025, 0.025, 0.025, 0.015]), np.arange(count)]
    fares = np.round(random.gamma(2, 6, count) * 2) / 2
    return pd.DataFrame({"pickup_longitude": chosen[:, 0], "pickup_latitude": chosen[:, 1], "fare_amount": fares})


def mosaic(seeds: np.ndarray, bounds: tuple[float, float, float, float], vertices: int) -> np.ndarray:
    """A polygon around each seed, with winding borders and about so many vertices in all."""
    frame = shapely.box(*bounds)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=frame))
    cells = shapely.intersection(cells, frame)
    step = shapely.length(cells).sum() / vertices
    # Rounding gives neighbours the same vertices along their border.
    cells = shapely.transform(shapely.segmentize(cells, step), lambda xy: xy.round(7))
    cells = shapely.transform(cells, lambda xy: xy + step * np.sin(xy[:, ::-1] / (3 * step)))
    return cells[shapely.is_valid(cells)]


def made_up_zones(random: np.random.Generator, trips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Polygons, smaller where trips crowd, and their boroughs."""
    starts = trips[["pickup_longitude", "pickup_latitude"]].to_numpy()
    starts = starts[shapely.contains_xy(shapely.box(*CITY), starts[:, 0], starts[:, 1])]
    seeds = np.concatenate([random.choice(starts, 63, replace=False), random.uniform(CITY[:2], CITY[2:], (200, 2))])
    zones = mosaic(seeds, CITY, 100_000)
    centres = shapely.get_coordinates(shapely.centroid(zones))
    return zones, np.where((centres < [-74.08, 40.64]).all(axis=1), "Staten Island", "Elsewhere")


def made_up_layers(random: np.random.Generator) -> list[np.ndarray]:
    """Countries, provinces and counties, which lie over each other."""
    layers = [(250, WORLD, 500_000), (4_600, WORLD, 1_300_000), (3_200, (-125.0, 25.0, -67.0, 49.0), 800_000)]
    return [mosaic(random.uniform(bounds[:2], bounds[2:], (count, 2)), bounds, vertices) for count, bounds, vertices in layers]


def winding_lines(random: np.random.Generator, starts: np.ndarray, vertices: int, step: float) -> np.ndarray:
    count = len(starts)
    heading = random.uniform(0, 2 * np.pi, (count, 1)) + random.normal(0, 0.2, (count, vertices)).cumsum(1)
    steps = np.stack([np.cos(heading), np.sin(heading)], -1) * step
    return shapely.linestrings(starts[:, None] + steps.cumsum(1))


def real_or(made_up: np.ndarray, paths: list[Path] | None) -> np.ndarray:
    shapes = np.concatenate([gpd.read_parquet(path).geometry.to_numpy() for path in paths]) if paths else made_up
    return shapes[shapely.is_valid(shapes) & ~shapely.is_empty(shapes)]


def write_gis_files(out: Path, random: np.random.Generator) -> None:
    """Some of the parcels in the formats of desktop GIS, and some of the pickups as CSV."""
    (out / "files").mkdir(exist_ok=True)
    lots = gpd.read_parquet(out / "parcels.parquet")[:200_000].to_crs(4326).rename(columns={"id": "lot"})
    lots = lots.assign(owner="owner " + (lots.lot % 5000).astype(str), worth=random.uniform(1e5, 1e6, len(lots)))
    for extension in ["gpkg", "shp", "fgb", "geojson"]:
        lots.to_file(out / f"files/lots.{extension}")
    pd.read_parquet(out / "pickups_small.parquet").to_csv(out / "files/fares.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--pickups", type=int, default=20_000_000, help="rows of pickups.parquet alone")
    parser.add_argument("--trips", type=Path, help="Parquet with pickup_longitude, pickup_latitude and fare_amount")
    parser.add_argument("--zones", type=Path, help="CSV with borough, and WKT in the_geom")
    for layer in ["regions", "countries", "counties"]:
        parser.add_argument(f"--{layer}", type=Path, nargs="+", help="GeoParquet files of polygons")
    parser.add_argument("--rivers", type=Path, nargs="+", help="GeoParquet files of lines")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    out, random = args.out, np.random.default_rng(args.seed)
    out.mkdir(parents=True, exist_ok=True)
    trips = pd.read_parquet(args.trips) if args.trips else made_up_trips(random)
    trips = trips.dropna(subset=["pickup_longitude", "pickup_latitude"])

    def draw(count: int, noise: float = 0.001) -> pa.Table:
        rows = random.integers(len(trips), size=count)
        return pa.table({
            "lon": trips.pickup_longitude.to_numpy()[rows].clip(-179, 179) + random.normal(0, noise, count),
            "lat": trips.pickup_latitude.to_numpy()[rows].clip(-80, 80) + random.normal(0, noise, count),
            "fare": trips.fare_amount.fillna(0).to_numpy()[rows],
        })

    pq.write_table(draw(1000, noise=0.01), out / "places.parquet", **PARQUET)
    pq.write_table(draw(2_000_000), out / "pickups_small.parquet", row_group_size=250_000, **PARQUET)
    with pq.ParquetWriter(out / "pickups.parquet", draw(1).schema, **PARQUET) as writer:
        for done in range(0, args.pickups, 500_000):
            writer.write_table(draw(min(500_000, args.pickups - done)))
    x, y, fare = (column.to_numpy() for column in draw(20_000_000).columns)
    write_points(out / "pickups_geo.parquet", x, y, fare, covering=False)
    order = hilbert_order(x, y)
    write_points(out / "pickups_sorted.parquet", x[order], y[order], fare[order], covering=True)

    if args.zones:
        table = pd.read_csv(args.zones)
        zones, boroughs = shapely.from_wkt(table.the_geom.to_numpy()), table.borough.to_numpy()
    else:
        zones, boroughs = made_up_zones(random, trips)
    write_shapes(out / "zones.parquet", zones, borough=boroughs)
    countries, provinces, counties = made_up_layers(random)
    write_shapes(out / "regions.parquet", real_or(np.concatenate([countries, provinces, counties]), args.regions))
    write_shapes(out / "countries.parquet", real_or(countries, args.countries))
    write_shapes(out / "counties.parquet", real_or(counties, args.counties))

    count, corners = 500_000, 24
    angle = (np.arange(corners) + random.random((count, corners)) * 0.9) * (2 * np.pi / corners)
    radius = random.uniform(0.0002, 0.0005, (count, corners))
    centre = random.uniform([-74.1, 40.6], [-73.8, 40.9], (count, 1, 2))
    rings = centre + np.stack([np.cos(angle) * radius, np.sin(angle) * radius], -1)
    write_shapes(out / "parcels.parquet", shapely.polygons(rings))

    rivers = winding_lines(random, random.uniform([-160, -50], [160, 70], (1500, 2)), 170, 0.04)
    write_shapes(out / "rivers.parquet", real_or(rivers, args.rivers))
    roads = winding_lines(random, random.uniform([-74.1, 40.6], [-73.8, 40.9], (200_000, 2)), 12, 0.0002)
    write_shapes(out / "roads.parquet", roads)
    write_gis_files(out, random)

    generator = Path(sys.executable).with_name("spatialbench-cli")
    subprocess.run([generator, "--scale-factor", "1", "--tables", "trip,building", "--output-dir", out], check=True)


if __name__ == "__main__":
    main()
