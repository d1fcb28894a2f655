"""Experts, stacked by their checkpoint or by us, and dequantized."""

from dataclasses import replace

import numpy as np
import packers
import packers_scaled as pack
import pytest
from kinds import BF16, factors, wide
from numpy.testing import assert_array_equal
from packers_scaled import Layer, each_kind, get, put, values_of

from tilecast.checkpoints import (
    UnsupportedCheckpointError,
    from_compressed_tensors,
    from_gpt_oss,
    from_gptq,
    from_modelopt,
    stack_experts,
)

E, HIDDEN, INNER = 3, 160, 128
SHAPES = ((INNER, HIDDEN), (INNER, HIDDEN), (HIDDEN, INNER))  # of gate, up and down


def mixture(scheme):
    return [[Layer.random(scheme, *SHAPES[part], seed=3 * e + part) for e in range(E)] for part in range(3)]


def converted(layers, kind=None):
    def convert(layer):
        tensors, config = pack.compressed_tensors(layer)
        return from_compressed_tensors(put(kind or pack.HostArrays(), tensors), config)

    return [[convert(layer) for layer in part] for part in layers]


def int4(n, k, group_size, **options):
    return from_gptq(*packers.gptq(packers.Layer.random(n, k, group_size, **options), "v2"))


def stacked(field, *parts):
    return np.concatenate([np.stack([field(layer) for layer in part]) for part in parts], axis=1)


def assert_holds(kind, experts, first, second, weights=lambda layer: layer.weights):
    given = get(kind, experts.keywords())
    for number, w, parts in ((1, experts.w1, first), (2, experts.w2, second)):
        own = {name: given.get(f"{name}{number}") for name in ("global_scale", "zero_points")}
        shared = {name: given.get(name) for name in ("b_format", "group_size")}
        values = values_of(kind.get(w), given[f"scale{number}"], **own, **shared)
        assert_array_equal(values, stacked(weights, *parts))
        if hasattr(parts[0][0], "bias"):
            assert_array_equal(given[f"bias{number}"], stacked(lambda layer: layer.bias, *parts))


@each_kind
def test_gpt_oss_is_taken_as_it_is_stored(host):
    kind = host()
    gate_up, down = (
        [Layer.random("mxfp4", *shape, seed=e) for e in range(E)] for shape in ((64, 96), (96, 32))
    )
    tensors, config = pack.gpt_oss(gate_up, down)
    tensors = put(kind, tensors, "model.layers.0.mlp.experts.")
    experts = from_gpt_oss(tensors, config, "model.layers.0.mlp.experts")
    assert_holds(kind, experts, [gate_up], [down])
    assert experts.keywords().keys() == {
        "activation",
        "b_format",
        "input_format",
        "scale1",
        "scale2",
        "bias1",
        "bias2",
    }
    assert experts.activation == "swiglu_oai"
    blocks = tensors["model.layers.0.mlp.experts.gate_up_proj_blocks"]
    assert np.shares_memory(kind.get(experts.w1), kind.get(blocks))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"down_proj_blocks": np.zeros((1, 32, 2, 8), np.uint8)}, r"make it \(1, 32, 2, 16\)"),
        ({"down_proj_blocks": np.zeros((1, 32, 16), np.uint8)}, "must have 4 dimensions"),
        ({"down_proj_scales": np.zeros((1, 32, 2), np.uint8)}, r"down_proj_scales is \(1, 32, 2\)"),
        ({"down_proj_bias": None}, "there is no tensor down_proj_bias"),
        ({"down_proj_input_scale": factors(())}, "also has a tensor down_proj_input_scale"),
        (
            pack.gpt_oss([Layer.random("mxfp4", 32, 32)], [Layer.random("mxfp4", 32, 32)])[0],
            r"holds \(1, 32, 32\) values, .* makes that \(1, 64, 32\)",
        ),
    ],
)
def test_what_is_not_gpt_oss_is_refused(change, message):
    tensors, config = pack.gpt_oss([Layer.random("mxfp4", 64, 32)], [Layer.random("mxfp4", 32, 32)])
    with pytest.raises(UnsupportedCheckpointError, match=message):
        from_gpt_oss({**tensors, **change}, config)


@each_kind
@pytest.mark.parametrize(
    "scheme", ["mxfp4", "nvfp4", "mxfp8", "fp8 tensor", "fp8 channel", "fp8 block", "int8 channel"]
)
def test_stacking_keeps_every_value(host, scheme):
    kind, layers = host(), mixture(scheme)
    gate, up, down = converted(layers, kind)
    assert_holds(kind, stack_experts(gate, up, down), layers[:2], layers[2:])
    assert_holds(kind, stack_experts(None, up, down), layers[1:2], layers[2:])


@each_kind
@pytest.mark.parametrize(("scheme", "field"), [("nvfp4", "global_scale"), ("fp8 tensor", "scale")])
def test_rows_get_scales_only_where_gate_and_up_differ(host, scheme, field):
    gate, up, down = converted(mixture(scheme), host())
    for gates, rows in ((up, 1), ([*up[:-1], gate[-1]], 2 * INNER)):
        keywords = stack_experts(gates, up, down).keywords()
        assert (keywords[f"{field}1"].shape, keywords[f"{field}2"].shape) == ((E, rows, 1), (E, 1, 1))


def test_scales_for_a_tensor_and_for_rows_may_be_mixed():
    layers = [mixture("fp8 tensor")[0], *mixture("fp8 channel")[1:]]
    weights = [[from_modelopt(*pack.modelopt(x), weight_only=True) for x in part] for part in layers]
    assert_holds(pack.HostArrays(), stack_experts(*weights), layers[:2], layers[2:])


@each_kind
@pytest.mark.parametrize("group_size", [32, 128, -1])
def test_int4_experts_may_be_symmetric_or_not(host, group_size):
    def convert(layer):
        tensors, config = packers.gptq(layer, "v2")
        return from_gptq(put(kind, tensors), config)

    kind, zeros = host(), ([8], range(16), range(4, 12))
    layers = [
        [packers.Layer.random(*SHAPES[part], group_size, zeros[(e + part) % 3]) for e in range(E)]
        for part in range(3)
    ]
    experts = stack_experts(*([convert(layer) for layer in part] for part in layers))
    assert experts.group_size == group_size
    assert_holds(kind, experts, layers[:2], layers[2:], packers.Layer.weights)


def test_a_missing_bias_is_zero_and_another_type_is_not_rounded():
    gate, up, down = converted(mixture("mxfp4"))
    gate[0], gate[1] = replace(gate[0], bias=None), replace(gate[1], bias=factors((INNER,), np.float16))
    experts = stack_experts(gate, up, [replace(layer, bias=None) for layer in down])
    assert_array_equal(experts.bias1[:, :INNER], [np.zeros(INNER), wide(gate[1].bias), wide(gate[2].bias)])
    assert "bias2" not in experts.keywords()


@each_kind
def test_input_scales_that_differ_need_a_rule(host):
    kind = host()
    gate, up, down = converted(mixture("fp8 tensor"), kind)

    def scales(**options):
        keywords = get(kind, stack_experts(gate, up, down, **options).keywords())
        return keywords.get("input_scale1"), keywords.get("input_scale2")

    assert scales() == (0.25, 0.25)
    up[1] = replace(up[1], input_scale=kind.put(np.array(0.5, np.float32)))
    with pytest.raises(UnsupportedCheckpointError, match=r"from 0\.25 to 0\.5, .* input_scales='max'"):
        scales()
    assert scales(input_scales="max") == (0.5, 0.25)
    assert scales(input_scales="dynamic") == (None, None)
    with pytest.raises(ValueError, match="input_scales is 'mean'"):
        scales(input_scales="mean")


def test_what_cannot_be_stacked_is_refused():
    def layer(scheme, n=64, k=64, **options):
        return from_modelopt(*pack.modelopt(Layer.random(scheme, n, k)), **options)

    fp4, blocks, plain = layer("mxfp4"), layer("fp8 block"), int4(64, 64, 32)
    halves = replace(plain, scales=plain.scales.astype(np.float16))
    for gate, up, down, message in [
        (fp4, fp4, layer("nvfp4"), r"down\[0\] is nvfp4, .* up\[0\] is mxfp4"),
        (plain, fp4, fp4, r"gate\[0\] is int4"),
        (layer("fp8 channel", weight_only=True), blocks, blocks, "float8_e4m3fn in blocks"),
        (layer("fp8 tensor"), layer("fp8 channel"), layer("fp8 channel"), "for static .* for dynamic"),
        (fp4, fp4, layer("mxfp4", 64, 96), r"down\[0\] is \(64, 96\), and up\[0\] makes it \(64, 64\)"),
        (blocks, blocks, blocks, "the gate has 64 rows, so a block of 128 would span"),
        (plain, plain, int4(64, 64, -1), r"group sizes are \[32, 64\]"),
        (plain, plain, int4(64, 64, 32, shuffled=True), r"down\[0\] is act-order"),
        (halves, plain, plain, f"with float16 scales, .* with {np.dtype(BF16)} scales"),
    ]:
        with pytest.raises(UnsupportedCheckpointError, match=message):
            stack_experts([gate], [up], [down])
    with pytest.raises(ValueError, match="up has 1, gate has 2, down has 1"):
        stack_experts([fp4, fp4], [fp4], [fp4])
    with pytest.raises(TypeError, match=r"up\[0\] is a ndarray"):
        stack_experts([fp4], [fp4.b], [fp4])
