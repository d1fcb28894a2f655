"""Candidates that misbehave, and runs that are cut short."""

from __future__ import annotations

import os
import select
import signal
import subprocess
from pathlib import Path

import pytest
from tuning_runs import COMMAND, Outcome, by_m, shapes, tilecast

from tilecast.tools.tuning.journal import journaled

CULPRIT = "16x64x64"


def tune(library: str, *options: object) -> Outcome:
    # With one step of K, the culprit has one candidate.
    Path("shapes.csv").write_text("m,n,k,dtype\n5,64,64,bf16\n")
    return tilecast("tune", library, "shapes.csv", "-o", "table.csv", "--candidates", "all", *options)


@pytest.mark.parametrize(
    ("fault", "spared", "reason"),
    [
        ("CRASH", 0, "crashed with signal 11"),
        ("CRASH", 1, "crashed with signal 11"),
        ("KILL", 0, "crashed with signal 9"),
        ("HANG", 0, "no answer within 3 s"),
        ("WRONG", 0, "wrong result in 1 of 320 elements"),
        ("IDLE", 0, "wrong result in 320 of 320 elements"),
    ],
)
def test_a_faulty_candidate_is_recorded_and_the_others_are_timed(
    faulty: str, monkeypatch: pytest.MonkeyPatch, fault: str, spared: int, reason: str
) -> None:
    monkeypatch.setenv(f"FAULT_{fault}", CULPRIT)
    monkeypatch.setenv("FAULT_AFTER", str(spared))
    outcome = tune(faulty, *(["--timeout", 3] if fault == "HANG" else []))
    assert outcome.status == 0
    assert reason in outcome.err
    result = by_m("table.csv")[5]
    assert [(CULPRIT in launch.instance, reason in why) for launch, why in result.failures.items()] == [
        (True, True)
    ]
    assert len({launch.instance for launch in result.times}) == 3
    assert not any(CULPRIT in launch.instance for launch in result.times)


def test_a_failure_is_tried_again_only_on_request(faulty: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("FAULT_IDLE", "gfx942")
    outcome = tune(faulty)
    assert (outcome.status, "every candidate failed" in outcome.err) == (1, True)
    monkeypatch.delenv("FAULT_IDLE")
    assert tune(faulty).status == 1
    assert tune(faulty, "--retune").status == 0
    assert not by_m("table.csv")[5].failures


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_loses_nothing_and_resumes(faulty: str, sent: signal.Signals) -> None:
    arguments = ["tune", faulty, shapes(1, 2, 3, 4), "-o", "table.csv", "--candidates", "2"]
    environment = {**os.environ, "FAULT_HANG": "gfx942", "FAULT_M": "3"}
    with subprocess.Popen(
        [*COMMAND, *arguments],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as process:
        assert any(line.startswith("hanging") for line in process.stderr)
        kept = {key.problem.m: result for key, result in journaled("table.csv").items()}
        process.send_signal(sent)
        assert process.wait(60) == (-sent if sent == signal.SIGKILL else 130)
        # The pipe ends only when the hung worker has gone too.
        while select.select([process.stderr], [], [], 60)[0] or pytest.fail("the worker lives on"):
            if not os.read(process.stderr.fileno(), 4096):
                break
    assert sorted(kept) == [1, 2]
    assert by_m("table.csv") == ({} if sent == signal.SIGKILL else kept)

    assert "of which 2 before this run" in tilecast(*arguments).out
    results = by_m("table.csv")
    assert {m: results[m] for m in kept} == kept
    assert [(len(results[m].times), results[m].failures) for m in (3, 4)] == [(2, {})] * 2
