"""Layers of 4-bit floats and of 8-bit weights, converted and dequantized."""

import ml_dtypes
import numpy as np
import packers
import packers_scaled as pack
import pytest
from kinds import BF16, factors, import_torch
from numpy.testing import assert_array_equal
from packers_scaled import FP8, Layer, each_kind, get, put, values_of

from tilecast.checkpoints import (
    UnsupportedCheckpointError,
    from_compressed_tensors,
    from_fp8,
    from_modelopt,
    from_quark,
)

WRITERS = {
    "modelopt": (pack.modelopt, from_modelopt),
    "quark": (pack.quark, from_quark),
    "compressed": (pack.compressed_tensors, from_compressed_tensors),
}
EVERYWHERE = ("mxfp4", "fp8 tensor", "fp8 channel", "int8 channel")
CASES = [
    *((writer, scheme) for writer in WRITERS for scheme in EVERYWHERE),
    *(
        (writer, scheme)
        for writer in ("modelopt", "compressed")
        for scheme in ("nvfp4", "mxfp8", "fp8 block")
    ),
    *((writer, "int8 tensor") for writer in ("quark", "compressed")),
]
NAME = "model.layers.1.mlp.up_proj"


def named(tensors, name=NAME):
    return {f"{name}.{key}": value for key, value in tensors.items()}


def changed(writer, scheme, change):
    """A key is a path into the config, or else a tensor's name after `@`."""
    tensors, config = WRITERS[writer][0](Layer.random(scheme))
    group = config.get("global_quant_config") or config.get("config_groups", {}).get("group_0")
    for key, value in change.items():
        *path, last = key.removeprefix("@").split("/")
        place = tensors if key.startswith("@") else config
        for step in path:
            place = group if step == "group" else place[step]
        place[last] = value
    return named(tensors), config, NAME


@each_kind
@pytest.mark.parametrize(("writer", "scheme"), CASES)
def test_every_weight_keeps_its_value(host, writer, scheme):
    kind, layer = host(), Layer.random(scheme)
    write, convert = WRITERS[writer]
    tensors, config = write(layer)
    weight = convert(put(kind, named(tensors)), config, NAME)
    keywords = get(kind, weight.keywords())
    assert_array_equal(keywords.pop("bias"), layer.bias)
    assert_array_equal(values_of(kind.get(weight.b), **keywords), layer.weights)
    assert (weight.k, weight.group_size) == (160, 128 if layer.strategy == "block" else None)
    if layer.strategy == "tensor":
        scale = kind.get(weight.input_scale)
        assert (scale.dtype, scale.shape, scale) == (np.float32, (), 0.25)
        assert weight.input_format == layer.codes.dtype.name
    else:
        assert weight.input_scale is None


def test_the_lower_k_is_in_the_low_nibble():
    tensors = {"weight": np.full((1, 16), 0xF1, np.uint8), "weight_scale": np.full((1, 1), 128, np.uint8)}
    weight = from_modelopt(tensors, {"quant_algo": "MXFP4"})
    assert weight.b is tensors["weight"]
    assert weight.input_format == "mxfp4"
    assert_array_equal(values_of(weight.b, **weight.keywords())[0, :2], [1, -12])


@each_kind
def test_a_global_scale_that_divides_is_rounded_once(host):
    kind = host()
    tensors, config, _ = changed("compressed", "nvfp4", {"@weight_global_scale": np.float32([2688])})
    scale = kind.get(from_compressed_tensors(put(kind, tensors), config, NAME).global_scale)
    assert (scale.dtype, scale.shape, scale) == (np.float32, (), np.float32(1 / 2688))


@pytest.mark.parametrize(("scheme", "dtype"), [("mxfp4", "float8_e8m0fnu"), ("nvfp4", "uint8")])
def test_scales_may_be_typed_or_bytes(scheme, dtype):
    if dtype != "uint8" and not hasattr(ml_dtypes, dtype):
        pytest.skip("ml_dtypes has no E8M0 before version 0.5")
    layer = Layer.random(scheme)
    weight = from_modelopt(*pack.modelopt(layer._replace(scales=layer.scales.view(dtype))))
    assert_array_equal(values_of(weight.b, weight.scales, scheme, weight.global_scale), layer.weights)


def test_parameters_are_detached_and_the_bias_is_cast():
    torch = import_torch()
    tensors, config = pack.modelopt(Layer.random("fp8 tensor"))
    tensors = {name: torch.nn.Parameter(x) for name, x in put(pack.HostTensors(), tensors).items()}
    weight = from_modelopt(tensors, config, dtype=torch.float16)
    assert weight.bias.dtype == torch.float16
    assert not any(x.requires_grad for x in (weight.b, weight.scales, weight.bias, weight.input_scale))
    with pytest.raises(TypeError, match="dtype is int8"):
        from_modelopt(tensors, config, dtype=torch.int8)


@pytest.mark.parametrize(
    ("writer", "scheme", "change"),
    [
        ("modelopt", "nvfp4", {"quant_algo": "NVFP4", "@input_scale": factors(())}),
        ("modelopt", "mxfp4", {"quant_algo": "W4A8_MXFP4_FP8", "@input_scale": factors(())}),
        ("quark", "mxfp4", {"group/input_tensors": {"dtype": "fp8_e4m3"}, "@input_scale": factors(())}),
        ("quark", "mxfp4", {"group/input_tensors/dtype": "fp6_e2m3"}),
        ("quark", "mxfp4", {"group/input_tensors/is_dynamic": False}),
        ("quark", "int8 tensor", {"group/input_tensors/symmetric": False}),
        ("compressed", "int8 tensor", {"group/input_activations/symmetric": False}),
        ("compressed", "fp8 channel", {"group/input_activations/type": "int"}),
        (
            "compressed",
            "nvfp4",
            {
                "group/input_activations": {
                    "type": "float",
                    "num_bits": 4,
                    "group_size": 16,
                    "dynamic": "local",
                },
                "@input_global_scale": factors((1,)),
            },
        ),
    ],
)
def test_activations_that_the_library_cannot_quantize_are_dropped_only_on_request(writer, scheme, change):
    convert, arguments = WRITERS[writer][1], changed(writer, scheme, change)
    with pytest.raises(UnsupportedCheckpointError, match=r"quantizes activations to .* weight_only=True"):
        convert(*arguments)
    weight = convert(*arguments, weight_only=True)
    assert (weight.input_format, weight.input_scale) == (None, None)
    values = values_of(weight.b, weight.scales, weight.b_format, weight.global_scale)
    assert_array_equal(values, Layer.random(scheme).weights)


def test_int4_weights_convert_without_their_activations():
    tensors, config = packers.compressed_tensors(packers.Layer.random(16, 128, 64))
    config["config_groups"]["group_0"]["input_activations"] = {"num_bits": 8}
    assert (
        from_compressed_tensors({**tensors, "input_scale": factors((1,))}, config, weight_only=True).k == 128
    )


def test_modelopt_has_a_file_of_its_own_and_settings_for_single_layers():
    listed = {NAME: {"quant_algo": "MXFP8", "group_size": 32}, "mlp.experts": {"quant_algo": "FP8"}}
    config = {"quantization": {"quant_algo": "MIXED_PRECISION", "quantized_layers": listed}}
    for name, scheme in {NAME: "mxfp8", "mlp.experts.3.up_proj": "fp8 tensor"}.items():
        tensors = pack.modelopt(Layer.random(scheme))[0]
        assert from_modelopt(named(tensors, name), config, name).input_format in ("mxfp8", "float8_e4m3fn")
    with pytest.raises(UnsupportedCheckpointError, match="quantized_layers does not list it"):
        from_modelopt(named(tensors, "mlp.experts2"), config, "mlp.experts2")


def test_quark_takes_the_first_pattern_then_the_class():
    fp8, fp4 = (pack.quark(Layer.random(scheme)) for scheme in ("fp8 channel", "mxfp4"))
    config = {
        "global_quant_config": {"weight": {"dtype": "int4"}},
        "layer_type_quant_config": {"Linear": fp4[1]["global_quant_config"]},
        "layer_quant_config": {"*self_attn*": fp8[1]["global_quant_config"], "*q_proj": {}},
        "exclude": ["*mlp.up"],
        "algo_config": [{"name": "autosmoothquant"}],
    }
    assert from_quark(named(fp4[0]), config, NAME).b_format == "mxfp4"
    assert from_quark(named(fp8[0], "self_attn.q_proj"), config, "self_attn.q_proj").b.dtype == FP8
    with pytest.raises(UnsupportedCheckpointError, match="give this one's name as prefix"):
        from_quark(fp4[0], config)


def test_quarks_scale_of_the_cache_is_no_part_of_the_layer():
    change = {"group/output_tensors": {"dtype": "fp8_e4m3"}, "@output_scale": factors(())}
    assert from_quark(*changed("quark", "fp8 tensor", {**change, "export/kv_cache_group": ["*up_proj"]})).k
    with pytest.raises(UnsupportedCheckpointError, match="output_tensors are quantized"):
        from_quark(*changed("quark", "fp8 tensor", {**change, "export/kv_cache_group": ["*k_proj"]}))


@pytest.mark.parametrize(
    ("writer", "scheme", "change", "message"),
    [
        ("modelopt", "nvfp4", {"quant_algo": "NVFP4_AWQ"}, f"layer {NAME}: quant_algo is 'NVFP4_AWQ'"),
        ("modelopt", "nvfp4", {"quant_algo": None}, "the config has no quant_algo"),
        ("modelopt", "nvfp4", {"quant_method": "quark"}, "quant_method is 'quark'"),
        ("modelopt", "nvfp4", {"quantization": "NVFP4"}, "quantization is 'NVFP4'; it must be a dict"),
        ("modelopt", "nvfp4", {"group_size": 32}, "group_size is 32; only 16"),
        ("modelopt", "nvfp4", {"ignore": ["model.layers.1.*"]}, "ignore has 'model.layers.1"),
        ("modelopt", "nvfp4", {"exclude_modules": [NAME]}, "exclude_modules has"),
        ("modelopt", "nvfp4", {"@pre_quant_scale": factors((160,))}, "also has a tensor .*pre_quant_scale"),
        ("modelopt", "nvfp4", {"@input_scale": factors(())}, "also has a tensor .*input_scale"),
        ("modelopt", "nvfp4", {"@weight_scale_2": None}, "there is no tensor .*weight_scale_2"),
        ("modelopt", "nvfp4", {"@weight_scale_2": factors((2,))}, r"weight_scale_2 is \(2,\)"),
        ("modelopt", "nvfp4", {"@weight_scale": factors((136, 5), FP8)}, r"make it \(136, 10\)"),
        ("modelopt", "nvfp4", {"@weight": factors((136, 160), BF16)}, "weight has dtype bfloat16"),
        ("modelopt", "nvfp4", {"@weight": np.zeros((2, 136, 80), np.uint8)}, "must have 2 dimensions"),
        ("modelopt", "mxfp8", {"@weight": np.zeros((136, 150), FP8)}, "K of 150; .* a multiple of 32"),
        ("modelopt", "mxfp8", {"@weight_scale": factors((136, 5))}, "weight_scale has dtype float32"),
        ("modelopt", "fp8 block", {"group_size": 64}, "group_size is 64; only 128"),
        ("modelopt", "fp8 tensor", {"@input_scale": None}, "there is no tensor .*input_scale"),
        ("modelopt", "fp8 tensor", {"@input_scale": np.zeros((), np.float32)}, "input_scale is 0.0"),
        ("modelopt", "fp8 tensor", {"@weight_scale": np.float32([np.nan])}, "weight_scale are finite"),
        ("modelopt", "fp8 tensor", {"@bias": factors((160,))}, r"bias is \(160,\)"),
        ("quark", "mxfp4", {"exclude": ["*mlp*"]}, r"Quark layer .*: exclude has '\*mlp\*'"),
        ("quark", "mxfp4", {"algo_config": [{"name": "rotation"}]}, "algo_config has 'rotation'"),
        ("quark", "mxfp4", {"export/weight_format": "fake_quantized"}, "weight_format is 'fake_quantized'"),
        ("quark", "mxfp4", {"group/weight": [{}, {}]}, "weight is quantized in several stages"),
        ("quark", "mxfp4", {"group/weight/dtype": "fp6_e2m3"}, "dtype is 'fp6_e2m3'"),
        ("quark", "mxfp4", {"group/weight/ch_axis": 0}, "ch_axis is 0"),
        ("quark", "mxfp4", {"group/weight/group_size": 16}, "group_size is 16"),
        ("quark", "mxfp4", {"group/weight/scale_format": "e5m3"}, "scale_format is 'e5m3'"),
        ("quark", "mxfp4", {"group/bias": {"dtype": "int8"}}, "bias is quantized"),
        ("quark", "fp8 channel", {"group/weight/ch_axis": 1}, "ch_axis is 1"),
        ("quark", "fp8 channel", {"group/weight/qscheme": "per_block"}, "qscheme is 'per_block'"),
        ("quark", "int8 tensor", {"group/weight/symmetric": False}, "symmetric is False"),
        ("quark", "int8 tensor", {"@weight_zero_point": np.ones((), np.int8)}, "weight_zero_point has other"),
        ("quark", "int8 tensor", {"@input_zero_point": np.ones((), np.int8)}, "input_zero_point has other"),
        ("compressed", "mxfp4", {"format": "nvfp4-pack-quantized"}, "weights are mxfp4; they must be nvfp4"),
        ("compressed", "mxfp4", {"@weight_global_scale": factors((1,))}, "also has a tensor"),
        ("compressed", "mxfp4", {"group/weights/actorder": "group"}, "actorder is 'group'"),
        ("compressed", "nvfp4", {"@weight_global_scale": np.float32([0])}, "weight_global_scale is 0.0"),
        ("compressed", "nvfp4", {"transform_config": {"config_groups": {}}}, "transform_config"),
        ("compressed", "int8 channel", {"group/weights/symmetric": False}, "weights are asymmetric int8"),
        ("compressed", "int8 channel", {"group/weights/strategy": "group"}, "strategy is 'group'"),
        ("compressed", "fp8 block", {"group/weights/block_structure": [96, 96]}, "block_structure is"),
        ("compressed", "fp8 tensor", {"group/output_activations": {"num_bits": 8}}, "output_activations"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(writer, scheme, change, message):
    with pytest.raises(UnsupportedCheckpointError, match=message):
        WRITERS[writer][1](*changed(writer, scheme, change))


@pytest.mark.parametrize("scheme", ["fp8 block", "fp8 tensor"])
def test_the_method_fp8_keeps_every_value(scheme: str) -> None:
    layer, is_blocks = Layer.random(scheme), scheme == "fp8 block"
    tensors = {"weight": layer.codes, "weight_scale_inv" if is_blocks else "weight_scale": layer.scales}
    config = {"quant_method": "fp8", "weight_block_size": [128, 128], "modules_to_not_convert": ["lm_head"]}
    if not is_blocks:
        tensors["input_scale"] = np.array(0.25, np.float32)
        config |= {"weight_block_size": None, "activation_scheme": "static"}
    weight = from_fp8(tensors, config)
    assert (values_of(weight.b, **weight.keywords()) == layer.weights).all()
    assert (weight.input_format, weight.input_scale) == ("float8_e4m3fn", None if is_blocks else 0.25)
    assert from_fp8(tensors, config, weight_only=True).input_format is None
    with pytest.raises(UnsupportedCheckpointError, match="modules_to_not_convert has 'lm_head'"):
        from_fp8(tensors, config, "lm_head")
    with pytest.raises(UnsupportedCheckpointError, match="fmt is 'e5m2'"):
        from_fp8(tensors, config | {"fmt": "e5m2"})
