"""A tuning table's runs: one for each device."""

from __future__ import annotations

from tilecast.generator.config import words
from tilecast.tools.measure.launch import EMULATOR, Device
from tilecast.tools.report.runs import Ratio, Result, Run
from tilecast.tools.tuning.journal import read_results

MODEL = Ratio("model vs tuned", "The speed of the cost model's choice over that of the fastest candidate.")
_BANDS = ((16, "M up to 16"), (128, "M 17 to 128"), (1024, "M 129 to 1,024"))
_LAST_BAND = "M over 1,024"


def read_runs(path: str) -> list[Run]:
    table = read_results(path)
    runs: dict[Device, Run] = {}
    for (device, problem), record in sorted(table.records.items(), key=lambda item: item[0]):
        if device not in runs:
            runs[device] = _start(path, device)
        run = runs[device]
        run.failures += [f"{problem}: {launch}: {why}" for launch, why in sorted(record.failures.items())]
        if winner := record.winner:
            result = Result(
                problem,
                next((name for most, name in _BANDS if problem.m <= most), _LAST_BAND),
                winner.instance,
                winner.split_k,
                record.times[winner],
                {MODEL: ratio} if (ratio := record.model_ratio) else {},
                record.model.instance if record.model else None,
                frozenset(launch.instance for launch in record.times),
            )
            run.results.append(result)
    for run in runs.values():
        if table.part:
            run.remarks.append(f"This is the share of rank {table.part.rank} of {table.part.ranks} alone.")
    return list(runs.values())


def _start(path: str, device: Device) -> Run:
    run = Run(path, str(device), None, device.compute_units, "tuned choice", "model's choice")
    if device.measured_on == EMULATOR:
        run.remarks.append("These are the emulator's times, on a CPU. They say nothing of any GPU's speed.")
    elif device.target in words.TARGET_NAMES:
        run.target = words.read_target(device.target)
    return run
