"""Layers of 4-bit checkpoints, converted and multiplied."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import packers
import pytest
from kinds import Kind, assert_rounded, factors, integers, product, wide
from packers import Layer

from tilecast.checkpoints import UnsupportedCheckpointError, from_awq, from_compressed_tensors, from_gptq

FORMATS: dict[str, Any] = {
    "gptq": (packers.gptq, partial(from_gptq, overflow="zero")),
    "gptq_v2": (partial(packers.gptq, writer="v2"), from_gptq),
    "gptqmodel": (partial(packers.gptq, writer="gptqmodel"), from_gptq),
    "awq": (packers.awq, from_awq),
    "compressed": (packers.compressed_tensors, from_compressed_tensors),
}
SMALL = Layer.random(16, 256, 64, zeros=range(1, 16))


def convert_and_multiply(kind: Kind, name: str, layer: Layer) -> Any:
    pack, convert = FORMATS[name]
    tensors, config = pack(layer)
    n, k = layer.nibbles.shape
    tensors["bias"] = integers((n,))
    weight = convert({f"mlp.up.{key}": kind.put(value) for key, value in tensors.items()}, config, "mlp.up")
    assert (weight.k, weight.permutation is not None) == (k, layer.is_shuffled)

    a = integers((3, k))
    ordered = a if weight.permutation is None else a[:, kind.get(weight.permutation)]
    options = weight.keywords()
    # Only a short last group can leave its size in doubt.
    if k % options["group_size"] == 0:
        del options["group_size"]
    c = kind.gemm(ordered, weight.b, **options)
    assert_rounded(c, product(a, layer.weights()) + wide(tensors["bias"]))
    return weight


@pytest.mark.parametrize("name", FORMATS)
def test_every_zero_point_with_k_10944_in_groups_of_64(kind: Kind, name: str) -> None:
    layer = Layer.random(16, 10944, 64)
    assert set(layer.zeros.flat) == set(range(16))
    convert_and_multiply(kind, name, layer)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("group_size", [32, 128, -1])
def test_a_group_may_be_short_or_the_whole_row(kind: Kind, name: str, group_size: int) -> None:
    convert_and_multiply(kind, name, Layer.random(24, 200, group_size))


@pytest.mark.parametrize("name", ["gptq", "compressed"])
def test_act_order_gives_a_permutation_of_a(kind: Kind, name: str) -> None:
    convert_and_multiply(kind, name, Layer.random(16, 320, 128, shuffled=True))


@pytest.mark.parametrize("name", FORMATS)
def test_a_symmetric_layer_has_no_zero_points(kind: Kind, name: str) -> None:
    assert convert_and_multiply(kind, name, Layer.random(16, 128, 32, zeros=[8])).zero_points is None


def test_compressed_tensors_may_have_odd_sizes(kind: Kind) -> None:
    convert_and_multiply(kind, "compressed", Layer.random(13, 101, 32))


def test_a_stored_15_is_not_guessed_at() -> None:
    layer = Layer.random(16, 256, 32, zeros=range(1, 17))
    with pytest.raises(UnsupportedCheckpointError, match=r"qzeros stores 15 in \d+ places"):
        from_gptq(*packers.gptq(layer))
    np.testing.assert_array_equal(
        from_gptq(*packers.gptq(layer), overflow="sixteen").zero_points, layer.zeros
    )
    np.testing.assert_array_equal(from_gptq(*packers.gptq(SMALL)).zero_points, SMALL.zeros)


def test_older_compressed_tensors_are_read() -> None:
    tensors, config = packers.compressed_tensors(SMALL)
    tensors |= {"weight_zero_point": (SMALL.zeros - 8).astype(np.int8), "weight_g_idx": np.full(256, -1)}
    weight = from_compressed_tensors(tensors, config)
    np.testing.assert_array_equal(weight.zero_points, SMALL.zeros)
    assert weight.permutation is None


def test_one_of_several_schemes_is_named() -> None:
    tensors, config = packers.compressed_tensors(SMALL)
    config["config_groups"]["wide"] = {"weights": {"num_bits": 8}}
    with pytest.raises(UnsupportedCheckpointError, match="config_groups: group_0, wide"):
        from_compressed_tensors(tensors, config)
    assert from_compressed_tensors(tensors, config, group="group_0").group_size == 64


def named(name: str, tensors: Any) -> Any:
    return {f"{name}.{key}": value for key, value in tensors.items()}


@pytest.mark.parametrize("writer", ["v1", "v2"])
@pytest.mark.parametrize("label", ["gptq", "gptq_v2"])
@pytest.mark.parametrize("sym", [True, None])
def test_a_symmetric_layers_zero_is_8_whatever_its_format_is_called(
    writer: str, label: str, sym: Any
) -> None:
    tensors, config = packers.gptq(Layer.random(12, 128, 32, zeros=[8]), writer)
    assert from_gptq(tensors, {**config, "checkpoint_format": label, "sym": sym}).zero_points is None


def test_asymmetric_zero_points_under_the_wrong_format_are_refused() -> None:
    weights = np.random.default_rng(0).normal(size=(16, 8, 128))
    scales = np.ptp(weights, axis=2, keepdims=True) / 15
    zeros = (-weights.min(2, keepdims=True) / scales).round()
    nibbles = ((weights / scales).round() + zeros).clip(0, 15).reshape(16, -1)
    layer = Layer.random(16, 1024, 128)._replace(nibbles=nibbles, zeros=zeros[..., 0].astype(int))
    tensors, config = packers.gptq(layer)
    config["sym"] = False
    np.testing.assert_array_equal(from_gptq(tensors, config).zero_points, layer.zeros)
    with pytest.raises(UnsupportedCheckpointError, match="set checkpoint_format to 'gptq_v2'"):
        from_gptq(packers.gptq(layer, "v2")[0], config)


@pytest.mark.parametrize("name", ["gptq_v2", "awq"])
@pytest.mark.parametrize(
    "settings",
    [
        {"dynamic": {"-:.*attn": {}, r"+:.*\.1\.mlp": {"group_size": 96}, ".*mlp": {"bits": 8}}},
        {"extra_config": {"layers.1.mlp": {"group_size": 96}, "layers.2.mlp": {"bits": 8}}},
        {"extra_config": {r"\.1\.mlp": {"group_size": 96}, ".*2.mlp": {"bits": 8}}},
    ],
)
def test_a_layer_has_its_own_settings(name: str, settings: Any) -> None:
    """Two groups in K = 192 have the same shapes whether they are of 96 or of 128."""
    pack, convert = FORMATS[name]
    tensors, config = pack(Layer.random(16, 192, 96))
    tensors.pop("g_idx", None)
    config |= {"group_size": 128, **settings}
    assert convert(named("layers.1.mlp", tensors), config, "layers.1.mlp").group_size == 96
    assert convert(named("head", tensors), config, "head").group_size == 128
    with pytest.raises(UnsupportedCheckpointError, match=r"layers\.2\.mlp: bits is 8"):
        convert(named("layers.2.mlp", tensors), config, "layers.2.mlp")


def test_a_layers_group_is_the_one_that_names_it_most_closely() -> None:
    tensors, config = packers.compressed_tensors(Layer.random(16, 192, 96))
    weights = config["config_groups"]["group_0"]["weights"]
    config["config_groups"] = {
        "most": {"targets": ["Linear"], "weights": {**weights, "group_size": 128}},
        "mlp": {"targets": ["re:.*mlp"], "weights": weights},
        "late": {"targets": ["re:layers.9"], "weights": {**weights, "num_bits": 8}},
        "first": {"targets": ["layers.0.mlp"], "weights": {**weights, "group_size": 160}},
    }
    for name, size in {"layers.0.mlp": 160, "layers.1.mlp": 96, "layers.1.attention": 128}.items():
        assert from_compressed_tensors(named(name, tensors), config, name).group_size == size
    for name, message in {"layers.9.attention": "num_bits is 8", "layers.9.mlp": "groups: mlp, late"}.items():
        with pytest.raises(UnsupportedCheckpointError, match=message):
            from_compressed_tensors(named(name, tensors), config, name)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("gptq_v2", {"dynamic": {"-:.*gate$": {}}}, r"dynamic has '-:.\*gate\$', so it is not quantized"),
        ("awq", {"modules_to_not_convert": ["mlp.gate"]}, "modules_to_not_convert has 'mlp.gate'"),
        ("compressed", {"ignore": ["re:.*gate$"]}, "ignore has 're:"),
        ("compressed", {"ignore": ["layers.0.mlp.gate"]}, "ignore has 'layers"),
    ],
)
def test_a_layer_that_the_config_leaves_out_is_refused(name: str, settings: Any, message: str) -> None:
    pack, convert = FORMATS[name]
    tensors, config = pack(SMALL)
    tensors, config = named("layers.0.mlp.gate_proj", tensors), {**config, **settings}
    tensors["layers.0.mlp.gate.weight"] = integers((8, 256))
    assert convert(tensors, config, "layers.0.mlp.gate_proj").k == 256
    with pytest.raises(UnsupportedCheckpointError, match=message):
        convert(tensors, config, "layers.0.mlp.gate")


@pytest.mark.parametrize(("pattern", "message"), [("(", "no usable"), ("(.|..|.)*(?=x)", "takes too long")])
def test_a_bad_pattern_is_refused(pattern: str, message: str) -> None:
    tensors, config = packers.gptq(SMALL)
    name = "model.language_model.layers.10.self_attn.kv_a_proj_with_mqa"
    with pytest.raises(UnsupportedCheckpointError, match=f"for single layers, .*{message}"):
        from_gptq(named(name, tensors), {**config, "dynamic": {pattern: {}}}, name)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("other", ["pre_quant_scale", "lora_A.weight", "weight_global_scale"])
def test_a_tensor_that_is_not_understood_is_refused(name: str, other: str) -> None:
    pack, convert = FORMATS[name]
    tensors, config = pack(SMALL)
    tensors = {**named("up", tensors), "up.k_scale": factors(()), f"upper.{other}": factors((256,))}
    assert convert(tensors, config, "up").k == 256
    with pytest.raises(UnsupportedCheckpointError, match=f"it also has a tensor up.{other}"):
        convert({**tensors, f"up.{other}": factors((256,))}, config, "up")


def test_scales_take_the_activations_type() -> None:
    tensors, config = packers.awq(SMALL._replace(scales=factors((16, 4))))
    with pytest.raises(
        UnsupportedCheckpointError, match="scales would be float32; give the activations' dtype"
    ):
        from_awq(tensors, config)
    scales = from_awq(tensors, config, dtype=np.float16).scales
    np.testing.assert_array_equal(scales, factors((16, 4), np.float32).astype(np.float16))
    with pytest.raises(UnsupportedCheckpointError, match="scales are finite in float16"):
        from_awq({**tensors, "scales": tensors["scales"] * 1e7}, config, dtype=np.float16)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("gptq_v2", {"bits": 8}, "GPTQ layer: bits is 8; only 4"),
        ("gptq_v2", {"bits": None}, "the config has no bits"),
        ("gptq_v2", {"checkpoint_format": "marlin"}, "checkpoint_format is 'marlin'"),
        ("gptq_v2", {"format": "bitblas"}, "format is 'bitblas'"),
        ("gptq_v2", {"is_marlin_format": True}, "is_marlin_format is True"),
        ("gptq_v2", {"quant_method": "exl2"}, "quant_method is 'exl2'"),
        ("gptq_v2", {"quant_method": "awq"}, "quant_method is 'awq'"),
        ("gptq_v2", {"pack_dtype": "int16"}, "pack_dtype is 'int16'"),
        ("gptq_v2", {"group_size": 16}, "group_size is 16; it must be a multiple of 32"),
        ("gptq_v2", {"group_size": 128}, r"qzeros is \(4, 2\), .* make it \(2, 2\)"),
        ("gptq_v2", {"g_idx": np.arange(256) % 3}, "g_idx is uneven: group 0 has 86 of K, .* must have 64"),
        ("gptq_v2", {"g_idx": np.full(256, -1)}, "g_idx is uneven"),
        ("gptq_v2", {"g_idx": None, "desc_act": True}, "desc_act is set, and there is no tensor g_idx"),
        ("gptq_v2", {"sym": True}, "sym is true, and yet qzeros stores 1 to 15"),
        ("gptq_v2", {"sym": "no"}, "sym is 'no'"),
        ("gptq_v2", {"rotation": "hadamard"}, "rotation is set"),
        ("gptq_v2", {"dynamic": {".*": {"bits": 8}}}, "give this one's name as prefix"),
        ("gptq_v2", {"dynamic": [".*"]}, "dynamic is .*; it must be a dict"),
        ("gptq_v2", {"qweight": None}, "there is no tensor qweight"),
        ("gptq_v2", {"qweight": np.zeros((2, 32, 16), np.int32)}, "it must be one matrix"),
        ("awq", {"version": "gemv"}, "AWQ layer: version is 'gemv'; only 'gemm'"),
        ("awq", {"version": "marlin"}, "version is 'marlin'"),
        ("awq", {"version": "exllama"}, "version is 'exllama'"),
        ("awq", {"backend": "llm-awq"}, "backend is 'llm-awq'"),
        ("awq", {"w_bit": 3}, "w_bit is 3"),
        ("awq", {"qweight": np.zeros((4, 256), np.int16)}, "qweight has dtype int16"),
        ("awq", {"qweight": np.zeros((16, 32), np.int32)}, "another packing"),
        ("awq", {"qzeros": None}, "there is no tensor qzeros"),
        ("compressed", {"format": "marlin-24"}, "format is 'marlin-24'"),
        ("compressed", {"format": "nvfp4-pack-quantized"}, "format is 'nvfp4-pack-quantized'"),
        ("compressed", {"num_bits": 8}, "num_bits is 8"),
        ("compressed", {"symmetric": True}, "symmetric is true, and yet weight_zero_point"),
        ("compressed", {"ignore": 3}, "ignore is 3; it must be a list"),
        ("compressed", {"type": "float"}, "type is 'float'"),
        ("compressed", {"strategy": "block"}, "strategy is 'block'"),
        ("compressed", {"actorder": "group"}, "actorder is 'group', and there is no tensor weight_g_idx"),
        ("compressed", {"weight_zero_point": None}, "symmetric is false, and there is no tensor"),
        ("compressed", {"input_activations": {"num_bits": 8}}, "input_activations are quantized"),
        ("compressed", {"transform_config": {"config_groups": {}}}, "transform_config"),
        ("compressed", {"sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24-bitmask"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(name: str, change: dict[str, Any], message: str) -> None:
    pack, convert = FORMATS[name]
    tensors, config = pack(SMALL)
    scheme = config.get("config_groups", {}).get("group_0", {})
    for key, value in change.items():
        places = (tensors, config, scheme)
        next((place for place in places if key in place), config)[key] = value
        scheme.get("weights", {}).update({} if key == "format" else {key: value})
    with pytest.raises(UnsupportedCheckpointError, match=message):
        convert(tensors, config)
