"""A Hugging Face config.json, with token counts and a tensor-parallel size."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from model_configs import DENSE, LATENT, MIXTRAL

import tilecast
from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes.models.rows import Serving, read_model


def test_a_dense_model(layers):
    assert layers(DENSE) == {
        "qkv_proj": "3x6144x4096",
        "o_proj": "3x4096x4096",
        "gate_up_proj": "3x28672x4096",
        "down_proj": "3x4096x14336",
        "lm_head": "3x128256x4096",
    }


def test_ranks_share_columns_then_rows_and_copy_scarce_kv_heads(layers):
    assert layers(DENSE, "--tensor-parallel", "16", head_dim=64) == {
        "qkv_proj": "3x256x4096",
        "o_proj": "3x4096x128",
        "gate_up_proj": "3x1792x4096",
        "down_proj": "3x4096x896",
        "lm_head": "3x8016x4096",
    }


def test_projections(layers):
    separate = layers(DENSE, "--projections", "separate")
    assert (separate["k_proj, v_proj"], separate["gate_proj, up_proj"]) == ("3x1024x4096", "3x14336x4096")
    assert layers(DENSE, "--projections", "swiglu")["gate_up_proj"] == "3x28672x4096 gated"
    gemma = {**DENSE, "architectures": ["Gemma2ForCausalLM"]}
    assert layers(gemma, "--projections", "swiglu")["gate_up_proj"] == "3x28672x4096"


def test_each_count_of_tokens(read):
    reading = read(json.dumps(DENSE).encode("utf-16"), "--tokens", "1, 16", "--tokens", "4096")
    assert reading.problems[:3] == [f"{m}x6144x4096 bf16 rcr" for m in (1, 16, 4096)]


def test_older_names_and_a_plain_feed_forward(layers):
    config = {
        "model_type": "gpt_bigcode",
        "n_layer": 1,
        "n_embd": 768,
        "n_head": 12,
        "n_inner": None,
        "activation_function": "gelu_new",
        "multi_query": True,
    }
    assert layers(config, "--dtype", "bf16") == {
        "qkv_proj": "3x896x768",
        "o_proj": "3x768x768",
        "up_proj": "3x3072x768",
        "down_proj": "3x768x3072",
        "lm_head": "3x50257x768",
    }


def test_a_nested_language_model(read, layers):
    inner = {key: value for key, value in DENSE.items() if key != "torch_dtype"}
    outer = {"text_config": inner, "vision_config": {"hidden_size": 8}, "dtype": "bfloat16", "hidden_size": 8}
    assert layers(outer) == layers(DENSE)
    assert "not vision_config" in read(json.dumps(outer), "--tokens", "1").stderr


def test_what_a_nested_config_leaves_to_defaults(read):
    inner = {
        "model_type": "gemma3_text",
        "hidden_size": 3840,
        "num_attention_heads": 16,
        "intermediate_size": 8,
    }
    outer = {"architectures": ["Gemma3ForConditionalGeneration"], "text_config": inner}
    reading = read(f"```json\n{json.dumps(outer)}\n```\n", "--tokens", "1", "--dtype", "bf16")
    assert reading.problems[1:3] == ["1x3840x4096 bf16 rcr", "1x16x3840 bf16 rcr"]
    assert reading.problems[-1] == "1x262208x3840 bf16 rcr"


@pytest.mark.parametrize(
    ("changes", "activation"),
    [
        ({}, "swiglu"),
        ({"hidden_act": "gelu"}, "geglu"),
        ({"hidden_act": "gelu_pytorch_tanh"}, "geglu_tanh"),
        ({"architectures": ["GptOssForCausalLM"]}, "swiglu_oai"),
        ({"hidden_act": "mish"}, None),
    ],
)
def test_experts_are_a_layer_if_tilecast_has_their_activation(changes, activation):
    def activations(projections):
        items = read_model("config.json", {**MIXTRAL, **changes}, Serving([3], projections=projections))
        return [(item.row.top_k, item.row.activation) for item in items if item.row.top_k]

    assert (activations("fused"), activations("separate")) == ([(2, activation)] if activation else [], [])


def test_experts_are_one_grouped_product(layers):
    found = layers(MIXTRAL, "--tp", "2")
    assert found["router"] == "3x8x4096"
    assert found["experts.gate_up_proj"] == "6x14336x4096 groups=8 gated"
    assert found["experts.down_proj"] == "6x4096x7168 groups=8"
    assert "down_proj" not in found


def test_latent_attention_with_dense_and_shared_layers(layers):
    assert layers(LATENT, "--tp", "8") == {
        "qkv_a_proj": "3x2112x7168",
        "q_b_proj": "3x3072x1536",
        "kv_b_proj": "3x4096x512",
        "o_proj": "3x7168x2048",
        "gate_up_proj": "3x4608x7168",
        "down_proj": "3x7168x2304",
        "router": "3x256x7168",
        "experts.gate_up_proj": "24x512x7168 groups=256 gated",
        "experts.down_proj": "24x7168x256 groups=256",
        "shared_experts.gate_up_proj": "3x512x7168",
        "shared_experts.down_proj": "3x7168x256",
        "lm_head": "3x16160x7168",
    }


def test_it_gives_the_shapes_that_aiter_lists_for_deepseek(read, shared):
    listed = {p for p in read(shared / "aiter/dsv3_bf16_untuned_gemm.csv").problems if p.startswith("1x")}
    assert listed <= set(read(json.dumps(LATENT), "--tokens", "1", "--tp", "8").problems)


def test_dtype_replaces_the_checkpoints(layers):
    assert layers(DENSE, "--dtype", "fp16")["lm_head"] == "3x128256x4096 fp16 rcr"
    found = layers(DENSE, "--dtype", "fp8", "--scales", "block")
    assert (found["o_proj"], found["lm_head"]) == (
        "3x4096x4096 e4m3_e4m3_bf16 rcr scales=block",
        "3x128256x4096",
    )


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (DENSE, "", "--tokens 1,16"),
        (DENSE, "--tokens 4,096", "not 4,096"),
        (DENSE, "--tokens 0", "--tokens: the count is 0"),
        (DENSE, "--tokens 1 --tp 3", "does not divide its 32 attention heads"),
        (
            {**DENSE, "num_attention_heads": 48, "hidden_size": 3072},
            "--tokens 1 --tp 12",
            "8 key-value heads",
        ),
        ({**DENSE, "hidden_size": [1]}, "--tokens 1", "cannot build this model: .*hidden_size"),
        ({**DENSE, "torch_dtype": "float32"}, "--tokens 1", "give --dtype"),
        ({"model_type": "resnet"}, "--tokens 1", "is no language model"),
        ({"hidden_size": 8}, "--tokens 1", "has no model_type"),
        (
            {"model_type": "novel"},
            "--tokens 1",
            "does not know 'novel'.*\n.*upgrade transformers.*TILECAST_LOG",
        ),
        (
            {**DENSE, "model_type": "llama", "architectures": ["OwnLlama"]},
            "--tokens 1",
            "not know 'OwnLlama'",
        ),
        ({**DENSE, "num_hidden_layers": 10**9}, "--tokens 1", "at most 1,000 are built"),
        ({"model_type": "prophetnet"}, "--tokens 1", "one row for each token"),
        ({"model_type": "deepseek_v2", "num_hidden_layers": 1}, "--tokens 1", "add num_experts_per_tok"),
        ('{\n"hidden_size": 8,,\n}', "--tokens 1", r"list.txt:2:18: this is not JSON"),
        ("m,n,k,dtype\n1,1,1,bf16\n", "--tokens 1", "are for a model's config.json"),
    ],
)
def test_errors(read, contents, options, message):
    with pytest.raises(InputError, match=message):
        read(contents if isinstance(contents, str) else json.dumps(contents), *options.split())


def test_a_weight_that_holds_q_k_and_v_is_shared_and_parted_like_three(layers):
    phi = {**DENSE, "architectures": ["Phi3ForCausalLM"]}
    for options in (["--tp=16"], ["--projections=separate"]):
        assert {*layers(phi, *options).values()} == {*layers(DENSE, *options).values()}


def test_cross_attention_reads_two_inputs(layers):
    found = layers({"model_type": "t5", "num_layers": 1}, "--dtype=bf16", "--tp=2")
    assert (found["cross_q_proj"], found["cross_kv_proj"]) == ("3x256x512", "3x512x512")


def test_a_head_that_is_outside_the_language_model(layers):
    sizes = {key: DENSE[key] for key in ("hidden_size", "vocab_size", "num_hidden_layers")}
    config = {"architectures": ["Qwen3VLForConditionalGeneration"], "text_config": sizes, "dtype": "bfloat16"}
    assert layers(config)["lm_head"] == "3x128256x4096"


def test_experts_that_share_one_matrix(layers):
    attention, experts = {"kv_n_heads": 8, "rope_theta": 1e4}, {"moe_num_experts": 16, "moe_top_k": 4}
    config = {"model_type": "dbrx", "d_model": 6144, "n_heads": 48, "n_layers": 1, "attn_config": attention}
    found = layers(config, "--dtype=bf16", ffn_config={**experts, "ffn_hidden_size": 10752})
    assert (found["qkv_proj"], found["router"]) == ("3x8192x6144", "3x16x6144")
    assert found["experts.gate_up_proj"] == "12x21504x6144 groups=16 gated"
    assert found["experts.down_proj"] == "12x6144x10752 groups=16"


def test_a_layer_that_ranks_share_in_an_unknown_way_is_named(read):
    reading = read('{"model_type": "mamba", "num_hidden_layers": 1}', "--tokens=1", "--dtype=bf16", "--tp=2")
    assert (reading.groups, list(reading.skipped)) == (
        ["lm_head"],
        ["in_proj", "x_proj", "dt_proj", "out_proj"],
    )


def test_no_code_is_run_and_nothing_is_fetched(layers, write, monkeypatch):
    attempts = []
    for name in ("getaddrinfo", "create_connection"):
        monkeypatch.setattr(socket, name, lambda *arguments, **_: attempts.append(arguments))
    own = write("raise SystemExit('it ran')", "own.py")
    code = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    changes = {"auto_map": code, "_name_or_path": str(own.parent), "attn_implementation": "someone/kernel"}
    assert layers(DENSE, **changes) == layers(DENSE)
    with pytest.raises(InputError, match="own code is never run"):
        layers({"model_type": "own"}, **changes)
    with pytest.raises(InputError):
        layers({"model_type": "detr", "backbone": "someone/model", "use_timm_backbone": False})
    assert attempts == []


def test_a_model_that_asks_the_hub_for_a_kernel_gets_none(layers, monkeypatch):
    from transformers.integrations import hub_kernels
    from transformers.models.rwkv import modeling_rwkv

    asked = []
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda name, **_: asked.append(name))
    for check in ("is_ninja_available", "is_torch_cuda_available"):
        monkeypatch.setattr(modeling_rwkv, check, lambda: True)
    assert layers({"model_type": "rwkv", "num_hidden_layers": 2, "dtype": "bfloat16"})
    assert asked == []
    modeling_rwkv.RwkvSelfAttention(modeling_rwkv.RwkvConfig(hidden_size=8))
    assert asked == ["kernels-community/rwkv"]


def test_transformers_loads_models_in_a_process_where_a_config_was_read_first(tmp_path):
    program = """if True:
        from tilecast.tools.shapes.models.build import build
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 1, "num_hidden_layers": 1}
        model = build("config.json", {"model_type": "llama", **sizes}).module
        type(model)(model.config).save_pretrained(".")
        print(type(model).from_pretrained(".").use_kernels)
    """
    environment = {**os.environ, "PYTHONPATH": str(Path(tilecast.__file__).parents[1])}
    result = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout == "True\n", result.stderr


def test_sizes_that_a_tool_saved_as_text_or_with_a_point(layers):
    assert layers(DENSE, hidden_size="4096", num_attention_heads=32.0) == layers(DENSE)
