"""The README repeats the headline figures, and names an instance. Neither may go stale."""

import re
from pathlib import Path

import pytest
from pages import PAGES, ROOT, blocks_of, text_of

README = " ".join(text_of(PAGES[0]).split())


def cells(*first, page="performance.md"):
    """The rest of the page's one row that starts with these."""
    lines = text_of(ROOT / "docs" / page).splitlines()
    (line,) = (line for line in lines if line.startswith(f"| {' | '.join(first)}"))
    return [cell.strip() for cell in line.strip("|").split("|")][len(first) :]


@pytest.mark.parametrize(
    ("work", "groups"),
    [
        ("bf16: decode; deep K", "decode deep_k"),
        ("bf16: prefill; square", "prefill square"),
        ("bf16: small; ragged", "small ragged"),
        ("int4 weights: M up to 16; from 32", "int4_few_rows int4_many_rows"),
        ("block-scaled fp8: M up to 256; from 1,024", "fp8_block_few_rows fp8_block_many_rows"),
        ("experts: bf16; fp8; int4", "experts_bf16 experts_fp8_block experts_int4"),
    ],
)
def test_the_groups_figures_are_those_measured(work, groups):
    ratios = [cells(f"`{group}`")[-2] for group in groups.split()]
    assert cells(work, page="../README.md")[-1] == "; ".join(ratios)


def test_the_compile_times_are_those_measured():
    amd = re.search(r"([\d.]+) CPU seconds on average.*? takes ([\d.]+) s", text_of(ROOT / "docs/amd.md"))
    nvidia = re.search(r"(\d+) CPU seconds.*? takes (\d+)\.", text_of(ROOT / "docs/performance.md"))
    assert f"gfx942 compiles in {amd[1]} CPU seconds on average" in README
    assert f"The largest take {float(amd[2]):.0f} s" in README
    assert f"for sm_90a {nvidia[1]} s in bf16 and {nvidia[2]} s in block-scaled fp8" in README


def test_the_added_entry_gives_the_instance_that_is_run(folder, tilecast):
    (entry,) = (block.text for block in blocks_of(PAGES[0]) if block.text.startswith("  - "))
    (name,) = re.findall(r"-instance=(\w+)", README)
    config = Path("configs/starter.yaml")
    for text, is_there in ((config.read_text(), False), (config.read_text() + entry, True)):
        config.write_text(text)
        tilecast("generate", config, "--target=gfx942", "-o", "out")
        assert Path(f"out/{name}.cpp").exists() == is_there
