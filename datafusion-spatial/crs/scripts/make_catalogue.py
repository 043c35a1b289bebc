#!/usr/bin/env python3
"""Makes data/catalogue.zip from the EPSG and Esri data in proj.db. data/README.md says what it holds."""

import json
import math
import os
import re
import sqlite3
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyproj
from libproj import DISCARD_IF_GRID_IS_MISSING, IGNORE_MISSING_GRIDS, Operation, Proj

SYSTEMS_IN_BLOCK = 64
SHIFT_BLOCKS = 32
WGS84 = ("EPSG", 6326)
OURS = "auth_name IN ('EPSG', 'ESRI')"
TABLES = ("geodetic_crs", "projected_crs", "compound_crs")
# PROJ prefers these to an operation of the same accuracy with a smaller area.
PREFERRED = ("NAD83 to NAD83(HARN) (47)", "GDA94 to WGS 84 (1)", "GDA2020 to WGS 84 (2)")

Key = tuple[str, Any]  # An authority and a code.


def folded(name: str) -> str:
    """As in the crate."""
    return "".join(own for own in name.lower() if own.isalnum() or own == "+")


def ellipsoid_of(own: pyproj.crs.Ellipsoid) -> dict[str, float]:
    return {"major": own.semi_major_metre, "inverse_flattening": own.inverse_flattening}


def degrees_of(meridian: pyproj.crs.PrimeMeridian) -> float:
    return math.degrees(meridian.longitude * meridian.unit_conversion_factor)


def exported(crs: pyproj.CRS) -> list[Any]:
    texts = []
    for export, fallback in ((lambda: crs.to_wkt("WKT1_GDAL"), crs.to_wkt()), (crs.to_proj4, "")):
        try:
            texts.append(export().removesuffix(" +type=crs"))
        except pyproj.exceptions.CRSError:
            texts.append(fallback)
    return [crs.to_json_dict(), *texts, crs.area_of_use and list(crs.area_of_use.bounds)]


class Registry:
    """One proj.db. Making it points pyproj at it."""

    def __init__(self, folder: Path) -> None:
        pyproj.datadir.set_data_dir(folder)
        self.db, self.proj = sqlite3.connect(folder / "proj.db"), Proj(folder / "proj.db")
        rows = self.db.execute(
            f"SELECT auth_name, code, datum_auth_name, datum_code FROM geodetic_crs WHERE {OURS} "
            "ORDER BY type != 'geographic 2D', deprecated, auth_name, coordinate_system_code NOT IN (6422, 6403), code"
        )
        self.datum_of: dict[Key, Key] = {(a, code): (b, datum) for a, code, b, datum in rows}
        self.usual_system = {datum: "{}:{}".format(*system) for system, datum in reversed(self.datum_of.items())}
        for table, below in (("projected_crs", "geodetic_crs"), ("compound_crs", "horiz_crs")):
            rows = self.db.execute(f"SELECT auth_name, code, {below}_auth_name, {below}_code FROM {table} WHERE {OURS}")
            self.datum_of |= {(a, code): self.datum_of[b, of] for a, code, b, of in rows if (b, of) in self.datum_of}

    def names(self, table: str) -> dict[Key, list[str]]:
        names = defaultdict(list)
        for authority, code, name in self.db.execute(
            f"SELECT auth_name, code, name FROM {table} WHERE {OURS} UNION ALL "
            f"SELECT auth_name, code, alt_name FROM alias_name WHERE {OURS} AND table_name = '{table}'"
        ):
            names[authority, code].append(name)
        return names

    def systems(self) -> Iterator[tuple[Key, bool]]:
        """With whether each is retired. Of two with one code, EPSG's comes first."""
        rows = " UNION ALL ".join(f"SELECT auth_name, code, deprecated FROM {own} WHERE {OURS}" for own in TABLES)
        for authority, code, is_retired in self.db.execute(f"{rows} ORDER BY auth_name"):
            if isinstance(code, int):
                yield (authority, code), bool(is_retired)

    def datums(self) -> list[Key]:
        """WGS 84 is first. Of two with one name, the earlier is meant."""
        rows = self.db.execute("SELECT auth_name, code FROM geodetic_datum ORDER BY deprecated, auth_name, code")
        return sorted((key for key in rows if key in self.usual_system), key=lambda key: key != WGS84)

    def registered_pairs(self) -> set[tuple[Key, Key]]:
        pairs = set()
        for a, source, b, target in self.db.execute(
            "SELECT source_crs_auth_name, source_crs_code, target_crs_auth_name, target_crs_code "
            "FROM coordinate_operation_view WHERE NOT deprecated AND table_name != 'conversion'"
        ):
            ends = self.datum_of.get((a, source)), self.datum_of.get((b, target))
            if ends[0] and ends[1] and ends[0] != ends[1]:
                pairs |= {(ends[0], ends[1]), (ends[1], ends[0])}
        return pairs

    def shifts(self, source: Key, target: Key) -> list[dict[str, Any]]:
        ends = self.usual_system[source], self.usual_system[target]
        found = list(self.proj.operations(*ends, DISCARD_IF_GRID_IS_MISSING))
        if any("grid" in own.pipeline for own in found):
            raise SystemExit("PROJ has found grids; run this where it has none")
        found += [own for own in self.proj.operations(*ends, IGNORE_MISSING_GRIDS) if "hgridshift" in own.pipeline]
        return [own for own in map(self.shift_of, found) if own]

    def shift_of(self, operation: Operation) -> dict[str, Any] | None:
        """None if it has a step that the crate lacks."""
        steps = []
        for text in operation.pipeline.removeprefix("+proj=pipeline").split("+step"):
            words = dict(re.findall(r"\+(\w+)=?(\S*)", text))
            if words.get("proj") not in (None, "noop", "axisswap", "unitconvert", "push", "pop", "set"):
                if not (action := self.action_of(words)):
                    return None
                steps.append({"action": action, "is_reversed": "inv" in words})
        return {
            "accuracy": operation.accuracy if operation.accuracy >= 0 else None,
            "area": operation.area,
            "is_offshore": "- offshore" in operation.area_name,
            "is_preferred": any(own in operation.name for own in PREFERRED),
            "steps": steps,
        }

    def action_of(self, words: dict[str, str]) -> dict[str, Any] | None:
        def numbers(*keys: str) -> list[float]:
            return [float(words.get(key, 0)) for key in keys]

        def globe() -> pyproj.CRS:
            given = (f"+{key}={words[key]}" for key in ("ellps", "a", "b", "rf", "f", "R", "pm") if key in words)
            return pyproj.CRS(f"+proj=longlat {' '.join(given)}")

        match words["proj"]:
            case "cart":
                return {"Cartesian": ellipsoid_of(globe().ellipsoid)}
            case "helmert" | "molobadekas" if "exact" not in words:
                sign = -1 if words.get("convention") == "coordinate_frame" else 1
                rotation = [sign * own for own in numbers("rx", "ry", "rz")]
                return {"Helmert": [numbers("x", "y", "z") + rotation + numbers("s"), numbers("px", "py", "pz")]}
            case "geogoffset":
                return {"Offset": [own / 3600 for own in numbers("dlon", "dlat")]}
            case "longlat":
                return {"Offset": [-degrees_of(globe().prime_meridian), 0]}
            case "hgridshift":
                return {"Grid": self.grid_files(words["grids"])}
        return None

    def grid_files(self, name: str) -> list[str]:
        """The names under which an NTv2 grid is passed around."""
        files = {name.rsplit(".", 1)[0] + ".gsb"}
        for original, old, is_reversed in self.db.execute(
            "SELECT original_grid_name, old_proj_grid_name, inverse_direction FROM grid_alternatives "
            "WHERE proj_grid_name = ?",
            [name],
        ):
            files |= {old or ""} | (set() if is_reversed else {original})
        return sorted({own.lower() for own in files if own.lower().endswith(".gsb")})


class Catalogue:
    def __init__(self) -> None:
        self.numbers: dict[Key, int] = {}
        self.datums: list[dict[str, Any]] = []
        self.links: list[list[dict[str, Any]]] = []
        self.systems: dict[int, tuple[int, str, list[Any]]] = {}  # The datum, the flags and the record.
        self.names: set[str] = set()

    def add(self, registry: Registry) -> None:
        """Takes what it does not have yet: systems, datums, and further names for the others."""
        self.add_datums(registry)
        for (authority, code), is_retired in registry.systems():
            if code not in self.systems:
                crs = pyproj.CRS(f"{authority}:{code}")
                has_heights = len(crs.axis_info) > 2 and not crs.is_geocentric
                flags = "e" * (authority == "ESRI") + "r" * is_retired + "h" * has_heights + "g" * crs.is_geographic
                datum = self.numbers.get(registry.datum_of.get((authority, code), ("", 0)), -1)
                self.systems[code] = datum, flags or "-", exported(crs)
        for table in TABLES:
            for (_, code), names in registry.names(table).items():
                self.names |= {f"{folded(name)} {code}" for name in names if code in self.systems}

    def add_datums(self, registry: Registry) -> None:
        # A later EPSG splits national datums off ETRS89, and moves systems onto them.
        for (authority, code), datum in registry.datum_of.items():
            if authority == "EPSG" and code in self.systems:
                self.numbers.setdefault(datum, self.systems[code][0])
        names, first_new = registry.names("geodetic_datum"), len(self.datums)
        for key in registry.datums():
            if self.numbers.setdefault(key, len(self.datums)) == len(self.datums):
                crs = pyproj.CRS(registry.usual_system[key])
                shape = {"ellipsoid": ellipsoid_of(crs.ellipsoid), "meridian": degrees_of(crs.prime_meridian)}
                self.datums.append({"name": names[key][0], "names": [], **shape})
                self.links.append([])
            own = self.datums[self.numbers[key]]
            spellings = {folded(name.removeprefix("D_")).removesuffix("ensemble") for name in names[key]}
            own["names"] = sorted(spellings.union(own["names"]))

        registered = registry.registered_pairs()
        for source, target in sorted(registered | {(own, WGS84) for own in registry.usual_system}, key=str):
            a, b = self.numbers[source], self.numbers[target]
            is_wanted = a not in (0, b) and max(a, b) >= first_new
            if is_wanted and (shifts := registry.shifts(source, target)):
                self.links[a].append({"to": b, "is_registered": (source, target) in registered, "shifts": shifts})

    def entries(self) -> dict[str, list[str]]:
        def line(value: Any) -> str:
            return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

        entries = defaultdict(list, names=sorted(self.names), datums=[line(own) for own in self.datums])
        for position, (code, (datum, flags, record)) in enumerate(sorted(self.systems.items())):
            entries["index"].append(f"{code} {datum} {flags}")
            entries[f"systems/{position // SYSTEMS_IN_BLOCK}"].append(line(record))
        for number, links in enumerate(self.links):
            entries[f"shifts/{number % SHIFT_BLOCKS}"].append(line(links))
        return entries


def main() -> None:
    warnings.simplefilter("ignore")
    os.environ["PROJ_NETWORK"] = "OFF"
    pyogrio = find_spec("pyogrio")
    if not pyogrio or not pyogrio.origin:
        raise SystemExit("pyogrio is not installed")
    catalogue = Catalogue()
    for folder in (Path(pyproj.datadir.get_data_dir()), Path(pyogrio.origin).with_name("proj_data")):
        catalogue.add(Registry(folder))
    with zipfile.ZipFile(Path(__file__).parent.with_name("data") / "catalogue.zip", "w") as archive:
        for name, lines in catalogue.entries().items():
            archive.writestr(zipfile.ZipInfo(name), "\n".join(lines), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    main()
