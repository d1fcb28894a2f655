"""Captures, verifies and times the calls of any operation, whether they are ours or a peer's."""

from __future__ import annotations

import functools
import time
from collections.abc import Hashable, Sequence
from typing import Any, Callable, NamedTuple, Protocol

from tilecast.binding.memory import Array
from tilecast.tools.measure.machine import Machine, Work

NAN_BYTE = 0xFF
_FOREIGN_FLOATS = 4096
_HOST_CALLS = 128  # few enough to fit in the launch queue, so that no call waits for the GPU


class Output(Protocol):
    """Where an operation's result goes in each copy of its operands, and what it should be."""

    def spoil(self, copy: int) -> None: ...

    def error(self, copy: int) -> float:
        """The norm of the difference from the reference, over that of the reference."""

    def fault(self, copy: int, *, is_ours: bool) -> str | None: ...


class Contender(NamedTuple):
    """One way to compute a result."""

    calls: Sequence[Callable[[], Any]]  # one for each copy of the operands
    output: Output
    is_ours: bool = False
    workspace: Array | None = None
    # For calls that write elsewhere: takes a copy and what its call returned, and moves the result to
    # `output`. It must leave no result behind, or a graph that launches nothing would pass.
    collect: Callable[[int, Any], None] | None = None


class _Chain(NamedTuple):
    contenders: Sequence[Contender]

    def call(self, copy: int) -> list[Any]:
        return [each.calls[copy]() for each in self.contenders]

    def collect(self, copy: int, returned: list[Any]) -> None:
        for each, result in zip(self.contenders, returned):
            if each.collect:
                each.collect(copy, result)

    def spoil(self, copy: int) -> None:
        for each in self.contenders:
            each.output.spoil(copy)

    def error(self, copy: int) -> float:
        return max(each.output.error(copy) for each in self.contenders)

    def fault(self, copy: int, *, is_ours: bool) -> str | None:
        faults = (each.output.fault(copy, is_ours=is_ours) for each in self.contenders)
        return next(filter(None, faults), None)


def chained(contenders: Sequence[Contender]) -> Contender:
    """One call makes a call of each, with no foreign kernel between them. Each one's result is verified."""
    chain, copies = _Chain(contenders), min(len(each.calls) for each in contenders)
    calls = [functools.partial(chain.call, copy) for copy in range(copies)]
    return Contender(calls, chain, all(each.is_ours for each in contenders), collect=chain.collect)


class Graph(NamedTuple):
    replay: Work
    repeats: int
    contender: Contender  # whose memory must outlive the graph
    error: float
    first_call_us: float | None  # of the host


class Graphs:
    """Each has been verified."""

    def __init__(self, machine: Machine, *, is_emulated: bool, back_to_back: bool) -> None:
        self._machine, self._is_emulated, self._back_to_back = machine, is_emulated, back_to_back
        self._graphs: dict[Hashable, Graph] = {}
        self._foreign = machine.uniform(_FOREIGN_FLOATS)
        self._run_foreign_kernel()  # loads it

    def __getitem__(self, key: Hashable) -> Graph:
        return self._graphs[key]

    def clear(self) -> None:
        self._graphs.clear()

    def _run_foreign_kernel(self) -> None:
        """Our kernels overlap with each other, but in a model the one before is usually somebody else's."""
        self._foreign += 1

    def add(self, key: Hashable, contender: Contender, repeats: int) -> str | None:
        """Captures a graph of so many calls, and verifies the last of a replay. Returns what is wrong."""
        calls, output, collect = contender.calls, contender.output, contender.collect
        returned: dict[int, object] = {}  # kept, so that results which a call allocates rotate too

        def run() -> None:
            for index in range(repeats):
                returned[index % len(calls)] = calls[index % len(calls)]()
                if not self._back_to_back:
                    self._run_foreign_kernel()

        first_call_us = None
        if not self._is_emulated:
            # It may compile and load kernels, and allocate a workspace. A capture allows none of that.
            start = time.perf_counter()
            first = calls[0]()
            first_call_us = (time.perf_counter() - start) * 1e6
            if collect:
                collect(0, first)
        replay, last = self._machine.capture(run), (repeats - 1) % len(calls)
        output.spoil(last)
        if contender.workspace is not None:
            contender.workspace[:] = NAN_BYTE
        replay()
        if collect:
            collect(last, returned[last])
        fault = output.fault(last, is_ours=contender.is_ours)
        if fault is None:
            self._graphs[key] = Graph(replay, repeats, contender, output.error(last), first_call_us)
        return fault

    def time(self, order: Sequence[Hashable]) -> list[float]:
        """The device's microseconds for one call, of each in turn."""
        graphs = [self._graphs[key] for key in order]
        times = self._machine.time([graph.replay for graph in graphs])
        return [us / graph.repeats for us, graph in zip(times, graphs)]

    def time_host(self, order: Sequence[Hashable]) -> list[float]:
        """The host's, outside a graph. Addresses change from call to call, as from layer to layer."""
        count, times = 1 if self._is_emulated else _HOST_CALLS, []
        for key in order:
            calls = self._graphs[key].contender.calls
            batch = [calls[index % len(calls)] for index in range(count)]
            self._machine.wait()
            start = time.perf_counter()
            for call in batch:
                call()
            times.append((time.perf_counter() - start) * 1e6 / count)
        return times
