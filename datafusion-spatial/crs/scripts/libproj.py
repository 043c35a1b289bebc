"""PROJ's list of operations between two systems, which pyproj gives only with all grids assumed."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyproj

PARTIAL_INTERSECTION = 1
DISCARD_IF_GRID_IS_MISSING, IGNORE_MISSING_GRIDS = 1, 2


@dataclass
class Operation:
    name: str
    accuracy: float  # In metres, or -1 if it is not known.
    area: list[float]  # West, south, east and north.
    area_name: str
    pipeline: str


class Proj:
    """The library that pyproj's wheel for Linux brings."""

    def __init__(self, database: Path) -> None:
        libraries = Path(pyproj.__file__).parent.with_name("pyproj.libs")
        self.library = ctypes.CDLL(str(next(libraries.glob("libproj*"))))
        self.context = ctypes.c_void_p()
        self.context = self.pointer("context_create")
        self.call("context_set_database_path", ctypes.c_int, bytes(database), None, None)
        self.call("context_set_enable_network", ctypes.c_int, 0)
        self.call("log_level", ctypes.c_int, 0)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        function = getattr(self.library, f"proj_{name}")
        function.restype = result
        return function(self.context, *arguments)

    def pointer(self, name: str, *arguments: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.call(name, ctypes.c_void_p, *arguments))

    def operations(self, source: str, target: str, grids: int) -> Iterator[Operation]:
        """As `proj_create_crs_to_crs` finds them, in its order, without the ballpark ones."""
        factory = self.pointer("create_operation_factory_context", None)
        self.call("operation_factory_context_set_spatial_criterion", None, factory, PARTIAL_INTERSECTION)
        self.call("operation_factory_context_set_grid_availability_use", None, factory, grids)
        ends = [self.pointer("create", code.encode()) for code in (source, target)]
        found = self.pointer("create_operations", *ends, factory)
        self.library.proj_get_name.restype = ctypes.c_char_p
        for index in range(self.library.proj_list_get_count(found) if found else 0):
            own = self.pointer("list_get", found, index)
            pipeline = self.call("as_proj_string", ctypes.c_char_p, own, 0, None)
            if not pipeline or self.call("coordoperation_has_ballpark_transformation", ctypes.c_int, own):
                continue
            sides, area_name = [ctypes.c_double(side) for side in (-180, -90, 180, 90)], ctypes.c_char_p()
            self.call("get_area_of_use", ctypes.c_int, own, *map(ctypes.byref, sides), ctypes.byref(area_name))
            yield Operation(
                name=self.library.proj_get_name(own).decode(),
                accuracy=self.call("coordoperation_get_accuracy", ctypes.c_double, own),
                area=[side.value for side in sides],
                area_name=(area_name.value or b"").decode(),
                pipeline=pipeline.decode(),
            )
