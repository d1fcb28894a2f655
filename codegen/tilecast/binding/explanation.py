"""How a library would run a product, and why. It needs no NumPy."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

from tilecast.binding import c_api, explain_api
from tilecast.binding.error import Error
from tilecast.binding.handle import Handle

SCHEDULES = {number: name for name, number in c_api.SCHEDULES.items()}
BASES = ("model", "row", "demand", "other_units", "not_built", "passed_over")


class Candidate(NamedTuple):
    instance: str
    split_k: int
    schedule: str  # "grid" or "persistent"
    workspace_bytes: int
    estimated_us: float  # by the cost model
    transposes: bool = False  # it runs as B * transpose(A), which a problem that names it does not


class Explanation(NamedTuple):
    choice: Candidate
    reason: str
    candidates: list[Candidate]  # the model's best first
    refusals: dict[str, str]  # by instance, why it cannot serve
    basis: str  # a tilecast_basis, such as "model" or "row"


def explain(
    handle: Handle, problem: c_api.Problem, device: explain_api.Device, *, with_candidates: bool
) -> Explanation:
    """Raises Error if nothing serves."""
    answer = ask(handle, problem, device)
    reason = answer.reason.decode(errors="replace")
    if answer.status != c_api.SUCCESS:
        raise Error(reason, handle.api.tilecast_status_name(answer.status).decode())
    rows = (explain_api.Candidate * (answer.candidate_count if with_candidates else 0))()
    if rows:
        rows[0].struct_size = ctypes.sizeof(explain_api.Candidate)
        ask(handle, problem, device, rows)
    transposes = any(row.chosen and row.transposes for row in rows)
    return Explanation(
        _candidate(answer, transposes),
        reason,
        [_candidate(row, bool(row.transposes)) for row in rows if row.instance and not row.refusal],
        {row.instance.decode(): row.refusal.decode() for row in rows if row.refusal},
        BASES[answer.basis],
    )


def ask(
    handle: Handle,
    problem: c_api.Problem,
    device: explain_api.Device,
    rows: ctypes.Array[explain_api.Candidate] | None = None,
) -> explain_api.Explanation:
    answer = explain_api.Explanation()
    handle.check(handle.api.tilecast_explain(handle.pointer, problem, device, answer, rows, len(rows or ())))
    return answer


def _candidate(row: explain_api.Candidate | explain_api.Explanation, transposes: bool) -> Candidate:
    if not row.instance:  # an empty product runs nothing
        return Candidate("", 1, "grid", 0, 0.0)
    schedule = SCHEDULES[row.schedule]
    return Candidate(
        row.instance.decode(), row.split_k, schedule, row.workspace_bytes, row.estimate_us, transposes
    )
