"""Several runs as one, for the tables and the plot."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tilecast.tools.report.runs import Result, Run
from tilecast.tools.shapes.attention import Attention

Groups = dict[str, list[Result]]


def median_results(runs: Sequence[Run]) -> Groups:
    """Of each shape, the result with the median ratio, so that both of its times are from one run."""
    is_one_device = len({run.device for run in runs}) == 1
    repeats: dict[str, dict[object, list[Result]]] = {}
    for run in runs:
        for result in run.results:
            group = result.group if is_one_device else f"{result.group} on {run.device}".strip()
            shape = result.problem, result.extras, next(iter(result.ratios), None)
            repeats.setdefault(group, {}).setdefault(shape, []).append(result)
    return {group: [_median(each) for each in shapes.values()] for group, shapes in repeats.items()}


def _median(results: list[Result]) -> Result:
    return sorted(results, key=lambda result: result.ratio or 1 / result.us)[(len(results) - 1) // 2]


def sizes_heading(results: Iterable[Result]) -> str:
    """What the three sizes of their labels are."""
    kinds = ("batch×queries×keys" if isinstance(r.problem, Attention) else "M×N×K" for r in results)
    return " or ".join(sorted(set(kinds)))


def labels(results: Sequence[Result]) -> list[str]:
    """Each one's sizes, and whichever of its other words the results do not all share."""
    words = [[r.problem.dtype, r.problem.layout, *r.problem.features, *r.extras.split()] for r in results]
    shared = set(words[0]).intersection(*words)
    return [
        " ".join(["×".join(map(str, result.problem[:3])), *(word for word in own if word not in shared)])
        for result, own in zip(results, words)
    ]
