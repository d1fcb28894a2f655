"""Reads a built dispatch library, with no GPU."""

from __future__ import annotations

import re
from pathlib import Path

from builds import ROOT, run


def exported(library: Path) -> set[str]:
    return {line.split()[-1] for line in run("nm", "--dynamic", "--defined-only", library).splitlines()}


def api_functions() -> set[str]:
    header = (ROOT / "include/tilecast/tilecast.h").read_text()
    return {"tilecast_gemm_library", *re.findall(r"^TILECAST_API .*?(\w+)\(", header, re.MULTILINE)}


def needed(library: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "--dynamic", library))
