from pathlib import Path

import pytest

from tilecast.common.diagnostics import Errors
from tilecast.generator.config.files import read_files
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops import OPERATIONS
from tilecast.generator.sweep.expand import expand


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def expansion():
    errors, selection = Errors(), Selection()
    entries = read_files([str(Path(__file__).with_name("instances.yaml"))], OPERATIONS, selection, errors)
    found = expand(entries, selection, errors)
    errors.stop_if_any()
    return found
