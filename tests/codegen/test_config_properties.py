"""What holds for any config: its spelling changes nothing, and no text ends in a traceback."""

import json
import re
from pathlib import Path

import yaml
from hypothesis import given
from hypothesis import strategies as st
from properties import seeded

from tilecast.generator.ops.gemm.keys import KEYS

PATH = Path("kernels.yaml")
VALUES = {
    "targets": ["gfx942", "gfx950", "gfx1201", "sm_80", "sm_90a"],
    "dtype": ["fp16", "bf16", "fp8", "int8", "fp16i4", {"a": "bf16", "b": "bf16", "c": "fp32"}],
    "block_tile": ["64x64x64", "128x128x64", {"m": {"min": 64, "max": 128, "step": 64}, "n": 64, "k": 64}],
    "layout": ["rcr", "rcc", "ccr"],
    "pipeline": ["basic", "memory", "compute"],
    "epilogue": ["staged", "direct"],
}
REQUIRED = ("targets", "dtype", "block_tile")
CK_CONFIG = {
    "tile_config": {
        f"{level}_{axis}": {"values": [size]}
        for level, sizes in {"tile": (64, 64, 64), "warp": (2, 2, 1), "warp_tile": (32, 32, 8)}.items()
        for axis, size in zip("mnk", sizes)
    },
    "trait_config": {"pipeline": {"values": ["compv3"]}, "scheduler": {"values": ["intrawave"]}},
}
OPTIONS = ("--target=gfx942", "--dtype=fp16")


def one_or_some(key):
    one = st.sampled_from(VALUES[key])
    return one | st.lists(one, min_size=1, max_size=2, unique_by=str)


entries = st.fixed_dictionaries(
    {key: one_or_some(key) for key in REQUIRED},
    optional={key: one_or_some(key) for key in VALUES if key not in REQUIRED},
)
configs = st.lists(entries, min_size=1, max_size=2).map(lambda some: {"version": 1, "instances": some})
words = st.sampled_from(
    [
        *KEYS,
        "op",
        "gemm",
        *"mnkabc",
        "instances",
        "version",
        "min",
        "max",
        "step",
        "exclude",
        "name",
        "header",
        "values",
        "<<",
    ]
)
tiles = st.lists(st.sampled_from([0, 1, 3, 16, 64, 10**9]), max_size=4).map(lambda s: "x".join(map(str, s)))
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | words | tiles,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
SYNTAX = [bytes([byte]) for byte in b"\0\t\n\r \"#%&'*,-:?[\\]{|}\xff"] + [
    *(b"\xef\xbb\xbf", b"\xc2\x85", b"\xe2\x80\xa8", b"\n---\n", b"!!set ", b"&a ", b"*a", b"<<: ", b"9" * 30)
]


def places(node):
    """Each value in a document, as its container and its key there."""
    if isinstance(node, (dict, list)):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def listing(tilecast, contents, *options):
    """The instances; or None for a refusal, which must name the file and no line past its end."""
    data = contents if isinstance(contents, bytes) else contents.encode()
    PATH.write_bytes(data)
    result = tilecast.run("list", "--json", PATH, *options)
    if result.status == 0:
        records = json.loads(result.out)
        assert records
        assert len({record["name"] for record in records}) == len(records)
        return records
    assert (result.status, result.out) == (2, "")
    assert "error: " in result.err
    assert not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", result.err)
    lines = len(data.decode(json.detect_encoding(data), "replace").splitlines())
    assert all(1 <= int(line) <= lines + 1 for line in re.findall(rf"^{PATH}:(\d+):\d+: ", result.err, re.M))
    assert str(PATH) in result.err or any(option.split("=")[0] in result.err for option in options)
    return None


def names(records):
    return {record["name"] for record in records or []}


@seeded
@given(
    configs,
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from([None, False, True]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_yaml_and_json_give_the_same_instances(tilecast, config, indent, flow, encoding, line_end):
    expected = listing(tilecast, json.dumps(config))
    for text in (json.dumps(config, indent=indent), yaml.safe_dump(config, default_flow_style=flow)):
        assert listing(tilecast, text.replace("\n", line_end).encode(encoding)) == expected


@seeded
@given(entries, entries)
def test_entries_add_up_in_any_order(tilecast, first, second):
    def names_of(*some):
        return names(listing(tilecast, json.dumps({"instances": some})))

    apart = names_of(first), names_of(second)
    assert names_of(second, first, second) == (apart[0] | apart[1] if all(apart) else set())


@seeded
@given(configs | st.just(CK_CONFIG), anything, st.data())
def test_any_value_anywhere_gives_instances_or_a_located_error(tilecast, config, value, data):
    options = OPTIONS if config is CK_CONFIG else ()
    config = json.loads(json.dumps(config))
    found = list(places(config))
    container, key = found[data.draw(st.integers(0, len(found) - 1))]
    if isinstance(container, dict) and data.draw(st.booleans()):
        key = data.draw(words)
    container[key] = value
    listing(tilecast, json.dumps(config, indent=1), *options)


@seeded
@given(configs, st.sampled_from([json.dumps, yaml.safe_dump]), st.data())
def test_damaged_text_gives_instances_or_a_located_error(tilecast, config, dump, data):
    text = dump(config).encode()
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(0, len(text)))
        end = start + data.draw(st.sampled_from([0, 1, 5, len(text)]))
        text = text[:start] + data.draw(st.sampled_from(SYNTAX) | st.binary(max_size=4)) + text[end:]
    listing(tilecast, text)


@seeded
@given(st.binary() | st.lists(st.sampled_from(SYNTAX)).map(b"".join))
def test_noise_is_refused(tilecast, contents):
    assert listing(tilecast, contents) is None


def test_the_configs_that_are_damaged_start_out_legal(tilecast):
    assert listing(tilecast, json.dumps(CK_CONFIG), *OPTIONS)
    assert listing(tilecast, json.dumps({"instances": [VALUES]}))
