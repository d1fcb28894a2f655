"""The manual's configs go through the generator, and its tables through their readers."""

import re
from argparse import ArgumentParser
from pathlib import Path

import pytest
from pages import BLOCKS, examples
from programs import built

from tilecast.tools.shapes import lists
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.tuning.table_text import SIGNATURE, parse_table

REFUSAL = re.compile(r"([\w.]+):\d+:\d+: error: ")
CONFIGS = examples("yaml", "json")


@pytest.mark.parametrize("block", CONFIGS, ids=str)
def test_a_config_generates_or_is_refused_as_shown(block, folder, tilecast):
    after = next(iter(BLOCKS[BLOCKS.index(block) + 1 :]), block)
    refusal = REFUSAL.match(after.text)
    path = Path(refusal[1] if refusal else "kernels.yaml")
    is_an_entry = block.text.startswith("  - ")
    path.write_text((Path("configs/starter.yaml").read_text() if is_an_entry else "") + block.text)
    options = block.marks.get("options", "").split()
    errors = tilecast("generate", path, "-o", "out", *options, status=2 if refusal else 0)
    if refusal:
        assert errors == after.text
    else:
        assert Path("out/sources.cmake").exists()


def test_every_refusal_follows_its_config():
    pairs = zip(BLOCKS, BLOCKS[1:])
    shown = [(a, b) for a, b in pairs if REFUSAL.match(b.text) and "not run" not in b.marks]
    assert shown
    assert [str(refusal) for config, refusal in shown if config not in CONFIGS] == []


@pytest.mark.parametrize("block", examples("csv"), ids=str)
def test_a_table_is_read(block, folder, tilecast):
    library = built("TILECAST_INFERENCE_LIBRARY")
    Path("table.csv").write_text(block.text)
    if block.text.startswith(SIGNATURE):
        assert parse_table(block.text, "table.csv").records
        selector = Selector(str(library))
        selector.load_tuning("table.csv")
        selector.load_tuning(None)
    elif "head_size" in block.text:  # only `compare` takes attention, and it would run the rows
        parser = ArgumentParser()
        lists.add_arguments(parser)
        shapes = lists.read_shapes(
            parser.parse_args(["table.csv"]), Selector(str(library)), with_attention=True
        )
        assert (len(shapes.labelled), shapes.skipped) == (block.text.count("\n") - 1, [])
    else:
        assert tilecast("select", library, "table.csv") == ""
