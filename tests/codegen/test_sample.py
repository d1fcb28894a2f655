"""scripts/lib/sample.py draws accepted instances, evenly and repeatably."""

from collections import Counter
from pathlib import Path

import pytest
from ck_files import DISPATCHER, write

from tilecast.generator.targets import TARGETS


@pytest.fixture
def sample(python, repository):
    return lambda *arguments, **variables: python(
        repository / "scripts/lib/sample.py", *arguments, **variables
    )


def test_a_sample_of_the_wide_sweeps_has_every_target_and_pipeline(tilecast, sample, repository):
    result = sample(repository / "tests/kernel/wide.yaml", "--seed=1", f"--count={6 * len(TARGETS)}")
    Path("sample.yaml").write_text(result.stdout)
    records = tilecast.instances("sample.yaml")
    assert Counter(record["target"] for record in records) == {target.name: 6 for target in TARGETS}
    assert {(record["target"], record["pipeline"]) for record in records} == {
        (target.name, pipeline) for target in TARGETS for pipeline in target.pipelines
    }


def test_files_share_the_sample_and_the_seed_decides_it(tilecast, sample):
    ours = tilecast.config("block_tile: {m: {min: 16, max: 128, step: 16}, n: [32, 64], k: 64}")
    options = (ours, write(DISPATCHER), "--target=gfx942", "--dtype=bf16", "--layout=rcr")
    first, again, other = (
        sample(*options, "--count=10", f"--seed={seed}", PYTHONHASHSEED=str(run)).stdout
        for run, seed in enumerate([1, 1, 2])
    )
    assert first == again
    assert first.splitlines()[1:] != other.splitlines()[1:]
    assert (first.count("# kernels.yaml"), first.count("# ck.json")) == (5, 5)
    Path("sample.yaml").write_text(first)
    names = tilecast.names("sample.yaml")
    assert len(names) == 10
    assert set(names) <= set(tilecast.names(*options))


def test_sweeps_that_are_too_small_are_refused(tilecast, sample):
    config = tilecast.config("targets: gfx942, dtype: fp16, layout: rcr, block_tile: [64x64x64, 64x64x32]")
    result = sample(config, "--seed=1", "--count=3")
    assert (result.returncode, result.stdout) == (2, "")
    assert "found only 2 instances" in result.stderr
