"""What a model's checkpoint stores each layer as: under which names, and in which format."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Any

from tilecast.common.diagnostics import InputError, quoted
from tilecast.common.files import reporting
from tilecast.common.patterns import names_layer
from tilecast.tools.shapes.models.build import Document, LanguageModel, nested_documents
from tilecast.tools.shapes.models.formats import UNQUANTIZED, Format, Settings, as_settings
from tilecast.tools.shapes.models.layers import Part, is_in_a_layer
from tilecast.tools.shapes.models.quantization import Quantization

_SETTINGS_KEYS = ("quantization_config", "compression_config", "quantization")  # the last is MLX's
# Files beside a config.json that hold the settings in its place, and the method that each implies.
_SETTINGS_FILES = {
    "hf_quant_config.json": "modelopt",
    "quantize_config.json": "gptq",
    "quant_config.json": "awq",
}
_NESTINGS = ("model", "language_model", "language_model.model", "model.language_model", "thinker.model")


def setting(document: Document, *keys: str) -> Any:
    """The language model's own value, or else that of the nearest model around it."""
    parts = reversed(nested_documents(document))
    return next((part[key] for part in parts for key in keys if part.get(key)), None)


class Checkpoint:
    def __init__(self, path: str, document: Document, model: LanguageModel) -> None:
        self._model = model
        settings = setting(document, *_SETTINGS_KEYS)
        if settings and not isinstance(settings, dict):
            raise InputError(f"{path}: its quantization settings are {quoted(str(settings))}, not an object")
        settings = settings or _settings_beside(Path(path))
        if settings:
            settings = {"expert_dtype": setting(document, "expert_dtype"), **settings}
        self._quantization = Quantization(settings)
        module = model.module
        self._kept = [*(module._keep_in_fp32_modules or ()), *(module._keep_in_fp32_modules_strict or ())]

    def is_usually_quantized(self, part: Part) -> bool:
        return is_in_a_layer(part.weight) and not self._is_never_quantized(part)

    def format_of(self, part: Part) -> Format:
        weight, quantization = part.weight, self._quantization
        if not quantization or self._is_never_quantized(part):
            return UNQUANTIZED
        names = self._names(weight.name)
        if not is_in_a_layer(weight):
            return quantization.outer_format_of(names, is_head=part.label == "lm_head")
        if not weight.top_k:
            return quantization.format_of(names)
        # Asking for each of tens of thousands would take minutes, and settings tell few apart.
        experts = {0, weight.batch - 1, *(n for n in quantization.named_experts if n < weight.batch)}
        found = {
            quantization.format_of([name.replace("*", str(expert)) for name in names], is_expert=True)
            for expert in experts
        }
        return found.pop() if len(found) == 1 else Format(fault="the experts of one layer differ in format")

    def _is_never_quantized(self, part: Part) -> bool:
        name = part.weight.name
        if part.label == "router" or name.endswith("shared_expert_gate") or part.weight.is_fp32:
            return True
        return any(names_layer(pattern, f"{name}.weight") for pattern in self._kept)

    def _names(self, name: str) -> list[str]:
        """transformers renames many layers as it loads them, and stacks experts, whose number is `*` here."""
        from transformers.core_model_loading import rename_source_key

        is_stacked = name.rpartition(".")[0].endswith(".experts")
        stored, _ = rename_source_key(
            name if is_stacked else f"{name}.weight", *self._renamings, reverse=True
        )
        names = [name, stored.removesuffix(".weight")]
        if is_stacked:
            names.append(name.replace(".experts.", ".experts.*.").replace("gate_up_proj", "gate_proj"))
        if self._model.is_nested:
            inner = [each.removeprefix("model.") for each in names]
            names += [f"{nesting}.{each}" for nesting in _NESTINGS for each in inner]
        return list(dict.fromkeys(names))

    @cached_property
    def _renamings(self) -> tuple[list[Any], list[Any]]:
        from transformers.conversion_mapping import get_model_conversion_mapping
        from transformers.core_model_loading import PrefixChange, WeightConverter

        loading = get_model_conversion_mapping(self._model.module, add_legacy=False)
        saving = [
            each.reverse_transform() for each in reversed(loading) if not isinstance(each, PrefixChange)
        ]
        converters = [each for each in saving if isinstance(each, WeightConverter)]
        return [each for each in saving if not isinstance(each, WeightConverter)], converters


def _settings_beside(config: Path) -> Settings:
    for name, method in _SETTINGS_FILES.items():
        path = config.with_name(name)
        if config.name == "config.json" and path.is_file():
            try:
                with reporting("read", path):
                    settings = as_settings(json.loads(path.read_bytes()))
            except (RecursionError, ValueError) as error:
                raise InputError(f"{path} is not JSON: {error}") from None
            return {"quant_method": method, **as_settings(settings.get("quantization", settings))}
    return {}
