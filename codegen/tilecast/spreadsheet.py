"""Keeps a user's text from being taken for a formula or a comment in the CSV files that we write."""

from __future__ import annotations

import re

_MARK = "'"  # a spreadsheet's own for text
_NEEDS_MARK = re.compile(r"\s*(?:[=+\-@#']|//)")


def text_cell(text: str) -> str:
    return _MARK + text if _NEEDS_MARK.match(text) else text


def cell_text(cell: str) -> str:
    """Undoes text_cell."""
    return cell[1:] if cell.startswith(_MARK) and _NEEDS_MARK.match(cell, 1) else cell
