"""Keeps `save_pretrained` from rearranging a quantized layer's tensors."""

from __future__ import annotations

from typing import Any

from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import PrefixChange, WeightConverter

from tilecast.nn.models.projection import ModelLayer


def keep_codes_apart(model: Any) -> None:
    """Saving restores a publisher's layout, such as Q, K and V in one weight. Codes would not load again."""
    layers = [(name, each) for name, each in model.named_modules() if isinstance(each, ModelLayer)]
    keys = [f"{name}.weight" for name, layer in layers if layer.quantize]
    if not keys:
        return
    conversions = getattr(model, "_weight_conversions", None)
    if conversions is None:  # what it takes for a model that was not loaded
        usual = get_model_conversion_mapping(model, add_legacy=False)
        conversions = [each for each in usual if not isinstance(each, PrefixChange)]
    kept = [each for each in conversions if not _rearranges(each, keys)]
    if len(kept) < len(conversions):
        model._weight_conversions = kept


def _rearranges(conversion: Any, keys: list[str]) -> bool:
    if not isinstance(conversion, WeightConverter):
        return False
    try:
        reverse = conversion.reverse_transform()
    except (NotImplementedError, ValueError):  # save_pretrained reports it, and the model may never be saved
        return False
    return any(reverse.rename_source_key(key)[1] is not None for key in keys)
