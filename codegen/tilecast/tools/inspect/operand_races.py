"""Finds writes to registers that a wgmma in flight may still read as its first operand."""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.tools.inspect import nvidia_isa
from tilecast.tools.inspect.control_flow import Graph
from tilecast.tools.inspect.kernel import Code

_OLDEST = 8  # more groups than any wait leaves in flight

# Registers, each with the number of groups that were committed since a wgmma took it, its own included.
InFlight = frozenset[tuple[int, int]]


def find_operand_races(code: Code) -> Iterator[str]:
    if not any(nvidia_isa.register_operand(code.instructions[index]) for index in code.matrix):
        return
    graph = Graph(code)
    at_start: dict[int, InFlight] = {0: frozenset()}
    pending, races = [0], set()
    while pending:
        start = pending.pop()
        in_flight = at_start[start]
        for index in graph.blocks[start]:
            text = code.instructions[index]
            if in_flight and any(register in nvidia_isa.written(text) for register, _ in in_flight):
                races.add(index)
            in_flight = _after(text, in_flight)
        for successor in graph.successors[start]:
            if successor not in at_start or not in_flight <= at_start[successor]:
                at_start[successor] = in_flight | at_start.get(successor, frozenset())
                pending.append(successor)
    if races:
        yield f"`{code.instructions[min(races)]}` writes a register that a wgmma may still read"


def _after(text: str, in_flight: InFlight) -> InFlight:
    if nvidia_isa.is_wgmma(text):
        ended = int(nvidia_isa.ends_group(text))
        taken = in_flight | {(register, 0) for register in nvidia_isa.register_operand(text)}
        return frozenset((register, min(groups + ended, _OLDEST)) for register, groups in taken)
    if (left := nvidia_isa.groups_left_by(text)) is not None:
        return frozenset((register, groups) for register, groups in in_flight if groups <= left)
    return in_flight
