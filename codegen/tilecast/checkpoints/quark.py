"""AMD's Quark has a spec for each of a layer's tensors: its dtype, and what one scale covers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tilecast.binding.memory import Array
from tilecast.checkpoints.layer import Layer
from tilecast.checkpoints.layer_settings import first_match, is_wildcard_match, refuse_if_listed
from tilecast.checkpoints.scaled import FORMATS, FP8, INPUT_TENSORS, Inputs, finish, read_blocks, read_bytes
from tilecast.checkpoints.weights import ScaledWeight

# These leave all of their work in the stored weights. A rotation may also have to be applied at run time.
OFFLINE_ALGORITHMS = ("autoround", "autosmoothquant", "awq", "gptaq", "gptq", "qronos", "smooth")


def from_quark(
    tensors: Mapping[str, Array],
    config: Mapping[str, Any],
    prefix: str = "",
    *,
    dtype: Any = None,
    weight_only: bool = False,
) -> ScaledWeight:
    """As `from_modelopt`, for Quark's own format."""
    layer = Layer("Quark", tensors, config, prefix)
    layer.setting(("quant_method",), ("quark",), default="quark")
    refuse_if_listed(layer, "exclude", is_wildcard_match)
    _check_algorithms(layer)
    specs = _own_specs(layer)
    layer.config = layer.section("export", config)
    layer.setting(("weight_format",), ("real_quantized",), default="real_quantized")
    if first_match(layer, "kv_cache_group", layer.config.get("kv_cache_group"), is_wildcard_match):
        layer.discard("output_scale")  # Quark's name for the scale of attention's cache
    elif specs.get("output_tensors"):
        raise layer.refusal("output_tensors are quantized too; only weights and inputs may be")
    if specs.get("bias"):
        raise layer.refusal("its bias is quantized too; only weights and inputs may be")

    inputs = None
    if weight_only:
        layer.discard(*INPUT_TENSORS)
    elif spec := _spec(layer, specs, "input_tensors"):
        inputs = Inputs(_format_of(spec), is_static=not spec.get("is_dynamic"))
    layer.config = _spec(layer, specs, "weight")
    return finish(layer, _read_weight(layer), inputs, dtype)


def _read_weight(layer: Layer) -> ScaledWeight:
    layer.setting(("symmetric",), (True,), default=True)
    if layer.setting(("dtype",), ("fp4", "fp8_e4m3", "int8")) == "fp4":
        layer.setting(("qscheme",), ("per_group",))
        layer.setting(("ch_axis",), (-1, 1))
        layer.setting(("group_size",), (FORMATS["mxfp4"].block,))
        layer.setting(("scale_format",), ("e8m0",))
        return read_blocks(layer, "mxfp4")
    scheme = str(layer.setting(("qscheme",), ("per_tensor", "per_channel")))
    if scheme == "per_channel":
        layer.setting(("ch_axis",), (0,))
    return read_bytes(layer, _format_of(layer.config), scheme.removeprefix("per_"))


def _format_of(spec: Mapping[str, Any]) -> str:
    name = str(spec.get("dtype"))
    if spec.get("symmetric") is False:
        return f"asymmetric {name}"
    if spec.get("scale_format") == "e8m0" and spec.get("group_size") == FORMATS["mxfp4"].block:
        return {"fp4": "mxfp4", "fp8_e4m3": "mxfp8"}.get(name, name)
    return FP8 if name == "fp8_e4m3" else name


def _spec(layer: Layer, specs: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if isinstance(specs.get(key), list):
        raise layer.refusal(f"{key} is quantized in several stages; only one can be converted")
    return layer.section(key, specs)


def _own_specs(layer: Layer) -> Mapping[str, Any]:
    """Those of the first pattern that matches, or else of any Linear, or else the model's."""
    by_name = layer.section("layer_quant_config", layer.config)
    if by_name and not layer.name:
        raise layer.refusal(
            "layer_quant_config gives some layers their own settings; give this one's name as prefix"
        )
    if pattern := first_match(layer, "layer_quant_config", list(by_name), is_wildcard_match):
        return layer.section(pattern, by_name)
    by_class = layer.section("layer_type_quant_config", layer.config)
    return layer.section("Linear", by_class) or layer.section("global_quant_config", layer.config)


def _check_algorithms(layer: Layer) -> None:
    listed = layer.config.get("algo_config") or []
    for algorithm in listed if isinstance(listed, list) else [listed]:
        name = algorithm.get("name") if isinstance(algorithm, Mapping) else algorithm
        if name not in OFFLINE_ALGORITHMS:
            raise layer.refusal(f"algo_config has {name!r}, which is not applied")
