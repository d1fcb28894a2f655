"""Published configs, and transformers' own against the products of a forward pass."""

import model_configs  # noqa: F401
import pytest

ARCHITECTURES = (
    """llama gpt2 bert bart falcon gpt_oss llama4 deepseek_v32 deepseek_v4 nemotron_h qwen3_next gemma3"""
)
BLOCK = "e4m3_e4m3_bf16 rcr scales=block"


@pytest.mark.parametrize("model_type", ARCHITECTURES.split())
def test_the_problems_are_those_of_a_forward_pass(model_type):
    from all_models import build, judge

    assert judge(*build(model_type)) == ("exact", "")


@pytest.fixture
def published(read, shared):
    def published(name, *options):
        (path,) = (shared.parent / "models").glob(f"*--{name}*.json")
        reading = read(path, "--tokens=3", *options)
        problems = (problem.replace(" bf16 rcr", "") for problem in reading.problems)
        return {**dict(zip(reading.groups, problems)), **reading.skipped}

    return published


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        (
            "DeepSeek-V3",
            "--tp=8",
            {
                "qkv_a_proj": f"3x2112x7168 {BLOCK}",
                "o_proj": f"3x7168x2048 {BLOCK}",
                "experts.gate_up_proj": f"24x512x7168 {BLOCK} groups=256 gated",
                "router": "3x256x7168",
            },
        ),
        (
            "DeepSeek-V4",
            "",
            {
                "q_a_proj": f"3x1024x4096 {BLOCK}",
                "q_b_proj": f"3x32768x1024 {BLOCK}",
                "kv_proj": f"3x512x4096 {BLOCK}",
                "o_a_proj": f"3x1024x4096 {BLOCK} batch=8",
                "o_b_proj": f"3x4096x8192 {BLOCK}",
                "o_proj": None,
                "compressor.indexer.scorer.weights_proj": "3x64x4096",
                "experts.gate_up_proj": "18x4096x4096 bf16mxfp4 rcr groups=256 gated",
                "experts.down_proj": "18x4096x2048 bf16mxfp4 rcr groups=256",
            },
        ),
        (
            "Kimi-K2.5",
            "--tp=8",
            {
                "q_b_proj": "3x1536x1536",
                "down_proj": "3x7168x2304",
                "experts.down_proj": "24x7168x256 bf16i4 rcr scales=group32 groups=384",
                "shared_experts.down_proj": "3x7168x256",
            },
        ),
        (
            "NVIDIA-Nemotron-3",
            "--tp=2",
            {
                "in_proj": "3x9280x4096",
                "fc1_latent_proj": "3x1024x4096",
                "experts.up_proj": "66x1344x1024 groups=512",
                "experts.down_proj": "66x1024x1344 groups=512",
                "experts.gate_up_proj": None,
            },
        ),
        ("Qwen3-30B", "", {"experts.down_proj": f"24x2048x768 {BLOCK} groups=128", "router": "3x128x2048"}),
        ("Qwen3-32B", "", {"qkv_proj": "3x10240x5120 e4m3_e4m3_bf16 rcr", "lm_head": "3x151936x5120"}),
        (
            "gpt-oss",
            "--dtype=bf16",
            {
                "qkv_proj": "3x5120x2880",
                "experts.down_proj": "12x2880x2880 bf16mxfp4 rcr groups=32",
            },
        ),
    ],
)
def test_published_models(published, name, options, expected):
    found = published(name, *options.split())
    assert {label: found.get(label) for label in expected} == expected
