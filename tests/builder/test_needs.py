"""The instances that a model gets of the default config, for an H100."""

import json
import os
import random

import pytest
import toolchains
from builds import write_program

import tilecast
from tilecast.builder import needs
from tilecast.builder.sources import instances_of
from tilecast.common import locations
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector

LLAMA = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "dtype": "bfloat16",
}
LAYERS = [(6144, 4096, False), (4096, 4096, False), (28672, 4096, True), (4096, 14336, False)]
TOKENS = [1, 16, 128, 2048, *random.Random(0).sample(range(1, 8192), 50), *range(3, 512, 17)]


@pytest.fixture(scope="module")
def transformers():
    try:
        import transformers
    except ModuleNotFoundError:
        toolchains.absent("transformers")
    return transformers


@pytest.fixture(scope="module")
def default():
    if "TILECAST_HOPPER_TABLE" not in os.environ:
        pytest.skip("TILECAST_HOPPER_TABLE names no library; `scripts/test -R builder` builds it")
    return Selector(os.environ["TILECAST_HOPPER_TABLE"], target="sm_90a")


@pytest.fixture
def needed(build, compiles, folder, monkeypatch, transformers, default):
    """The names of a model's instances. A dictionary is written to a folder first."""
    monkeypatch.setenv("CUDACXX", str(write_program(folder / "nvcc", "")))

    def needed(model, **options):
        if isinstance(model, dict):
            (folder / "config.json").write_text(json.dumps(model))
            model = folder
        build(None, backend="cuda", targets="sm_90a", model=model, **options).unlink()
        names = {name.removesuffix(".cpp") for name in compiles[-1] if name.startswith("sm_90a_")}
        return names - {"sm_90a_helpers"}

    return needed


def slowdown(default, names, problem):
    """By the cost model, against the whole default config."""
    explanation = default.explain(problem)
    best = next(each for each in explanation.candidates if each.instance in names)
    return best.estimated_us / explanation.choice.estimated_us


def attention_of(names):
    offered = instances_of([str(locations.default_config())], ["sm_90a"], ()).origins
    found = [each for each in offered if each.name in names and "attention" in each.name]
    return {(str(each.dtype), each.head_size, each.value_size) for each in found}


@pytest.mark.parametrize(
    ("quantize", "dtype", "scales"),
    [
        (None, "bf16", "none"),
        ("fp8", "e4m3_e4m3_bf16", "none"),
        ("fp8_block", "e4m3_e4m3_bf16", "block"),
        ("int8", "int8_int8_bf16", "none"),
        ("int4", "bf16i4", "group128"),
        ("mxfp4", "bf16mxfp4", "none"),
        ("nvfp4", "bf16nvfp4", "none"),
    ],
)
def test_llama_loses_nothing_at_any_count_of_tokens(needed, default, quantize, dtype, scales):
    names = needed(LLAMA, quantize=quantize)
    problems = [Problem(m, n, k, dtype, scales=scales, gated=gate) for m in TOKENS for n, k, gate in LAYERS]
    problems += [Problem(m, 128256, 4096, "bf16") for m in TOKENS]
    assert max(slowdown(default, names, problem) for problem in problems) < 1.01
    assert attention_of(names) == {("bf16", 128, 128)}
    assert [name for name in names if "fp16" in name or "preshuffle" in name] == []
    assert len(names) < 40


def test_gradients_get_few_instances_and_fast_ones(needed, default):
    names = needed(LLAMA)
    assert 2 <= sum("_rrr_" in name or "_crr_" in name for name in names) <= 4
    for n, k, _ in LAYERS:
        assert slowdown(default, names, Problem(4096, k, n, "bf16", "rrr")) < 1.1
        assert slowdown(default, names, Problem(n, k, 4096, "bf16", "crr")) < 1.1


def test_a_checkpoints_format_experts_and_latent_heads(needed, default):
    settings = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    deepseek = {"model_type": "deepseek_v3", "num_hidden_layers": 1, "first_k_dense_replace": 0}
    names = needed({**deepseek, "quantization_config": settings})
    assert attention_of(names) == {("bf16", 192, 128)}
    for tokens in TOKENS:
        up = Problem(8 * tokens, 4096, 7168, "e4m3_e4m3_bf16", scales="block", batch=256, grouped=True)
        for problem in (up._replace(gated=True), up._replace(n=7168, k=2048)):
            assert slowdown(default, names, problem) < 1.01


def test_a_name_a_file_a_config_and_a_model_give_the_same(needed, transformers, folder, monkeypatch):
    import huggingface_hub
    import torch

    names = needed(LLAMA)
    config = transformers.AutoConfig.from_pretrained(folder)
    assert needed("config.json") == needed(config) == names

    # As if it had been fetched before.
    stored = folder / "hub/models--some--llama"
    for name, text in (("refs/main", "0" * 40), (f"snapshots/{'0' * 40}/config.json", json.dumps(LLAMA))):
        (stored / name).parent.mkdir(parents=True)
        (stored / name).write_text(text)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert needed("some/llama") == names
    with pytest.raises(tilecast.BuildError, match="'some/other' is no folder"):
        needed("some/other")

    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    assert needed(model) == names
    halves = {name.replace("bf16", "fp16") for name in names}
    assert needed(model.half()) == needed(config, dtype=torch.float16) == halves
    assert {name.split("_")[2] for name in needed(model.float())} == {"fp32"}
    with pytest.raises(tilecast.BuildError, match="quantize needs a model in bf16 or fp16"):
        needed(model, quantize="int4")


def test_heads_that_no_instance_takes_are_named(needed, capsys):
    assert attention_of(needed({**LLAMA, "head_dim": 512})) == set()
    assert "no attention in bf16 for heads of 512" in capsys.readouterr().err


def test_an_fp16_model_is_offered_the_tiles_of_bf16():
    offered = instances_of([str(locations.default_config())], ["sm_90a", "gfx942"], ())
    before, after = ({each.name for each in of.origins} for of in (offered, needs.with_fp16_twins(offered)))
    for kind in ("bf16nvfp4", "int8_int8_bf16"):
        twins = {name.replace("bf16", "fp16") for name in before if kind in name}
        assert twins - before
        assert twins <= after
