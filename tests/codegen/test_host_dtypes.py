"""The C++ lists of data types, which the generator does not write, agree with its own."""

import re

from tilecast.generator.dtypes import BF8, ELEMENTS, FP8, PRODUCTS

STORED = [element for element in ELEMENTS if element not in (FP8, BF8)]


def test_the_library_has_each_types_name_and_size(repository):
    source = (repository / "src/common/dtype.hpp").read_text()
    rows = re.findall(r'\{(TILECAST_\w+), "(\w+)", (\d)(?:, (\d))?\}', source)
    found = {name: (enumerator, 8 * int(size) // int(shared or 1)) for enumerator, name, size, shared in rows}
    assert found == {element.name: (element.enumerator, element.bits) for element in STORED}


def test_the_programs_take_the_same_aliases(repository):
    source = (repository / "support/dtype.cpp").read_text()
    rows = re.findall(r'add\(type == (\w+), \{(.+)\}\)|add\(own_encoding .+?\{"(\w+)"(.*)\}\)', source)
    found = {name or own: set(re.findall(r"\w+", aliases or more)) for name, aliases, own, more in rows}
    assert found == {element.name: set(element.aliases) for element in ELEMENTS}


def test_the_programs_know_the_same_products(repository):
    source = (repository / "support/dtype.cpp").read_text()
    [types_of_a] = re.findall(r"DataType& a : \{(.+)\}", source)
    types_of_c = dict(re.findall(r"(?:if \(a == (\w+)\) )?return \{(.+)\};", source))
    found = {a: types_of_c.get(a, types_of_c[""]) for a in types_of_a.split(", ")}
    assert found == {a.name: ", ".join(c.name for c in cs) for a, cs in PRODUCTS.items() if a in STORED}
