"""The builder without its compiles, which tests/wheel has."""

import os
import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parents[1] / "build")]

from builds import BASIC, write_config

from tilecast.builder import call, libraries


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current one, with a kernels.yaml and an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("TILECAST_BACKEND", "TILECAST_TARGETS", "CUDACXX", "HIPCXX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    write_config(tmp_path / "kernels.yaml", BASIC)
    return tmp_path


@pytest.fixture
def build():
    """`tilecast.build`, less the loading."""

    def build(config="kernels.yaml", backend="emulator", progress=False, **others):
        arguments = dict.fromkeys(("targets", "model", "quantize", "dtype")) | others
        return call.build(config, backend=backend, progress=progress, **arguments)

    return build


@pytest.fixture
def compiles(folder, monkeypatch):
    """The sources of each library that would have been compiled. Each is made from system.h too."""
    found, header = [], folder / "system.h"
    header.write_text("one")

    def note(self, name, sources, progress):
        found.append(sources)
        library = folder / "made.so"
        table = os.environ.get("TILECAST_HOPPER_TABLE") if name == "tilecast_choices" else None
        library.write_bytes(Path(table).read_bytes() if table else b"library %d" % len(found))
        return library, {str(header)}

    monkeypatch.setattr(libraries.Tree, "build", note)
    return found
