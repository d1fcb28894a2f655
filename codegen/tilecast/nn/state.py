"""Writes a layer's weight into a state, and reads it from ours, an nn.Linear's or a checkpoint's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from tilecast.binding import dtypes
from tilecast.binding.preshuffled import Descriptor
from tilecast.binding.tensors import dtype_name
from tilecast.nn.formats import FLOAT4, Encoded

if TYPE_CHECKING:
    from tilecast.nn.encoded_layer import EncodedLayer

State = dict[str, Tensor]  # one layer's, without its prefix

# In the order of Encoded. The last has ModelOpt's name, since compressed-tensors' global scale divides.
KEYS = ("weight", "weight_scale", "weight_zero_point", "permutation", "weight_scale_2")
OPTIONAL = KEYS[2:4]  # of an int4 weight
# DeepSeek's name. It is the inverse of the factor that quantized the weight, so it multiplies the codes too.
OTHER_SCALE = "weight_scale_inv"
ENCODING_KEYS = (*KEYS[1:], OTHER_SCALE, "descriptor", "group_size", "has_optional", "weight_only")
# Fixed scales of activations and of attention's cache, on which the weight's values do not depend.
_UNRELATED_KEYS = ("input_scale", "input_zero_point", "output_scale", "k_scale", "v_scale", "kv_scale")


def within(state: State, prefix: str) -> State:
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def write(layer: EncodedLayer) -> State:
    """Only tensors, which is all that safetensors stores."""
    encoded = layer._encoded()
    state = {key: tensor.detach() for key, tensor in zip(KEYS, encoded) if tensor is not None}
    if layer.descriptor is not None:
        state["descriptor"] = torch.tensor(list(layer.descriptor.encode()), dtype=torch.uint8, device="cpu")
    elif layer.code_dtype is not None:
        # Loaders cast a tensor of any dtype into an nn.Linear, and refuse only another shape.
        state["weight"] = state["weight"].unsqueeze(-1)
    if layer.quantize == "int4":
        state["group_size"] = torch.tensor(layer.group_size, device="cpu")
        state["has_optional"] = torch.tensor(
            [key in state for key in OPTIONAL], dtype=torch.uint8, device="cpu"
        )
    if layer.weight_only:
        state["weight_only"] = torch.tensor(True, device="cpu")
    return state


def check_plain(state: State) -> None:
    """Raises ValueError unless any weight in `state` is plain values."""
    keys = [key for key in ENCODING_KEYS if key in state]
    if "weight" not in state:
        return
    if keys or _dtype(state, "weight") not in dtypes.WIDE_FLOATS:
        raise ValueError(
            f"it is {_dtype(state, 'weight')} with {', '.join(keys) or 'no scales'}, and the layer was made "
            "with neither quantize nor preshuffle"
        )


def read(layer: EncodedLayer, state: State) -> Tensor | Encoded:
    """Values that are yet to be encoded, or the tensors as `layer` holds them. Raises ValueError."""
    if "weight" not in state:
        raise ValueError(
            f"it must be loaded together with its {next(k for k in ENCODING_KEYS if k in state)}"
        )
    state = _with_usual_keys(state)
    _check_settings(layer, state)
    stored = _dtype(state, "weight")
    if stored in dtypes.WIDE_FLOATS:
        if keys := [key for key in (*KEYS[1:], "descriptor") if key in state]:
            raise ValueError(f"it is {stored}, and yet has a {keys[0]}; were its codes cast by mistake?")
        return state["weight"]

    for key in state:
        if key not in (*ENCODING_KEYS, *_UNRELATED_KEYS, "weight") and not hasattr(layer, key.split(".")[0]):
            raise ValueError(f"it is {stored} and has a {key}, whose meaning is not known")
    codes = _preshuffled_codes(layer, state) if "descriptor" in state else _codes(layer, state)
    if layer.quantize is None:
        if "weight_scale" in state:
            raise ValueError("it has a weight_scale, and the layer was made without quantize")
        return Encoded(codes)
    if "weight_scale" not in state:
        raise ValueError(f"it is {stored}, and has no weight_scale")
    if ("weight_scale_2" in state) != (layer.quantize == "nvfp4"):
        has = "has a" if "weight_scale_2" in state else "lacks"
        raise ValueError(f"it {has} weight_scale_2, NVFP4's global scale, and the layer is {layer.quantize}")
    reader = _eight_bits if layer.code_dtype is not None else _int4 if layer.quantize == "int4" else _float4
    encoded = reader(layer, codes, state)
    return encoded if "descriptor" in state else layer._shuffled(encoded)


def _dtype(state: State, key: str) -> str:
    if not isinstance(state[key], Tensor):
        raise ValueError(f"the state's {key} is a {type(state[key]).__name__}; it must be a tensor")
    return dtype_name(key, state[key].dtype)


def _checked(state: State, key: str, choices: tuple[str, ...], advice: str = "") -> Tensor:
    if _dtype(state, key) not in choices:
        raise ValueError(f"its {key} is {_dtype(state, key)}; it must be {' or '.join(choices)}{advice}")
    return state[key]


def _check_shape(key: str, tensor: Tensor, shape: tuple[int, ...]) -> None:
    if tensor.shape != shape:
        raise ValueError(
            f"size mismatch for {key}: it is {tuple(tensor.shape)}, and the layer takes {tuple(shape)}"
        )


def _with_usual_keys(state: State) -> State:
    if OTHER_SCALE in state and "weight_scale" in state:
        raise ValueError(f"it has both a weight_scale and a {OTHER_SCALE}")
    return {"weight_scale" if key == OTHER_SCALE else key: tensor for key, tensor in state.items()}


def _check_settings(layer: EncodedLayer, state: State) -> None:
    if "group_size" in state and int(state["group_size"]) != layer.group_size:
        raise ValueError(
            f"its group_size is {int(state['group_size'])}, and the layer's is {layer.group_size}"
        )
    for key, was_saved in zip(OPTIONAL, state.get("has_optional", ())):
        if was_saved and key not in state:
            raise ValueError(f"it was saved with a {key}, which must be loaded together with it")


def _preshuffled_codes(layer: EncodedLayer, state: State) -> Tensor:
    text = bytes(_checked(state, "descriptor", ("uint8",)).flatten().tolist()).decode(errors="replace")
    if layer.descriptor is None:
        raise ValueError(f"it is preshuffled ({text}), and the layer was made without preshuffle=True")
    if Descriptor.parse(text) != Descriptor.parse(layer.descriptor):
        raise ValueError(f"it is preshuffled as '{text}', and the layer's is '{layer.descriptor}'")
    _check_shape("weight", _checked(state, "weight", ("uint8",)), layer._encoded().weight.shape)
    return state["weight"]


def _codes(layer: EncodedLayer, state: State) -> Tensor:
    codes, stored = state["weight"], _dtype(state, "weight")
    is_packed = layer.quantize in ("int4", *FLOAT4)
    ours = dtypes.PACKED_INT4 if is_packed else layer.code_dtype and dtype_name("", layer.code_dtype)
    if ours is None or ours not in (stored, dtypes.FNUZ_OF.get(stored)):
        raise ValueError(f"it is {stored}, and the layer was made with quantize={layer.quantize!r}")
    rows, k = layer._weight_shape
    if is_packed:
        _check_shape("weight", codes, (rows, (k + 1) // 2))
        return codes
    if codes.dim() == 2 and layer._is_transposed:
        raise ValueError(f"a Conv1D's codes could be N x K or K x N; give them as ({rows}, {k}, 1)")
    _check_shape("weight", codes, (rows, k) if codes.dim() == 2 else (rows, k, 1))
    return codes.reshape(rows, k)


def _eight_bits(layer: EncodedLayer, codes: Tensor, state: State) -> Encoded:
    if "permutation" in state or ("weight_zero_point" in state and state["weight_zero_point"].float().any()):
        raise ValueError("it has zero points or a permutation, which only an int4 layer applies")
    # An integer could be an exponent, or several, and an e4m3 scale has a second one elsewhere.
    advice = ", as which bytes that hold exponents can be viewed"
    scales = _checked(state, "weight_scale", (*dtypes.WIDE_FLOATS, "float8_e8m0fnu"), advice).float()
    ours: Any = layer.weight_scale
    if layer.quantize != "fp8_block":
        scales = _for_each_row(scales, len(ours))
    _check_shape("weight_scale", scales, ours.shape)
    if dtype_name("weight", codes.dtype) in dtypes.FNUZ_OF and codes.dtype != layer.code_dtype:
        return Encoded(*layer.library.convert_to_fnuz(codes, scales))
    return Encoded(codes, scales)


def _float4(layer: EncodedLayer, codes: Tensor, state: State) -> Encoded:
    if keys := [key for key in OPTIONAL if key in state]:
        raise ValueError(f"it has a {keys[0]}, which only an int4 layer applies")
    ours: Any = layer.weight_scale
    scales = _checked(state, "weight_scale", dtypes.FORMATS[str(layer.quantize)].scales).view(ours.dtype)
    _check_shape("weight_scale", scales, ours.shape)
    if layer.quantize == "mxfp4":
        return Encoded(codes, scales)
    overall = _for_each_row(_checked(state, "weight_scale_2", dtypes.WIDE_FLOATS).float(), len(ours))
    _check_shape("weight_scale_2", overall, (len(ours), 1))
    return Encoded(codes, scales, global_scale=overall)


def _for_each_row(scales: Tensor, rows: int) -> Tensor:
    if scales.shape in ((), (1,), (1, 1), (rows,)):
        return scales.reshape(-1, 1).expand(rows, 1).contiguous()
    return scales


def _int4(layer: EncodedLayer, codes: Tensor, state: State) -> Encoded:
    """Four bits with 8-bit scales are MXFP4 or NVFP4, whose nibbles are no integers."""
    ours: Any = layer.weight_scale
    scales = _checked(state, "weight_scale", dtypes.WIDE_FLOATS)
    _check_shape("weight_scale", scales, ours.shape)
    if _dtype(state, "weight_scale") not in dtypes.HALVES:
        scales = scales.to(ours.dtype)
    zeros = order = None
    if "weight_zero_point" in state:
        zeros = _checked(state, "weight_zero_point", ("uint8",))
        _check_shape("weight_zero_point", zeros, ours.shape)
    if "permutation" in state:
        order = _checked(state, "permutation", ("int32", "int64"))
        every = torch.arange(layer.in_features, dtype=order.dtype, device=order.device)
        if not torch.equal(order.sort().values, every):
            raise ValueError(f"its permutation must have each of 0 to {layer.in_features - 1} once")
    return Encoded(codes, scales, zeros, order)
