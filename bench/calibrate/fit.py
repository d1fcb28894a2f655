"""Fits the cost model's constants to measured times, and writes them into their header."""

from __future__ import annotations

import argparse
import math
import re
import sys
from pathlib import Path

import numpy as np
from model import Floats, Header, Model, rounded  # first, as it puts tilecast on the path
from scipy.optimize import minimize

from tilecast.binding import c_api
from tilecast.common.diagnostics import InputError, counted
from tilecast.tools.measure.options import read_count
from tilecast.tools.report.from_results import Line, read_lines
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import Skipped
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.shapes.skipped import describe_skipped

SOFTNESS = 0.02  # a plan whose estimate is this far behind the best counts 1 / e as much
ERROR_WEIGHT = 2
FORGIVEN_BIAS = 0.9
SLOWEST_WEIGHED = 2  # times a shape's fastest
LARGEST_CHANGE = 10  # of a constant in one fit, as a factor
RESTRAINT = 2e-5  # what it costs to change a constant by a factor of e, so that only the times move it
ITERATIONS = 300


class Samples:
    """Measured times, shape after shape, and the library's own estimates of them."""

    def __init__(self, model: Model, selector: Selector, lines: list[Line]) -> None:
        self._model = model
        kept = []
        # The model knows no layers or extras, and a column-major C may have run as the transposed product.
        usable = (
            (line.problem, line)
            for line in lines
            if isinstance(line.problem, Problem) and not line.extras and line.problem.layout[2] == "r"
        )
        for problem, line in sorted(usable, key=lambda pair: (pair[0], pair[1].us)):
            call = selector.describe(problem, selector.target)
            if re.match(r"(gfx|sm_)\d", line.instance):
                call.instance, call.split_k = line.instance.encode(), line.split_k or 0
                call.schedule = c_api.SCHEDULES.get(line.schedule, 0)
            if model.add(selector, call):
                kept.append(line)
        if not kept:
            raise InputError(f"no row is of a product that {model.library} runs on {selector.target}")

        self.count = len(kept)
        _, self._shape = np.unique([str(line.problem) for line in kept], return_inverse=True)
        self.shapes = int(self._shape.max()) + 1
        self._log_us = np.log([line.us for line in kept])
        self._regret = self._log_us - self._least(self._log_us)

    def _least(self, values: Floats) -> Floats:
        """For each sample, the least value of its shape."""
        least = np.full(self.shapes, np.inf)
        np.minimum.at(least, self._shape, values)
        return least[self._shape]

    def _means(self, values: Floats, weights: Floats) -> Floats:
        """For each shape."""
        return np.asarray(np.bincount(self._shape, values * weights) / np.bincount(self._shape, weights))

    def loss(self, constants: Floats) -> float:
        """What counts is the time of the plan that the model picks, softened so that it has a slope.

        The error of the estimates themselves keeps the constants meaningful. An error that all of a shape's
        plans share, as when the clocks fall, matters little.
        """
        estimates = self._model.log_estimates(constants)
        regret = self._means(self._regret, np.exp((self._least(estimates) - estimates) / SOFTNESS))
        errors, is_near = estimates - self._log_us, (self._regret <= math.log(SLOWEST_WEIGHED)).astype(float)
        spread = self._means(errors**2, is_near) - FORGIVEN_BIAS * self._means(errors, is_near) ** 2
        return float(np.mean(regret + ERROR_WEIGHT * spread))

    def describe(self, constants: Floats) -> str:
        estimates = self._model.log_estimates(constants)
        share = np.exp(-self._means(self._regret, 1.0 * (estimates == self._least(estimates))).mean())
        error = np.sqrt(np.mean((estimates - self._log_us)[self._regret == 0] ** 2))
        return f"the choice has {share:.3f} of the best speed, and that is estimated within {error:.1%}"


def fit(samples: Samples, start: Floats) -> Floats:
    """In logarithms, which keeps each constant positive and gives all of them one scale."""
    reach = math.log(LARGEST_CHANGE)
    found = minimize(
        lambda steps: samples.loss(start * np.exp(steps)) + RESTRAINT * float(steps @ steps),
        np.zeros(len(start)),
        method="L-BFGS-B",
        bounds=[(-reach, reach)] * len(start),
        options={"maxiter": ITERATIONS, "eps": 1e-4},  # a step that spans the kinks of the model's maxima
    )
    return rounded(start * np.exp(found.x))


def run(options: argparse.Namespace) -> None:
    skipped: list[Skipped] = []
    lines = [line for path in options.times for line in read_lines(path, skipped)]
    for warning in describe_skipped(skipped):
        print(warning, file=sys.stderr)
    selector = Selector(options.library, target=options.target, compute_units=options.compute_units)
    model = Model(options.library, options.model)
    samples = Samples(model, selector, lines)
    header = Header(options.constants, selector.target, model)
    before = np.array(list(header.values.values()))

    print(
        f"{samples.count:,} of {counted(len(lines), 'time')} serve, over {counted(samples.shapes, 'shape')}"
    )
    after = fit(samples, before)
    print(f"before: {samples.describe(before)}\nafter:  {samples.describe(after)}")
    if samples.loss(after) >= samples.loss(before):
        print(f"{header.path} is left as it is, since the fit is no better")
        return
    header.write(after)
    print(f"wrote {header.path}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the shared library whose instances were timed")
    parser.add_argument("model", type=Path, help="libtilecast_cost_model.so, from the same build")
    parser.add_argument("times", nargs="+", help="results of `tilecast compare --all`, or another library's")
    parser.add_argument("--target", help="of the GPU that was timed (default: as for `tilecast select`)")
    parser.add_argument("--compute-units", type=read_count, help="of that GPU")
    parser.add_argument(
        "--constants",
        type=Path,
        help="the header whose values the fit starts from, and replaces (default: the target's)",
    )
    try:
        run(parser.parse_args())
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
