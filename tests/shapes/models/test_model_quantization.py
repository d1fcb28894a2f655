"""A model's quantization settings, for all its layers and for single ones."""

import json
import random
import time

import pytest
from model_configs import DENSE, MIXTRAL

from tilecast.common.diagnostics import InputError


def compressed(weights, inputs=None, **more):
    groups = {"group_0": {"weights": weights, "input_activations": inputs}}
    return {"quant_method": "compressed-tensors", "config_groups": groups, **more}


FLOAT8, INT8 = {"num_bits": 8, "type": "float"}, {"num_bits": 8, "type": "int"}
E4M3 = {"dtype": "fp8_e4m3", "qscheme": "per_tensor"}
MXFP4 = {"num_bits": 4, "type": "float", "group_size": 32, "scale_dtype": "torch.uint8"}
QUARK_MXFP4 = {"dtype": "fp4", "qscheme": "per_group", "group_size": 32, "scale_format": "e8m0"}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 128}


def quark(weight, inputs=None, **more):
    return {
        "quant_method": "quark",
        "global_quant_config": {"weight": weight, "input_tensors": inputs},
        **more,
    }


def int4(group_size, *targets):
    return {"weights": {"num_bits": 4, "type": "int", "group_size": group_size}, "targets": targets}


@pytest.fixture
def formats(read):
    """For each label, the types and scales of its problems, or why it is skipped."""

    def formats(settings, *options, config=DENSE):
        reading = read(json.dumps({**config, "quantization_config": settings}), "--tokens=1", *options)
        found = {label: [reason] for label, reason in reading.skipped.items()}
        for label, problem in zip(reading.groups, reading.problems):
            found.setdefault(label, []).append(problem.split(" ", 1)[1].replace(" rcr", ""))
        return found

    return formats


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"quant_method": "fp8"}, "e4m3_e4m3_bf16 rcr"),
        ({"quant_method": "fp8", "weight_block_size": [128, 128]}, "e4m3_e4m3_bf16 rcr scales=block"),
        ({"quant_method": "awq", "bits": 4, "group_size": 64}, "bf16i4 rcr scales=group64"),
        ({"quant_method": "gptq", "bits": 4, "group_size": -1}, "bf16i4 rcr scales=group128"),
        (compressed({"num_bits": 4, "type": "int", "group_size": 96}), "bf16i4 rcr scales=group32"),
        (compressed(INT8, INT8), "int8_int8_bf16 rcr"),
        (compressed({**FLOAT8, "block_structure": [128, 128]}, FLOAT8), "e4m3_e4m3_bf16 rcr scales=block"),
        (quark(E4M3, E4M3), "e4m3_e4m3_bf16 rcr"),
        (
            quark({**E4M3, "qscheme": "per_block", "block_size": [128, 128]}, E4M3),
            "e4m3_e4m3_bf16 rcr scales=block",
        ),
        (quark({"dtype": "uint4", "qscheme": "per_group", "group_size": 64}), "bf16i4 rcr scales=group64"),
        ({"quant_method": "modelopt", "quant_algo": "FP8"}, "e4m3_e4m3_bf16 rcr"),
        ({"quant_algo": "fp8_pb_wo"}, "bf16_e4m3_bf16 rcr scales=block"),
        ({"quant_algo": "W8A16"}, "bf16_int8_bf16 rcr"),
        ({"quant_algo": "NVFP4", "group_size": 16}, "bf16nvfp4 rcr"),
        ({"quant_method": "mxfp4"}, "bf16mxfp4 rcr"),
        (quark(E4M3), "bf16_e4m3_bf16 rcr"),
        (quark(QUARK_MXFP4, E4M3), "bf16mxfp4 rcr"),
        (compressed(INT8), "bf16_int8_bf16 rcr"),
        (
            compressed(*[{**MXFP4, "group_size": 16, "scale_dtype": "torch.float8_e4m3fn"}] * 2),
            "bf16nvfp4 rcr",
        ),
    ],
)
def test_quantization_spares_the_head(layers, settings, expected):
    found = layers(DENSE, quantization_config=settings)
    assert (found["o_proj"], found["lm_head"]) == (f"3x4096x4096 {expected}", "3x128256x4096")


@pytest.mark.parametrize(
    ("settings", "first", "second"),
    [
        (quark(QUARK_MXFP4, QUARK_MXFP4), "mxfp4", "bf16mxfp4"),
        (compressed(MXFP4, {**MXFP4, "num_bits": 8}), "mxfp8mxfp4", "bf16mxfp4"),
        ({"quant_algo": "MXFP8"}, "mxfp8", "bf16mxfp8"),
        ({"quant_algo": "FP8_PB_WO"}, "bf16_e4m3_bf16", "e4m3_e4m3_bf16"),
    ],
)
def test_the_activations_are_the_checkpoints_if_the_library_has_them(read, settings, first, second):
    config = json.dumps({**DENSE, "quantization_config": settings})
    for built, expected in ((f"{second} {first}", first), (second, second)):
        assert read(config, "--tokens=1", dtypes=f"bf16 {built}").problems[0].split()[1] == expected


def test_layers_that_a_checkpoint_leaves_unquantized(read):
    ignore = ["re:.*self_attn.*", "model.layers.0.mlp.down_proj", "mlp.up", "visual.*"]
    config = {**DENSE, "quantization_config": compressed(INT8, INT8, ignore=ignore)}
    reading = read(json.dumps(config), "--tokens", "1")
    assert [f"{group} {text.split()[1]}" for group, text in zip(reading.groups, reading.problems)] == [
        "qkv_proj bf16",
        "o_proj bf16",
        "gate_up_proj int8_int8_bf16",
        "down_proj bf16",
        "down_proj int8_int8_bf16",
        "lm_head bf16",
    ]


def test_layers_in_a_format_that_tilecast_lacks_are_named(read):
    settings = {"quant_method": "hqq", "modules_to_not_convert": ["model.layers.*.self_attn"]}
    reading = read(json.dumps({**DENSE, "quantization_config": settings}), "--tokens", "1")
    assert reading.groups == ["qkv_proj", "o_proj", "lm_head"]
    assert "skipped gate_up_proj, down_proj: tilecast has no product for quant_method 'hqq'" in reading.stderr


G32, G128, FP8 = "bf16i4 scales=group32", "bf16i4 scales=group128", "e4m3_e4m3_bf16"
DOWN = "model.layers.1.mlp.down_proj"


@pytest.mark.parametrize(
    ("settings", "usual", "own"),
    [
        ({**GPTQ, "dynamic": {r"+:.*\.1\..*down": {"group_size": 32}}}, G128, G32),
        ({**GPTQ, "dynamic": {r"-:.*\.1\..*down": {}, ".*down": {"group_size": 128}}}, G128, "bf16"),
        ({**GPTQ, "quant_method": "auto-round", "extra_config": {DOWN: {"bits": 16}}}, G128, "bf16"),
        (compressed({}, config_groups={"a": int4(128, "Linear"), "b": int4(32, DOWN)}), G128, G32),
        (compressed({}, config_groups={"a": int4(128, r"re:.*\.0\.|.*(o|up)_proj")}), G128, "bf16"),
        (quark(E4M3, E4M3, layer_quant_config={"*.1.mlp.down_proj": {"weight": None}}), FP8, "bf16"),
        (quark(E4M3, E4M3, exclude=["lm_head", "*.1.*down*"]), FP8, "bf16"),
        ({"quant_algo": "FP8", "exclude_modules": ["model.layers.1.mlp*"]}, FP8, "bf16"),
        (
            {
                "quant_algo": "MIXED_PRECISION",
                "quantized_layers": {
                    "model.layers": {"quant_algo": "FP8"},
                    DOWN: {"quant_algo": "W4A16_AWQ"},
                },
            },
            FP8,
            G128,
        ),
    ],
)
def test_a_layer_has_its_own_settings(formats, settings, usual, own):
    found = formats(settings)
    assert (found["o_proj"], found["down_proj"], found["lm_head"]) == ([usual], [usual, own], ["bf16"])


def test_only_the_listed_modules_are_quantized(formats):
    found = formats({**GPTQ, "modules_in_block_to_quantize": [["mlp.up_proj", "mlp.gate_proj"]]})
    assert (found["gate_up_proj"], found["down_proj"]) == ([G128], ["bf16"])


def test_a_head_is_quantized_where_the_settings_say_so(formats):
    assert formats({**GPTQ, "lm_head": True})["lm_head"] == [G128]
    assert formats(compressed({}, config_groups={"a": int4(32, "re:.*lm_head")}))["lm_head"] == [G32]


def test_parts_in_different_formats_are_not_fused(formats):
    found = formats({**GPTQ, "modules_to_not_convert": ["v_proj"]})
    assert ("qkv_proj" in found, found["k_proj"], found["v_proj"]) == (False, [G128], ["bf16"])


@pytest.mark.parametrize(
    ("ignored", "expected"),
    [
        ("re:.*block_sparse_moe.experts.*w2", "bf16 groups=8"),
        ("model.layers.*.mlp.experts.*.down_proj", "bf16 groups=8"),
        ("block_sparse_moe.experts.3.w2", "the experts of one layer differ in format"),
    ],
)
def test_experts_are_known_by_their_names_in_the_checkpoint(formats, ignored, expected):
    found = formats(compressed(FLOAT8, FLOAT8, ignore=[ignored]), config=MIXTRAL)
    assert (found["experts.gate_up_proj"], found["experts.down_proj"]) == ([f"{FP8} groups=8"], [expected])


def test_settings_in_a_file_beside_the_config(read, write):
    write(json.dumps({"quantization": {"quant_algo": "FP8"}}), "hf_quant_config.json")
    reading = read(write(json.dumps(DENSE), "config.json"), "--tokens=1")
    assert reading.problems[0] == f"1x6144x4096 {FP8} rcr"


@pytest.mark.parametrize(
    "settings",
    [
        {"quant_algo": "W4A8_NVFP4_FP8"},
        quark({"dtype": "fp4", "qscheme": "per_group"}, {"dtype": "fp4"}),
        compressed({**INT8, "group_size": 128}),
        compressed({**FLOAT8, "group_size": 32}),
        {**GPTQ, "quant_method": "auto-round", "data_type": "mx_fp"},
    ],
)
def test_another_format_of_a_known_quantizer_is_named(formats, settings):
    assert "tilecast has no product" in formats(settings)["o_proj"][0]


@pytest.mark.parametrize(
    ("settings", "options"),
    [({**GPTQ, "quant_method": "awq"}, []), (None, ["--dtype=bf16i4", "--scales=group128"])],
)
def test_a_rank_that_starts_inside_a_group_is_named(formats, settings, options):
    found = formats(settings, "--tp=2", *options, config={**DENSE, "intermediate_size": 29568})
    assert found["gate_up_proj"] == [G128]
    assert found["down_proj"] == [
        "with --tensor-parallel 2 a rank has 14,784 of K = 29,568, so the next starts inside a group of 128; "
        "--tensor-parallel 1 would work, and so would groups of 64"
    ]


def test_a_rank_that_starts_inside_a_block_is_named(formats):
    settings = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    found = formats(settings, "--tp=4", config={**DENSE, "intermediate_size": 768})
    assert "192 of N = 768, so the next starts inside a block of 128" in found["gate_up_proj"][0]
    assert "192 of K = 768" in found["down_proj"][0]
    assert found["down_proj"][0].endswith("--tensor-parallel 1 or 2 would work")


@pytest.mark.parametrize(
    ("settings", "options"), [({"quant_method": "mxfp4"}, []), (None, ["--dtype=bf16mxfp4"])]
)
def test_a_rank_that_starts_inside_an_mx_block_is_named(formats, settings, options):
    found = formats(settings, "--tp=4", *options, config={**DENSE, "intermediate_size": 2880})
    assert found["gate_up_proj"] == ["bf16mxfp4"]
    assert "720 of K = 2,880, so the next starts inside a block of 32" in found["down_proj"][0]


def test_one_group_for_each_row_is_never_cut(formats):
    found = formats({**GPTQ, "group_size": -1}, "--tp=2", config={**DENSE, "intermediate_size": 29568})
    assert found["down_proj"] == [G128]


def test_a_pattern_that_backtracks_does_not_hang(formats):
    formats({})
    start = time.process_time()
    assert formats(compressed(FLOAT8, FLOAT8, ignore=["re:(.*)*x"]))["o_proj"] == [FP8]
    with pytest.raises(InputError, match=r"list.txt: .*takes too long"):
        formats(compressed(FLOAT8, FLOAT8, ignore=[r"re:(.|\w|[^x])*\d$"]))
    assert time.process_time() - start < 5


KEYS = """bits group_size weight_block_size config_groups weights targets ignore dynamic extra_config exclude
    global_quant_config layer_quant_config weight dtype quant_algo quantized_layers block_name_to_quantize"""
SCALARS = [None, True, -1, 0, 4, 128, 10**30, 0.5, float("inf"), "", "fp8", "MIXED_PRECISION", "re:(", "mlp"]


def anything(draw, depth):
    kind = draw.randrange(3) if depth else 0
    if kind == 1:
        return [anything(draw, depth - 1) for _ in range(2)]
    return (
        {key: anything(draw, depth - 1) for key in draw.sample(KEYS.split(), 6)}
        if kind
        else draw.choice(SCALARS)
    )


@pytest.mark.parametrize("method", ["fp8", "gptq", "compressed-tensors", "quark", "modelopt"])
def test_any_settings_give_problems_or_an_error(formats, method):
    draw, outcomes = random.Random(method), set()
    for _ in range(20):
        settings = {key: anything(draw, 3) for key in draw.sample(KEYS.split(), 6)}
        try:
            outcomes.add(bool(formats({**settings, "quant_method": method})))
        except InputError as error:
            outcomes.add("list.txt" in error.message)
    assert outcomes == {True}


def test_settings_that_are_not_understood_never_pass_for_none(read, formats):
    reading = read(json.dumps({**DENSE, "quantization": {"bits": 4, "group_size": 64}}), "--tokens=1")
    assert reading.groups == ["lm_head"]
    with pytest.raises(InputError, match="settings are 'gptq', not an object"):
        formats("gptq")
    with pytest.raises(InputError, match=r"dynamic is .*; it must be a dict"):
        formats({**GPTQ, "dynamic": [".*"]})


def test_targets_of_an_unknown_class_skip_the_layers_by_name(formats):
    def found(*targets):
        return formats(
            {"quant_method": "compressed-tensors", "config_groups": {"group_0": int4(128, *targets)}}
        )

    assert found("Linear", "Embedding") == found("Linear")
    assert "targets of the class 'QKVParallelLinear'" in str(found("Linear", "QKVParallelLinear"))
