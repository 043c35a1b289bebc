#!/usr/bin/env python3
"""Writes tests/proj_answers.tsv: what PROJ, without grids, makes of a seeded sample of systems.

A line has the source, the target, x and y in each, and the metres in a unit of the target. A line
whose source is a definition ends with the code that it stands for.
"""

import math
import os
import random
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyproj
from pyproj.database import CRSInfo
from pyproj.enums import PJType

# Of the methods of the registry, the crate lacks those of which these are the start.
LACKING = ("Guam", "Krovak Modified", "Hyperbolic", "Local", "Bonne", "Vertical")
WORLD_MAPS = (54003, 54008, 54009, 54010, 54012, 54016, 54030, 54042, 54043, 54077)
# Changes of datum that do not go to or from WGS 84.
PAIRS = (
    (27700, 4258), (28992, 25832), (31467, 25832), (4267, 4269), (26718, 2263), (2263, 6539), (21781, 2056),
    (27572, 2154), (4230, 4258), (31370, 3812), (4283, 7844), (27200, 2193), (31256, 25833), (5514, 3035),
    (4179, 3844), (4805, 31252), (3003, 32632), (4618, 4674), (4301, 6668), (23030, 27700),
)  # fmt: skip

draw = random.Random(15)


def place_in(crs: pyproj.CRS) -> tuple[float, float]:
    west, south, east, north = crs.area_of_use.bounds
    lon = west + draw.uniform(0.2, 0.8) * ((east - west) % 360 or 360)
    return round((lon + 180) % 360 - 180, 5), round(south + draw.uniform(0.2, 0.8) * (north - south), 5)


def case(source: str, target: str, x: float, y: float) -> list[str] | None:
    """None if PROJ only guesses."""
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    moved = transformer.transform(x, y, errcheck=True)
    used = transformer.get_last_used_operation() if "unavailable" in transformer.description else transformer
    crs = pyproj.CRS(target)
    metres = crs.axis_info[0].unit_conversion_factor * (6_371_000 if crs.is_geographic else 1)
    if "ballpark" in used.description.lower() or not math.isfinite(sum(moved)):
        return None
    return [source, target, *(f"{own:.12g}" for own in (x, y, *moved)), f"{metres:.3g}"]


def cases_of(code: str, dialect: str | None) -> Iterator[list[str]]:
    crs = pyproj.CRS(code)
    if not (there := case("EPSG:4326", code, *place_in(crs))):
        return
    yield there
    if back := case(code, "EPSG:4326", float(there[4]), float(there[5])):
        yield back
        if dialect and code.startswith("EPSG"):
            without_code = re.sub(r",(AUTHORITY|ID)\[[^\]]*\]\]$", "]", crs.to_wkt(dialect))
            yield [without_code, *back[1:], code.removeprefix("EPSG:")]


def sample() -> Iterator[list[str]]:
    by_method: dict[str, list[CRSInfo]] = defaultdict(list)
    for authority in ("EPSG", "ESRI"):
        for info in pyproj.database.query_crs_info(authority, [PJType.PROJECTED_CRS, PJType.GEOGRAPHIC_2D_CRS]):
            method = info.projection_method_name or ""
            if (method or info.type == PJType.GEOGRAPHIC_2D_CRS) and not method.startswith(LACKING):
                by_method[method].append(info)
    for _, systems in sorted(by_method.items()):
        for number, info in enumerate(draw.sample(systems, min(len(systems), 3 + len(systems) // 40))):
            try:
                yield from cases_of(f"{info.auth_name}:{info.code}", "WKT1_ESRI" if number % 20 == 0 else None)
            except pyproj.exceptions.ProjError:
                continue  # PROJ lacks the method too.
    for code in WORLD_MAPS:
        yield from cases_of(f"ESRI:{code}", None)
    for source, target in PAIRS:
        smaller = min(map(pyproj.CRS, (source, target)), key=lambda own: own.area_of_use.north - own.area_of_use.south)
        start = pyproj.Transformer.from_crs(4326, source, always_xy=True).transform(*place_in(smaller))
        yield from filter(None, [case(f"EPSG:{source}", f"EPSG:{target}", *start)])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    os.environ["PROJ_NETWORK"] = "OFF"
    lines = "".join("\t".join(own) + "\n" for own in sample())
    (Path(__file__).parent.with_name("tests") / "proj_answers.tsv").write_text(lines)
