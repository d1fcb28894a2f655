"""Options such as --target and --dtype: filters, and the values for an entry that leaves the key out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tilecast.generator.config.choices import Implied
from tilecast.generator.config.operation import Axes, Operation
from tilecast.generator.targets import TARGETS


class Selection:
    def __init__(self, **options: Sequence[Any]) -> None:
        self.given = {field: values for field, values in options.items() if values}

    def admits(self, problem: Mapping[str, Any]) -> bool:
        """`problem` has a value for each of an operation's filters. Other options do not apply to it."""
        own = problem["target"].own
        return all(
            own(problem[field]) in map(own, values) if field == "dtype" else problem[field] in values
            for field, values in self.given.items()
            if field in problem
        )

    def open_values(self, operation: Operation) -> Axes:
        """For each field, what stands in for a missing key. Only an option does for a required one."""
        values: dict[str, Sequence[object]] = dict.fromkeys(operation.fields, ())
        values.update({field: [default] for field, default in operation.defaults.items()})
        values.update({field: self.given[field] for field in operation.filters if field in self.given})
        values["target"] = [target for target in TARGETS if target in values["target"]] or TARGETS
        return {field: Implied(each) for field, each in values.items()}
