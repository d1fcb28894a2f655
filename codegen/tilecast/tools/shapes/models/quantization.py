"""Which format a checkpoint's quantization settings give each of its layers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import Callable

from tilecast.common.diagnostics import quoted
from tilecast.common.gptq_overrides import read_overrides
from tilecast.common.patterns import LayerTable
from tilecast.generator.dtypes import MXFP4
from tilecast.tools.shapes.models import formats
from tilecast.tools.shapes.models.formats import UNQUANTIZED, Format, Settings, as_settings

_EXCLUSIONS = (
    "modules_to_not_convert",
    "ignore",
    "ignored_layers",
    "exclude",
    "exclude_modules",
    "llm_int8_skip_modules",
)
_INCLUSIONS = ("modules_in_block_to_quantize", "block_name_to_quantize")
_EVERY_LAYER = "Linear"  # a class, where other entries name layers
_CLASS = re.compile(r"[A-Z]\w*[a-z]\w*")
_WITHOUT_PRODUCTS = ("Embedding", "Attention")  # classes whose settings are for a table, or the KV cache

_Rules = tuple[Format, dict[str, Format]]  # for most layers, and for those that a pattern names


class Quantization:
    """Raises PatternError."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        method = str(settings.get("quant_method", "modelopt" if "quant_algo" in settings else "")).lower()
        unknown = formats.lacking(f"for quant_method {quoted(method)}") if settings else UNQUANTIZED
        read = _READERS.get(method.replace("_", "-"))
        self._usual, named = read(settings) if read else (unknown, {})
        self._named = LayerTable(named)
        self._excluded = _table(pattern for key in _EXCLUSIONS for pattern in _patterns(settings.get(key)))
        self._included = [_table(each) for key in _INCLUSIONS if (each := _patterns(settings.get(key)))]
        self.named_experts = {int(n) for n in re.findall(r"experts\W+(\d{1,9})", json.dumps(settings))}

    def __bool__(self) -> bool:
        return bool(self._settings)

    def format_of(self, names: Sequence[str], *, is_expert: bool = False) -> Format:
        """For a layer within a block, which checkpoints know by one of `names`."""
        if self._excluded.find(names) or not all(table.find(names) for table in self._included):
            return UNQUANTIZED
        expert_dtype = str(self._settings.get("expert_dtype") or "fp8")
        if is_expert and expert_dtype == "fp4":  # DeepSeek-V4's
            return formats.with_own_scales(MXFP4)
        if is_expert and expert_dtype != "fp8":
            return formats.lacking(f"for experts in {quoted(expert_dtype)}")
        return self._named.find(names) or self._usual

    def outer_format_of(self, names: Sequence[str], *, is_head: bool) -> Format:
        """For a layer before or after the blocks, which quantizers leave alone unless they are told."""
        if self._excluded.find(names):
            return UNQUANTIZED
        is_asked_for = is_head and self._settings.get("lm_head") is True
        return self._named.find(names) or (self._usual if is_asked_for else UNQUANTIZED)


def _fp8(settings: Settings) -> _Rules:
    return formats.of_fp8(settings), {}


def _mxfp4(_settings: Settings) -> _Rules:
    return formats.with_own_scales(MXFP4), {}


def _gptq(settings: Settings) -> _Rules:
    named = {
        pattern: UNQUANTIZED if own is None else formats.of_gptq({**settings, **own})
        for pattern, (_, own) in read_overrides(settings).items()
    }
    return formats.of_gptq(settings), named


def _compressed_tensors(settings: Settings) -> _Rules:
    if as_settings(settings.get("sparsity_config")).get("format", "dense") != "dense":
        return formats.lacking("for sparse weights"), {}
    named: dict[str, Format] = {}
    for name, scheme in as_settings(settings.get("config_groups")).items():
        if isinstance(scheme, dict):
            own, targets = formats.of_compressed_tensors(scheme), scheme.get("targets")
        else:
            own, targets = Format(fault=f"config_groups must spell out the preset {quoted(name)}"), scheme
        for target in _patterns(targets) or [_EVERY_LAYER]:
            if named.setdefault(target, own) != own:
                named[target] = Format(fault=f"config_groups gives {quoted(target)} several formats")
    for target in named:
        if _CLASS.fullmatch(target) and target != _EVERY_LAYER and not target.endswith(_WITHOUT_PRODUCTS):
            return formats.lacking(f"for targets of the class {quoted(target)}"), {}
    return named.pop(_EVERY_LAYER, UNQUANTIZED), named


def _quark(settings: Settings) -> _Rules:
    by_class = as_settings(settings.get("layer_type_quant_config"))
    usual = as_settings(by_class.get(_EVERY_LAYER) or settings.get("global_quant_config"))
    return formats.of_quark(usual), _each(formats.of_quark, settings.get("layer_quant_config"))


def _modelopt(settings: Settings) -> _Rules:
    if str(settings.get("quant_algo")).upper() == "MIXED_PRECISION" and settings.get("quantized_layers"):
        return UNQUANTIZED, _each(formats.of_modelopt, settings["quantized_layers"])
    if settings.get("config_groups") and settings.get("quant_algo") in (None, "MIXED_PRECISION"):
        return _compressed_tensors(settings)
    return formats.of_modelopt(settings), {}


_READERS: dict[str, Callable[[Settings], _Rules]] = {
    **dict.fromkeys(("fp8", "fbgemm-fp8"), _fp8),
    **dict.fromkeys(("gptq", "awq", "auto-round"), _gptq),
    "compressed-tensors": _compressed_tensors,
    "mxfp4": _mxfp4,
    "quark": _quark,
    "modelopt": _modelopt,
}


def _each(read: Callable[[Settings], Format], schemes: object) -> dict[str, Format]:
    return {pattern: read(as_settings(scheme)) for pattern, scheme in as_settings(schemes).items()}


def _patterns(value: object) -> list[str]:
    """From a list, a list of lists, or text with commas."""
    if isinstance(value, list):
        return [
            pattern for item in value for pattern in ([item] if isinstance(item, str) else _patterns(item))
        ]
    return [pattern.strip() for pattern in value.split(",")] if isinstance(value, str) and value else []


def _table(patterns: Iterable[str]) -> LayerTable[bool]:
    return LayerTable(dict.fromkeys(patterns, True))
