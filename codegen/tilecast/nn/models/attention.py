"""Our attention behind transformers' interface."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward

from tilecast.binding.error import Error
from tilecast.binding.library import Library
from tilecast.binding.tensors import device_of, needs_gradient
from tilecast.common.heads import head_sizes
from tilecast.nn.models import forwards, masks

NAME = "tilecast"
# The mask has the window already, and the positions are for FlashAttention's packed sequences.
_UNDERSTOOD = {"query", "key", "value", "attention_mask", "dropout", "scaling", "is_causal", "softcap"}
_UNDERSTOOD |= {"s_aux", "sliding_window", "position_ids", "output_attentions", "use_cache"}
_TESTS_THE_NAME = re.compile(r"_attn_implementation\s*(==|!=|in|not in)\s*[\[({]?\s*\"(eager|sdpa)\"")


@dataclass(frozen=True)
class Route:
    """An attention module's `_tilecast`."""

    library: Library
    served: tuple[torch.dtype, int, int]  # the type, and the head sizes of K and V


def uses_interface(module: nn.Module) -> bool:
    return forwards.attention_keywords(getattr(type(module), "forward", None)) is not None


def plan(module: Any, model: Any, library: Library) -> Route | str:
    """Or why it is left. `model` is the PreTrainedModel that makes its masks."""
    if model is None or id(getattr(module, "config", None)) != id(model.config):
        return "it has another config than the model that makes its masks"
    if (chosen := model.config._attn_implementation) not in ("eager", "sdpa", NAME):
        return f"its attn_implementation is {chosen}"
    if getattr(model.config, "output_attentions", False):
        return "its config has output_attentions, which needs eager attention"
    python_module = sys.modules[type(module).__module__]
    if (
        not (model._supports_sdpa or (model._supports_flash_attn and model._supports_attention_backend))
        or not hasattr(python_module, "eager_attention_forward")
        or _TESTS_THE_NAME.search(forwards.source_of(python_module))
    ):
        return f"{type(model).__name__} depends on transformers' own attention"
    if others := sorted((forwards.attention_keywords(type(module).forward) or set()) - _UNDERSTOOD):
        return f"it also passes {', '.join(others)}"
    if model.dtype == torch.float32:
        return "the model is in float32; cast it to bfloat16 or float16 first"
    if (sizes := head_sizes(module)) is None:
        return "its head size is not known"
    served = (model.dtype, *sizes)
    k, v = (torch.zeros(1, 1, 1, d, dtype=model.dtype, device=device_of(library.backend)) for d in sizes)
    try:
        library.attention(k, k, v)
    except (Error, TypeError, ValueError) as error:
        return str(error)
    return Route(library, served)


def install(module: Any, route: Route) -> None:
    module._tilecast = route
    module.config._attn_implementation_internal = NAME  # the public setter would reach other models' configs


def attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **options: Any,
) -> tuple[Tensor, Tensor | None]:
    """The arrays are (batch, heads, tokens, d), and the result is (batch, tokens, heads, d)."""
    route, sinks, mask = getattr(module, "_tilecast", None), options.get("s_aux"), attention_mask
    causal = options.get("is_causal")
    causal = getattr(module, "is_causal", True) if causal is None else causal
    # As in SDPA: without a mask one query sees every key, and several are aligned with the first keys.
    causal = bool(causal and mask is None and query.shape[2] > 1)
    if mask is not None and mask.dtype == torch.bool:
        mask = masks.additive(mask, query.dtype)
    if (
        route is None
        or dropout
        or options.get("output_attentions")
        or options.get("position_bias") is not None
        or route.served != (query.dtype, key.shape[-1], value.shape[-1])
        or not query.dtype == key.dtype == value.dtype
        or query.shape[0] != key.shape[0]
        or needs_gradient((query, key, value, sinks, mask))
    ):
        return _by_transformers(module, query, key, value, mask, causal, dropout, scaling, options)

    lengths, left = masks.bounds_of(mask)
    out = route.library.attention(
        query.transpose(1, 2),
        key.transpose(1, 2),
        value.transpose(1, 2),
        causal=causal or lengths is not None,
        top_left=causal,
        softmax_scale=scaling,
        window_size=(left, -1),
        softcap=options.get("softcap") or 0.0,
        sinks=sinks,
        seqused_k=lengths,
        bias=mask if mask is None or mask.dtype == query.dtype else mask.float(),
    )
    return out, None


def _by_transformers(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    dropout: float,
    scaling: float | None,
    options: dict[str, Any],
) -> tuple[Tensor, Tensor | None]:
    function = sdpa_attention_forward
    if options.get("output_attentions") or any(
        options.get(name) is not None for name in ("s_aux", "softcap")
    ):
        function = sys.modules[type(module).__module__].eager_attention_forward
        if causal:
            visible = query.new_ones(1, 1, query.shape[2], key.shape[2], dtype=torch.bool).tril()
            mask = masks.additive(visible, query.dtype)
    out, weights = function(module, query, key, value, mask, dropout=dropout, scaling=scaling, **options)
    return out, weights


AttentionInterface.register(NAME, attend)
AttentionMaskInterface.register(NAME, masks.make_mask)
