"""Input past a limit is refused by that limit, before it costs much."""

import tracemalloc
from pathlib import Path

import pytest

from tilecast.common import limits
from tilecast.generator.sweep import advice

EVERY = "{min: 1, max: 4096}"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(20))

OVERSIZED = {
    "4,194,304 bytes": "#" * (limits.FILE_BYTES + 1),
    "32 levels": "instances: " + "[" * 100 + "]" * 100,
    "160,000 keys and values": ALIASES,
    "1,024 characters": "instances: " + "x" * 2000,
    "68,719,476,736 combinations; the limit is 2,000,000": (
        f"instances: [{{targets: gfx942, dtype: fp16, block_tile: {{m: {EVERY}, n: {EVERY}, k: {EVERY}}}}}]"
    ),
    "from 1 to 4096": f"instances: [{{dtype: fp16, block_tile: 64x64x{'9' * 900}}}]",
    "stopped after 1,000 warnings": "tile_config: {}\n" + "".join(f"x{i}: 1\n" for i in range(2000)),
    "stopped after 100 errors": "".join(f"key{i}: 1\n" for i in range(1000)),
}


@pytest.mark.parametrize("limit", OVERSIZED)
def test_past_a_limit(tilecast, limit):
    Path("kernels.yaml").write_text(OVERSIZED[limit])
    tracemalloc.start()
    try:
        message = tilecast.refusal("kernels.yaml")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert limit in message
    assert len(message) < 150_000
    assert peak < 20_000_000


def test_the_limit_on_combinations_spans_entries(tilecast):
    entry = f"targets: gfx942, dtype: fp16, block_tile: {{m: {EVERY}, n: {{min: 1, max: 256}}, k: 64}}"
    assert "2,097,152 combinations" in tilecast.refusal(tilecast.config(entry, entry))


@pytest.mark.parametrize(
    ("limit", "half"),
    [
        ("4,194,304 bytes", "instances: []\n#" + "#" * (limits.FILE_BYTES // 2)),
        (
            "160,000 keys and values",
            "instances: []\n$schema: [&a [" + "1, " * 400 + "], " + "*a, " * 300 + "]",
        ),
    ],
    ids=["bytes", "nodes"],
)
def test_a_runs_files_share_the_limits(tilecast, limit, half):
    for name in "abc":
        Path(name).write_text(half)
    assert limit not in tilecast.refusal("a")
    message = tilecast.refusal("a", "b", "c")
    assert limit in message
    assert message.count("error:") == 1


def test_many_hopeless_values_cost_few_tries_at_advice(tilecast, monkeypatch):
    tries, attempt = [], advice._legal_with
    monkeypatch.setattr(advice, "_legal_with", lambda *given: tries.append(given) or attempt(*given))
    entries = [f"targets: gfx942, dtype: fp16, block_tile: {1001 + i}x1001x1001" for i in range(30)]
    message = tilecast.refusal(
        tilecast.config(*entries, "targets: gfx942, dtype: fp16, block_tile: 256x256x128")
    )
    assert 0 < len(tries) < 2000
    assert message.endswith("help: 256x256x64 fits\n")
