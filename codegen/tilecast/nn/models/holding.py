"""Has transformers load all of a checkpoint but its quantized layers, which stay on the meta device."""

from __future__ import annotations

import re
from typing import Any

from transformers.quantizers import HfQuantizer, register_quantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

from tilecast.checkpoints import UnsupportedCheckpointError
from tilecast.nn.models import experts
from tilecast.nn.models.stored import Files, Finder, Stored

METHOD = "tilecast"


class Settings(QuantizationConfigMixin):  # type: ignore[misc]
    def __init__(self, is_quantized: bool, key_mapping: dict[str, str] | None) -> None:
        self.quant_method, self.is_quantized, self.key_mapping = METHOD, is_quantized, key_mapping


class Holder(HfQuantizer):  # type: ignore[misc]
    """As a quantizer, it sees the empty model and the checkpoint's files before anything is loaded."""

    requires_calibration = False
    is_trainable = True

    files: Files
    stored: dict[str, Stored]

    def is_serializable(self, *_: Any, **__: Any) -> bool:
        return True

    def _process_model_before_weight_loading(self, model: Any, checkpoint_files: list[str], **_: Any) -> None:
        paths = [str(path) for path in checkpoint_files if str(path).endswith(".safetensors")]
        if self.quantization_config.is_quantized and not paths:
            raise UnsupportedCheckpointError("a quantized checkpoint must be in safetensors files")
        self.files = Files(paths)
        self.stored = Finder(model, self.files, self.quantization_config.key_mapping).find()
        self._ignored = model._keys_to_ignore_on_load_unexpected
        names = {*self.stored, *(each.prefix for each in self.stored.values() if each.prefix)}
        model._keys_to_ignore_on_load_unexpected = {
            *(self._ignored or ()),
            *(rf"^{re.escape(n)}\." for n in names),
        }
        # As plain attributes they are neither loaded nor allocated, and the model's code still finds them.
        for module, name in self._held(model):
            vars(module)[name] = module._parameters.pop(name)

    def postprocess_model(self, model: Any, **_: Any) -> Any:
        """The usual one marks the config as quantized."""
        return model

    def release(self, model: Any) -> None:
        """Leaves the model as without a quantizer, except that the weights that were held have no values."""
        for module, name in self._held(model):
            module._parameters[name] = vars(module).pop(name)
        model._keys_to_ignore_on_load_unexpected = self._ignored
        conversions = model._weight_conversions  # by which save_pretrained restores the checkpoint's names
        self.remove_quantization_config(model)
        model._weight_conversions = conversions

    def _held(self, model: Any) -> list[tuple[Any, str]]:
        modules = [model.get_submodule(name) for name in self.stored]
        return [
            (module, name)
            for module in modules
            for name in (experts.weight_names(module) if experts.uses_interface(module) else ("weight",))
        ]


register_quantizer(METHOD)(Holder)
