"""The marks that keep a cell of a CSV file from being taken for a formula, a comment or a number."""

from __future__ import annotations

import re

_MARK = "'"  # a spreadsheet's own for text
_NEEDS_MARK = re.compile(r"\s*(?:[=+\-@#']|//)")
_AS_TEXT = re.compile(r"=\"(.*)\"|'(.*?)'?")


def text_cell(text: str) -> str:
    return _MARK + text if _NEEDS_MARK.match(text) else text


def cell_text(cell: str) -> str:
    """Undoes text_cell, and the like marks by which people keep a number from being reformatted."""
    if cell.startswith(_MARK) and _NEEDS_MARK.match(cell, 1):
        return cell[1:].strip()
    match = _AS_TEXT.fullmatch(cell)
    return match[match.lastindex or 0].strip() if match else cell
