"""Where the files beside the Python code are, in an installed package and in a checkout."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def templates_dir() -> Path:
    return _root() / "templates"


def cmake_dir() -> Path:
    return _root() / "cmake"


def source_dirs() -> list[Path]:
    """What CMake and the compilers read."""
    return [_root() / name for name in ("cmake", "include", "src")]


def default_config() -> Path:
    return _root() / "configs/default.yaml"


def target_table() -> Path:
    return _root() / "include/tilecast/arch/targets.hpp"


def dtype_table() -> Path:
    return _root() / "include/tilecast/core/dtypes.hpp"


def _root() -> Path:
    return _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parents[1]
