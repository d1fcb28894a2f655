"""Fills the caches of the peers that compile their kernels at first use, which takes seconds a shape."""

from __future__ import annotations

import contextlib
import queue
import sys
import threading
from collections.abc import Iterable

from tilecast.common.diagnostics import InputError, listed
from tilecast.tools.compare import peers
from tilecast.tools.compare.comparer import Comparer, Settings
from tilecast.tools.measure.worker import CallError, Setup, Worker
from tilecast.tools.measure.workload import AnyWorkload


def precompile(setup: Setup, settings: Settings, workloads: Iterable[AnyWorkload], jobs: int) -> None:
    """Each job is a worker that runs those peers once on its share. The timed run reports any failure."""
    wanted = peers.LIBRARIES if settings.peers is None else settings.peers
    names = [name for name in wanted if peers.PEERS[name].compiles and peers.is_installed(name)]
    # Those peers run only products with block or group scales.
    waiting: queue.SimpleQueue[AnyWorkload] = queue.SimpleQueue()
    for workload in dict.fromkeys(workloads):
        if names and workload.has_scales_along_k:
            waiting.put(workload)
    if waiting.empty():
        print("tilecast: note: --compile-jobs has no effect: no peer has kernels to compile", file=sys.stderr)
        return
    print(f"tilecast: compiling the kernels of {listed(names, 'and')}", file=sys.stderr)

    def work() -> None:
        with contextlib.closing(Worker(setup)) as worker, contextlib.suppress(queue.Empty, InputError):
            while True:
                comparer = Comparer(worker, settings._replace(peers=names), waiting.get_nowait(), _ignore)
                with contextlib.suppress(CallError):
                    comparer.compile_peers()

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(jobs, waiting.qsize()))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _ignore(_kind: str, _text: str) -> None:
    """The timed run makes the same remarks."""
