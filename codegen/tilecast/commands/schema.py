"""`tilecast schema`."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from tilecast.generator.config.schema import config_schema
from tilecast.generator.ops import OPERATIONS


def add_arguments(_: ArgumentParser) -> None:
    """It takes none."""


def run(_: Namespace) -> int:
    print(json.dumps(config_schema(OPERATIONS), indent=2))
    return 0
