"""Finds a checkpoint's quantized layers, and the modules of the model to which they belong."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from safetensors import safe_open  # type: ignore[import-not-found, unused-ignore]
from torch import Tensor
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightConverter, WeightRenaming, rename_source_key

from tilecast.checkpoints import UnsupportedCheckpointError
from tilecast.nn import sources
from tilecast.nn.models import experts

_WIDE_FLOATS = ("F16", "BF16", "F32", "F64")
_MARKS = {"qweight", "weight_packed", "weight_scale", "weight_scale_inv", "down_proj_blocks", "descriptor"}
_STACKING = {"MergeModulelist", "Concatenate"}


class Files:
    """Safetensors files. A layer's tensors are read only when they are asked for."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.layers: dict[str, dict[str, Any]] = {}  # for each prefix and name, the open file
        for path in paths:
            file = safe_open(path, "pt")
            for key in file.keys():  # noqa: SIM118, as it is no dict
                prefix, _, name = key.rpartition(".")
                self.layers.setdefault(prefix, {})[name] = file

    def read(self, prefix: str) -> dict[str, Tensor]:
        return {
            f"{prefix}.{name}": file.get_tensor(f"{prefix}.{name}")
            for name, file in self.layers[prefix].items()
        }

    def narrow_keys(self, prefix: str) -> list[str]:
        """Of the layer's tensors that are no wide floats."""
        keys = {f"{prefix}.{name}".lstrip("."): file for name, file in self.layers[prefix].items()}
        return [key for key, file in keys.items() if file.get_slice(key).get_dtype() not in _WIDE_FLOATS]


@dataclass
class Stored:
    """Where the checkpoint has a module's weights."""

    prefix: str = ""  # of a linear layer, or of experts that are stacked already
    parts: dict[str, dict[int, str]] = field(default_factory=dict)  # else "gate", "up", "down": each expert's

    def prefixes(self) -> list[str]:
        return (
            [self.prefix] if self.prefix else [each for part in self.parts.values() for each in part.values()]
        )


class Finder:
    """Follows transformers' renamings, by which a checkpoint's names may differ from the model's."""

    def __init__(self, model: Any, files: Files, key_mapping: dict[str, str] | None) -> None:
        self._model, self._files, self._state = model, files, model.state_dict()
        mapping = get_model_conversion_mapping(model, key_mapping)
        self._renamings = [each for each in mapping if isinstance(each, WeightRenaming)]
        self._converters = [each for each in mapping if isinstance(each, WeightConverter)]
        self._found: dict[str, Stored] = {}

    def find(self) -> dict[str, Stored]:
        """By the modules' names. A layer that the model lacks is left for transformers to report."""
        for prefix, names in self._files.layers.items():
            # transformers would cast codes as if they were values.
            targets = (self._rename(key, self._converters)[0] for key in self._files.narrow_keys(prefix))
            has_codes = any(key in self._state and self._state[key].is_floating_point() for key in targets)
            if (has_codes or not _MARKS.isdisjoint(names)) and not self._place(prefix) and has_codes:
                raise _refusal(prefix, "it is neither a linear layer nor experts in a known format")
        return self._found

    def _rename(self, key: str, converters: list[Any]) -> tuple[str, str | None]:
        for rules in ((self._renamings, converters), ([], [])):
            renamed, pattern = rename_source_key(key, *rules, self._model.base_model_prefix, self._state)
            if renamed in self._state:
                break
        return renamed, pattern

    def _place(self, prefix: str) -> bool:
        holder, _, last = prefix.rpartition(".")
        stacked = holder if last in ("w1", "w2") else prefix
        key, _ = self._rename(f"{stacked}.down_proj", [])
        if key in self._state:
            name = key.removesuffix(".down_proj")
            is_known = stacked != prefix or "down_proj_blocks" in self._files.layers[prefix]
            if not is_known or not experts.uses_interface(self._model.get_submodule(name)):
                raise _refusal(prefix, "its experts are stacked in a format that is not known")
            self._found[name] = Stored(stacked)
            return True

        key, pattern = self._rename(f"{prefix}.weight", self._converters)
        if key not in self._state:
            return False
        name, _, parameter = key.rpartition(".")
        module = self._model.get_submodule(name)
        if key in {*self._model.all_tied_weights_keys, *self._model.all_tied_weights_keys.values()}:
            raise _refusal(prefix, "the config ties it to another weight; pass tie_word_embeddings=False")
        if pattern is None and type(module) in sources.plain_classes():
            self._found[name] = Stored(prefix)
            return True
        converter = next((each for each in self._converters if pattern in each.source_patterns), None)
        index = re.search(r"\.(\d+)$", holder)
        if converter is None or index is None or not experts.uses_interface(module):
            raise _refusal(
                prefix, f"the model has it in a {type(module).__name__}, not as a plain linear layer"
            )
        if not _STACKING.issuperset(type(each).__name__ for each in converter.operations):
            raise _refusal(prefix, "transformers rearranges it, which cannot be done to its codes")
        roles = ("gate", "up") if parameter == "gate_up_proj" else (parameter.removesuffix("_proj"),)
        part = self._found.setdefault(name, Stored()).parts.setdefault(
            roles[converter.source_patterns.index(pattern)], {}
        )
        part[int(index[1])] = prefix
        return True


def _refusal(prefix: str, reason: str) -> UnsupportedCheckpointError:
    return UnsupportedCheckpointError(f"cannot load {prefix}, which is quantized: {reason}")
