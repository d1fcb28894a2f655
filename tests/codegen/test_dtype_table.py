"""The table of data types, and the public enum, which is the one list that is not read from it."""

import re

from tilecast.common.elements import STORED


def test_the_c_api_has_the_tables_types(repository):
    header = (repository / "include/tilecast/tilecast.h").read_text()
    (body,) = re.findall(r"enum tilecast_dtype \{(.+?)\};", header, re.DOTALL)
    found = {name: int(value) for name, value in re.findall(r"(TILECAST_\w+) = (\d+)", body)}
    assert found == {element.enumerator: element.id for element in STORED.values()}


def test_the_ids_leave_no_gap():
    """The host code indexes its table by them."""
    assert sorted(element.id for element in STORED.values()) == list(range(1, len(STORED) + 1))


def test_a_type_for_weights_alone_has_a_suffix():
    weights = {name for element in STORED.values() for name in element.weights}
    suffixed = {element.name for element in STORED.values() if element.suffix}
    assert {name for name in weights if not STORED[name].results} <= suffixed <= weights
