"""Finds a library in the cache, or builds it there."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tilecast.builder import cache
from tilecast.builder.progress import Progress
from tilecast.builder.sources import instances_of, library_sources, table_sources
from tilecast.builder.toolchain import Toolchain, find_toolchain
from tilecast.builder.tree import Tree
from tilecast.common import files, locations
from tilecast.common.diagnostics import InputError, counted, listed

_NAME = "tilecast_gemm"
_TABLE_NAME = "tilecast_choices"


def build_library(
    configs: Sequence[str],
    *,
    targets: Sequence[str],
    backend: str | None,
    model: object,
    quantize: str | None,
    dtypes: Sequence[str],
    shows_progress: bool,
) -> Path:
    """Returns the library's file in the cache. Raises InputError or RejectedError."""
    if model is None and quantize is not None:
        raise InputError("quantize is for a model's layers, and no model is given")
    toolchain, progress = find_toolchain(backend, targets), Progress(shows_progress)
    builder = _Builder(toolchain, progress)
    paths = configs or [str(locations.default_config())]
    if model is None:
        expansion = instances_of(paths, toolchain.targets, dtypes)
    else:
        # Only here, since a build from the cache has no time for them.
        from tilecast.builder import needs
        from tilecast.builder.model import read_model

        offered = instances_of(paths, toolchain.targets, ())
        if not configs:
            offered = needs.with_fp16_twins(offered)
        with read_model(model, quantize, dtypes) as workload:
            what = "the cost model, to choose the model's instances"
            table = builder.get(_TABLE_NAME, table_sources(offered, _TABLE_NAME), what)
            expansion = needs.needed_instances(workload, offered, table)
    count = counted(sum(map(len, expansion.by_target().values())), "instance")
    return builder.get(_NAME, library_sources(expansion, _NAME), count)


class _Builder:
    def __init__(self, toolchain: Toolchain, progress: Progress) -> None:
        self._toolchain, self._progress = toolchain, progress
        self._facts = toolchain.identity, cache.digest(cache.own_sources())
        # A build folder is tied to the paths of its sources and its tools.
        paths = str(locations.cmake_dir()), toolchain.cmake, toolchain.ninja
        self._tree = cache.folder_for("builds", self._facts, paths)

    def get(self, name: str, sources: Mapping[str, bytes], description: str) -> Path:
        path = cache.folder_for("libraries", self._facts, cache.digest(sources)) / f"lib{name}.so"
        if _is_finished(path):
            return path
        try:
            with cache.locked(self._tree, lambda: self._progress.say("waiting for another build")) as lock:
                if not _is_finished(path):
                    self._build(path, name, sources, description, lock)
        except OSError as error:
            raise InputError(
                f"cannot build in {error.filename or self._tree}: {error.strerror}",
                hint="XDG_CACHE_HOME names the folder that holds the cache",
            ) from None
        return path

    def _build(
        self, path: Path, name: str, sources: Mapping[str, bytes], description: str, lock: int
    ) -> None:
        toolchain, start = self._toolchain, time.monotonic()
        targets = listed(toolchain.targets, "and")
        self._progress.say(f"building {description} ({targets}, {toolchain.backend})")
        library, inputs = Tree(self._tree, toolchain, lock).build(name, sources, self._progress)
        path.parent.mkdir(parents=True, exist_ok=True)
        # With the lock of its own folder, since another installation of tilecast has another tree.
        with cache.locked(path.parent, lambda: None):
            if not _is_finished(path):
                files.replace(path, library.read_bytes())
                cache.record_inputs(path.parent, {*inputs, path.name})
        self._progress.say(f"built {path} in {time.monotonic() - start:.0f} s")


def _is_finished(library: Path) -> bool:
    """The record is written last, and names the library too."""
    return cache.recorded_inputs(library.parent) is not None
