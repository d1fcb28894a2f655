"""A sweep's values by index are those that walking it gives."""

from tilecast.common.diagnostics import Location, Source
from tilecast.generator.config.choices import Implied, Joined, Multiplied, Stepped, Written

HERE = Location(Source("kernels.yaml", ""), 0, 0)


def test_indexing_agrees_with_walking():
    numbers = Joined([Stepped(range(8, 57, 8), {8, 24, 32, 33, 56}, HERE), Written(5, HERE)])
    pairs = Multiplied(lambda *values: values, [numbers, Implied("ab")], HERE)
    assert [pick.value for pick in pairs] == [(n, letter) for n in (16, 40, 48, 5) for letter in "ab"]
    assert [pairs.at(index) for index in range(pairs.count)] == list(pairs)
