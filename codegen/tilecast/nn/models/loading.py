"""The steps of `from_pretrained`."""

from __future__ import annotations

import copy
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.utils import cached_file

import tilecast
from tilecast.binding.error import Error
from tilecast.binding.library import Library
from tilecast.binding.tensors import device_of
from tilecast.checkpoints import UnsupportedCheckpointError
from tilecast.nn import state
from tilecast.nn.encoded_layer import USUAL_GROUP_SIZE
from tilecast.nn.models import holding, installing, states
from tilecast.nn.models.conversion import Conversion
from tilecast.nn.replace import some_of

_OF_THE_HUB = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")
_MODELOPT_FILE = "hf_quant_config.json"


def load(name: str, library: Library | None, options: dict[str, Any]) -> Any:
    for option in options.keys() & {"quantization_config", "quantize"}:
        raise TypeError(f"{option} is given; to quantize a plain model, use tilecast.nn.accelerate")
    wants_info = options.pop("output_loading_info", False)
    config, options = _read_config(name, options)
    settings = _take_settings(config, name, options)
    if settings is not None and options["dtype"] == "auto" and config.dtype in (None, torch.float32):
        options["dtype"] = torch.bfloat16  # quantized layers give 16 bits

    # The Hub's kernels are code to download, so they are used only on request.
    options.setdefault("use_kernels", any(options.get(key) for key in ("kernel_config", "kernels_mode")))
    model, info = _class_of(config, options).from_pretrained(
        name,
        config=config,
        quantization_config=holding.Settings(settings is not None, options.get("key_mapping")),
        output_loading_info=True,
        **options,
    )
    holder: holding.Holder = model.hf_quantizer
    if info["missing_keys"]:
        raise ValueError(f"{name} lacks {some_of(sorted(info['missing_keys']))}, which would be random")
    if holder.stored and len(set(getattr(model, "hf_device_map", {}).values())) > 1:
        raise ValueError("device_map names several devices, and a quantized checkpoint loads onto one")

    reader = states.Reader(holder.files, settings, model.dtype)
    library = library or _build(model, settings, holder)
    if options.get("device_map") is None and model.device.type == "cpu":
        model.to(device_of(library.backend))
        model.set_use_kernels(model.use_kernels)  # transformers chose them for the CPU
    device, dtype = model.device, model.dtype
    holder.release(model)
    for module_name, stored in holder.stored.items():
        try:
            installing.install(model, module_name, stored, reader, library, device, dtype)
        except Error as error:
            raise Error(f"cannot load {module_name}: {error.message}", error.status) from None
        except UnsupportedCheckpointError:
            raise
        except (TypeError, ValueError) as error:
            raise UnsupportedCheckpointError(f"cannot load {module_name}: {error}") from None
    Conversion(model, library, None, ()).run()
    return (model, info) if wants_info else model


def _read_config(name: str, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """And the options that are not the config's."""
    given, older = options.pop("config", None), options.pop("torch_dtype", None)
    kept = {"dtype": options.pop("dtype", None) or older or "auto"}
    if isinstance(given, transformers.PreTrainedConfig):
        return copy.deepcopy(given), options | kept
    kept |= {key: options[key] for key in (*_OF_THE_HUB, "trust_remote_code") if key in options}
    config, rest = transformers.AutoConfig.from_pretrained(
        given or name, return_unused_kwargs=True, **options
    )
    return config, {key: value for key, value in rest.items() if key in options} | kept


def _take_settings(config: Any, name: str, options: dict[str, Any]) -> dict[str, Any] | None:
    """Out of the config, since transformers would start its own quantizer, and would save them with ours."""
    found = [vars(each).pop("quantization_config", None) for each in (config, config.get_text_config())]
    settings = found[0] or found[1]
    if settings is None:
        of_hub = {key: options[key] for key in _OF_THE_HUB if key in options}
        path = cached_file(name, _MODELOPT_FILE, _raise_exceptions_for_missing_entries=False, **of_hub)
        if path is None:
            return None
        try:
            settings = json.loads(Path(path).read_bytes())["quantization"]
        except (KeyError, TypeError, ValueError) as error:
            raise UnsupportedCheckpointError(f"{path} is not ModelOpt's JSON: {error!r}") from None
    if not isinstance(settings, dict):
        raise UnsupportedCheckpointError(f"the quantization_config is {settings!r}; it must be a dict")
    states.method_of(settings)
    return settings


def _class_of(config: Any, options: dict[str, Any]) -> Any:
    """The class that saved the checkpoint."""
    names = [] if options.get("trust_remote_code") and hasattr(config, "auto_map") else config.architectures
    return getattr(transformers, names[0] if names else "", transformers.AutoModelForCausalLM)


def _build(model: Any, settings: dict[str, Any] | None, holder: holding.Holder) -> Library:
    config, quantize = copy.deepcopy(model.config), None
    del config.quantization_config  # the holder's
    if settings is not None:
        config.quantization_config = settings
    elif holder.stored:  # our own, whose tensors tell the format
        prefixes = [prefix for prefix, names in holder.files.layers.items() if "weight_scale" in names]
        first, *others = (states.options_of(state.within(holder.files.read(p), f"{p}.")) for p in prefixes)
        quantize = first["quantize"]
        usual = ({"quantize": quantize}, {"quantize": "int4", "group_size": USUAL_GROUP_SIZE})
        if first not in usual or any(other != first for other in others):
            return tilecast.build()
    return tilecast.build(model=config, quantize=quantize, dtype=model.dtype)
