"""`tilecast select`: a library's choice for each shape, and why."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from tilecast.common.diagnostics import InputWarning, counted, printable
from tilecast.common.printing import json_array, table_lines
from tilecast.generator.config import words
from tilecast.tools.shapes import lists
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import Place
from tilecast.tools.shapes.selector import Candidate, Explanation, Selector
from tilecast.tools.shapes.values import read_optional

_NUMBERS = ("m", "n", "k", "split_k")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("library", metavar="LIBRARY", help="a shared library that tilecast built")
    lists.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one array of records")
    parser.add_argument(
        "--why", action="store_true", help="also show why each other instance lost or is ruled out"
    )
    parser.add_argument("--tuning", metavar="TABLE", help="use this table in place of the library's own")
    parser.add_argument("--name", metavar="NAME", help="which library, if the file holds several")
    device = parser.add_argument_group("in place of a GPU")
    device.add_argument("--target", help="one of the library's (default: the GPU's, or else its only one)")
    device.add_argument("--compute-units", metavar="COUNT", help="default: the GPU's, or the target's usual")


def run(options: Namespace) -> int:
    selector = _open(options)
    shapes = lists.read_shapes(options, selector)
    ask = selector.explain if options.why else selector.choose
    choices = {problem: ask(problem) for problem in shapes.problems}
    if options.json:
        records = (_record(p, shapes.problems[p], e, selector, options.why) for p, e in choices.items())
        print(json_array(records))
        return 0
    emulated = "emulated " if selector.backend == "emulator" else ""
    print(f"{emulated}{selector.target} with {counted(selector.compute_units, 'compute unit')}")
    for line in (_explanations if options.why else _table)(choices, shapes.problems):
        print(printable(line))
    return 0


def _open(options: Namespace) -> Selector:
    target = read_optional("--target", options.target, lambda text: words.read_target(text).name)
    units = read_optional("--compute-units", options.compute_units, words.read_number)
    selector = Selector(options.library, name=options.name, target=target, compute_units=units)
    if options.tuning is not None:
        selector.load_tuning(options.tuning)
    for warning in selector.tuning_warnings():
        print(InputWarning(warning), file=sys.stderr)
    return selector


def _record(
    problem: Problem, place: Place, explanation: Explanation, selector: Selector, why: bool
) -> dict[str, object]:
    choice = explanation.choice
    record = {
        **problem._asdict(),
        **_candidate_record(choice),
        "basis": explanation.basis,
        "reason": explanation.reason,
        "target": selector.target,
        "compute_units": selector.compute_units,
        "source": str(place),
        "group": place.group,
    }
    if why:
        others = (candidate for candidate in explanation.candidates if candidate != choice)
        record["lost"] = [{**_candidate_record(c), "transposes": c.transposes} for c in others]
        record["ruled_out"] = [{"instance": name, "reason": r} for name, r in explanation.refusals.items()]
    return record


def _candidate_record(candidate: Candidate) -> dict[str, object]:
    return {
        "instance": candidate.instance,
        "split_k": candidate.split_k,
        "schedule": candidate.schedule,
        "workspace_bytes": candidate.workspace_bytes,
        "estimated_us": round(candidate.estimated_us, 3),
    }


def _table(choices: dict[Problem, Explanation], places: dict[Problem, Place]) -> list[str]:
    rows = [
        {
            "group": places[problem].group,
            **{key: str(getattr(problem, key)) for key in ("m", "n", "k", "dtype", "layout")},
            "features": " ".join(problem.features),
            "instance": explanation.choice.instance,
            "split_k": str(explanation.choice.split_k),
            "reason": explanation.reason,
        }
        for problem, explanation in choices.items()
    ]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    return table_lines({key: cells for key, cells in columns.items() if any(cells)}, _NUMBERS)


def _explanations(choices: dict[Problem, Explanation], places: dict[Problem, Place]) -> Iterator[str]:
    for problem, explanation in choices.items():
        place, choice = places[problem], explanation.choice
        yield ""
        yield f"{problem}  ({', '.join(filter(None, [str(place), place.group]))})"
        yield f"  chosen: {_describe(choice)}"
        yield f"    {explanation.reason}"
        best: dict[str, Candidate] = {}
        for candidate in explanation.candidates:
            if candidate != choice:
                best.setdefault(candidate.instance, candidate)
        if best:
            yield "  lost, each at its best split_k, with the model's estimate and its ratio to the choice's:"
        for candidate in best.values():
            ratio = candidate.estimated_us / choice.estimated_us
            yield f"    {candidate.estimated_us:10,.1f} us {ratio:6.2f}x  {_describe(candidate)}"
        by_reason: dict[str, list[str]] = {}
        for instance, reason in explanation.refusals.items():
            by_reason.setdefault(reason, []).append(instance)
        for reason, instances in by_reason.items():
            yield f"  ruled out: {reason}"
            yield from (f"    {instance}" for instance in instances)


def _describe(candidate: Candidate) -> str:
    transposed = ", transposed" if candidate.transposes else ""
    return f"{candidate.instance}, split_k {candidate.split_k}, {candidate.schedule}{transposed}"
