"""Jinja2, set up alike for sources, pages and pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2


def environment_for(folder: Path, **options: Any) -> jinja2.Environment:
    """An unknown name is an error, where Jinja would render it as nothing."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **options,
    )
