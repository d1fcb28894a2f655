"""gpt-oss stacks its experts in MXFP4, with the rows of the gate and of the up projection interleaved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tilecast.binding.memory import Array
from tilecast.checkpoints.layer import Layer
from tilecast.checkpoints.layer_settings import refuse_if_listed
from tilecast.checkpoints.scaled import FORMATS
from tilecast.checkpoints.weights import Experts
from tilecast.common.patterns import names_layer

MXFP4 = FORMATS["mxfp4"]


def from_gpt_oss(
    tensors: Mapping[str, Array], config: Mapping[str, Any], prefix: str = "", *, dtype: Any = None
) -> Experts:
    """Converts the experts `prefix`, such as `model.layers.0.mlp.experts`. The biases are cast to `dtype`."""
    layer = Layer("gpt-oss", tensors, config, prefix)
    layer.setting(("quant_method",), ("mxfp4",), default="mxfp4")
    refuse_if_listed(layer, "modules_to_not_convert", names_layer)
    w1, scale1, bias1 = _read(layer, "gate_up_proj", dtype)
    w2, scale2, bias2 = _read(layer, "down_proj", dtype)
    count, h, i = len(w2), w2.shape[1], w2.shape[2] * MXFP4.per_byte
    found = (len(w1), w1.shape[1], w1.shape[2] * MXFP4.per_byte)
    if found != (count, 2 * i, h):
        raise layer.refusal(
            f"gate_up_proj_blocks holds {found} values, and down_proj_blocks makes that {(count, 2 * i, h)}"
        )
    layer.refuse_other_tensors()
    return Experts(w1, w2, scale1, scale2, "mxfp4", activation="swiglu_oai", bias1=bias1, bias2=bias2)


def _read(layer: Layer, name: str, dtype: Any) -> tuple[Array, Array, Array | None]:
    blocks = layer.codes(f"{name}_blocks", (MXFP4.dtype,), (None, None, None, MXFP4.block // MXFP4.per_byte))
    count, n, groups, _ = blocks.shape
    scales = layer.codes(f"{name}_scales", MXFP4.scale_dtypes, (count, n, groups))
    layer.require(f"{name}_bias")
    return blocks.reshape(count, n, -1), scales, layer.bias(f"{name}_bias", (count, n), dtype)
