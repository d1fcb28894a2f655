"""A process's place in a run that srun, mpirun or torchrun started, and its share of the problems."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from tilecast.common.diagnostics import InputError, counted, quoted
from tilecast.tools.shapes.problem import Problem

# The variables of a rank, of the count of ranks, and of the rank within a machine. A launcher comes before
# those that may have started it. A batch script has SLURM_NTASKS too, so only a step's count shows srun.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_RANK"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
    ("PMI_RANK", "PMI_SIZE", "PMI_RANK"),
)
_VISIBLE_DEVICES = (
    "CUDA_VISIBLE_DEVICES",
    "HIP_VISIBLE_DEVICES",
    "ROCR_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
)

# Rough, and the same for every GPU: all ranks must come to the same shares without talking.
_SECONDS_FOR_ANY = 0.2
_LAUNCHES = 200
_FLOPS_PER_SECOND, _ELEMENTS_PER_SECOND = 5e14, 1e12


class Rank(NamedTuple):
    number: int = 0
    ranks: int = 1
    local: int = 0

    def path(self, table: Path) -> Path:
        if self.ranks == 1:
            return table
        return table.with_name(f"{table.stem}.rank{self.number}-of-{self.ranks}{table.suffix}")

    def share(self, problems: Iterable[Problem]) -> list[Problem]:
        """The longest first, each to the rank that has least. They come back in their own order."""
        owners = dict.fromkeys(problems, 0)
        loads = [(0.0, rank) for rank in range(self.ranks)]
        for problem in sorted(owners, key=lambda problem: (-tuning_seconds(problem), problem)):
            load, owners[problem] = loads[0]
            heapq.heapreplace(loads, (load + tuning_seconds(problem), owners[problem]))
        return [problem for problem, owner in owners.items() if owner == self.number]

    def gpu(self, visible: int, environment: Mapping[str, str]) -> int:
        """Which of the visible GPUs is its own. A launcher may have hidden the other ranks' from it."""
        if self.local >= visible and not any(name in environment for name in _VISIBLE_DEVICES):
            raise InputError(
                f"rank {self.number} is number {self.local} on a machine with {counted(visible, 'GPU')}",
                hint="start one rank for each GPU: ranks that share one spoil each other's times",
            )
        return self.local % visible


def find_rank(environment: Mapping[str, str]) -> Rank:
    for names in _LAUNCHERS:
        if not all(name in environment for name in names):
            continue
        for name in names:
            if not environment[name].isdecimal() or len(environment[name]) > 6:
                raise InputError(f"{name} is {quoted(environment[name])}; it must be a whole number")
        rank = Rank(*(int(environment[name]) for name in names))
        if rank.number >= rank.ranks:
            raise InputError(f"{names[0]} is {rank.number}; it must be less than {names[1]}, {rank.ranks}")
        return rank
    return Rank()


def tuning_seconds(problem: Problem) -> float:
    elements = problem.batch * problem.n * problem.k
    return _SECONDS_FOR_ANY + _LAUNCHES * (
        problem.flops / _FLOPS_PER_SECOND + elements / _ELEMENTS_PER_SECOND
    )
