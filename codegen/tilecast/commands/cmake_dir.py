"""`tilecast cmake-dir`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tilecast.common import locations


def add_arguments(_: ArgumentParser) -> None:
    """It takes none."""


def run(_: Namespace) -> int:
    print(locations.cmake_dir())
    return 0
