"""Rows as a table of text or HTML, and the line that shows progress."""

import html
import sys
import time
from typing import Any

CELL_CHARS = 80
SECONDS_BETWEEN_LINES = 0.5


def shortened(text: str) -> str:
    return text if len(text) <= CELL_CHARS else text[: CELL_CHARS - 1] + "…"


def as_text(names: list[str], rows: list[list[str]], has_more: bool) -> str:
    rows = [[cell if "\n" in cell else shortened(cell) for cell in row] for row in rows]
    widths = [max(len(line) for cell in column for line in cell.split("\n")) for column in zip(names, *rows, strict=True)]
    rule = "+" + "".join("-" * (width + 2) + "+" for width in widths)

    def lines(row: list[str]) -> list[str]:
        cells = [cell.split("\n") for cell in row]
        return [
            "|" + "".join(f" {cell[line] if line < len(cell) else '':{width}} |" for cell, width in zip(cells, widths, strict=True))
            for line in range(max(map(len, cells), default=0))
        ]

    body = [line for row in rows for line in lines(row)]
    return "\n".join([rule, *lines(names), rule, *body, rule, *["…"] * has_more]) if names else ""


def as_html(names: list[str], rows: list[list[str]], has_more: bool) -> str:
    def row(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(shortened(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows + [["…"] * len(names)] * has_more)
    return f"<table><thead>{row('th', names)}</thead><tbody>{body}</tbody></table>" if names else ""


class Progress:
    """Shows one line in a notebook or on a terminal, and takes it away again."""

    def __init__(self) -> None:
        self.shown_at = 0.0
        self.handle: Any = None

    def __call__(self, line: str) -> None:
        if time.monotonic() - self.shown_at >= SECONDS_BETWEEN_LINES:
            self.shown_at = time.monotonic()
            self.show(line)

    def clear(self) -> None:
        if self.shown_at:
            self.show("")

    def show(self, line: str) -> None:
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            from IPython.display import DisplayHandle, Pretty

            if self.handle:
                self.handle.update(Pretty(line))
            else:
                self.handle = DisplayHandle()
                self.handle.display(Pretty(line))
        elif sys.stderr and sys.stderr.isatty():
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
