"""Has transformers build the language model of a config.json on the meta device, which holds no data."""

from __future__ import annotations

import importlib
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

from tilecast.common.diagnostics import InputError, quoted

Document = Mapping[str, Any]

TOWER = re.compile("vision|visual|image|audio|speech|multi_modal")
_LANGUAGE_MODELS = ("text_config", "llm_config", "language_config", "thinker_config", "decoder")
# What says how to run the model, and not what its layers are. Some of it would have code fetched.
_UNUSED_KEYS = re.compile(
    r"auto_map|(torch_)?dtype|(quantization|compression)_config|_?\w+_implementation\w*"
)
_SIZE = re.compile(r"^(n|num|d)_|_(size|dim|rank)$")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})(?:\.0+)?")
_COUNT_OF_LAYERS = re.compile(r"n(um)?_\w*layers?|(en|de)coder_layers")
_MOST_LAYERS = 1000
_GENERATES = re.compile("CausalLM|MaskedLM|ConditionalGeneration")
# A layer's sizes do not show this. These run prompts of their own, patches or several streams of tokens.
_OTHER_ROWS = re.compile(r"blt|canine|cpmant|funnel|perceiver|prophetnet|gemma4\w*_assistant")
_OLDEST_TRANSFORMERS = (5, 27)
_INSTALL = "pip install 'tilecast[transformers]'"
_RUN_INSTEAD = "list its shapes in a table, or run it with TILECAST_LOG or HIPBLASLT_LOG_MASK=32"


class LanguageModel(NamedTuple):
    module: Any  # a transformers.PreTrainedModel
    is_nested: bool  # the file describes more, so a checkpoint has other names for its layers


def build(path: str, document: Document, instead: str = _RUN_INSTEAD) -> LanguageModel:
    """Raises InputError, which says what to do. `instead` is the remedy for a model that cannot be read."""
    if not any(_type_of(part) or _architectures(part) for part in nested_documents(document)):
        raise InputError(f"{path} has no model_type", hint='a model\'s config.json has one, such as "llama"')
    with _offline_transformers(path) as transformers:
        parts = nested_documents(document)
        known = next((part for part in parts if _config_class(transformers, part)), None)
        if known is None:
            name = next(filter(None, [*_architectures(document), *map(_type_of, parts)]), "its model")
            note = f"if its layers are those of a plain {_type_of(document)}, remove the key architectures"
            raise InputError(
                f"{path}: transformers {transformers.__version__} does not know {quoted(name)}, "
                "and a model's own code is never run",
                notes=[note] if _type_of(document) in transformers.CONFIG_MAPPING else [],
                hint=f"upgrade transformers; or {instead}",
            )
        try:
            model = _build(transformers, known, parts)
        except Exception as error:  # each architecture has its own ways to fail
            cause = " ".join(str(error).split())[:300]
            raise InputError(
                f"{path}: transformers cannot build this model: {type(error).__name__}: {cause}",
                hint=f"mend the file; or {instead}",
            ) from None
    if _OTHER_ROWS.fullmatch(_type_of(known)):
        message = f"{path}: the layers of {_type_of(known)} do not take one row for each token"
        raise InputError(message, hint=instead)
    config = model.module.config
    has_text_decoder = config.is_encoder_decoder and hasattr(config, "vocab_size")
    if model.module.main_input_name != "input_ids" and not has_text_decoder:
        raise InputError(f"{path}: {type(model.module).__name__} is no language model", hint=instead)
    return model


def nested_documents(document: Document) -> list[Document]:
    """The file's object, and those within it down to the language model's."""
    inner = next((document[key] for key in _LANGUAGE_MODELS if isinstance(document.get(key), dict)), None)
    return [document, *(nested_documents(inner) if inner else ())]


@contextmanager
def _offline_transformers(path: str) -> Iterator[Any]:
    try:
        importlib.import_module("torch")
        import transformers
        from huggingface_hub import constants
    except ImportError as error:
        message = f"{path} is a model's config, and reading it needs {error.name or error}"
        raise InputError(message, hint=_INSTALL) from None
    if tuple(map(int, transformers.__version__.split(".")[:2])) < _OLDEST_TRANSFORMERS:
        message = f"{path} is a model's config, and transformers {transformers.__version__} is too old for it"
        raise InputError(message, hint=_INSTALL)
    from transformers.integrations import hub_kernels

    # Even offline, some models would run a kernel's code from the Hub's cache as they are built.
    no_kernels = patch.object(hub_kernels, "get_kernel_hub", side_effect=FileNotFoundError, create=True)
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    try:
        with patch.object(constants, "HF_HUB_OFFLINE", True), no_kernels, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield transformers
    finally:
        transformers.logging.set_verbosity(verbosity)


def _build(transformers: Any, document: Document, parts: list[Document]) -> LanguageModel:
    """`document` is the outermost of `parts` that transformers knows."""
    import torch

    config_class = _config_class(transformers, document)
    whole = config = config_class.from_dict(_cleaned(config_class._decode_special_floats(document)))
    while type(config) not in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING or _has_tower(config):
        within = (getattr(config, key, None) for key in _LANGUAGE_MODELS)
        inner = next((each for each in within if isinstance(each, transformers.PreTrainedConfig)), None)
        if inner is None:
            break
        config = inner
    is_nested = config is not whole or document is not parts[0]
    with torch.device("meta"):
        module = _model_class(transformers, config)._from_config(config, attn_implementation="eager")
        if is_nested and module.get_output_embeddings() is None and _generates(transformers, whole, parts):
            # Many a multimodal model keeps its head outside the language model.
            module.lm_head = torch.nn.Linear(config.hidden_size, config.vocab_size)
    return LanguageModel(module, is_nested)


def _cleaned(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {
            name: _cleaned(item, name) for name, item in value.items() if not _UNUSED_KEYS.fullmatch(name)
        }
    if _SIZE.search(key) and (whole := _WHOLE_NUMBER.fullmatch(str(value))):  # transformers wants an int
        value = int(whole[1])
    if isinstance(value, int) and value > _MOST_LAYERS and _COUNT_OF_LAYERS.fullmatch(key):
        raise ValueError(f"{key} is {value:,}; at most {_MOST_LAYERS:,} are built")
    return value


def _config_class(transformers: Any, document: Document) -> Any:
    """None if it is unknown. A class of the model's own may have other layers than its model_type's."""
    named = _named_class(transformers, _architectures(document))
    if _architectures(document) and not named:
        return None
    if _type_of(document) in transformers.CONFIG_MAPPING:
        return transformers.CONFIG_MAPPING[_type_of(document)]
    return named and named.config_class


def _model_class(transformers: Any, config: Any) -> Any:
    named = _named_class(transformers, config.architectures or [])
    if named and named.config_class is type(config):
        return named
    if config.is_encoder_decoder and type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
        return transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING[type(config)]
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    # No Auto class lists the language model of some multimodal ones.
    classes = vars(importlib.import_module(type(config).__module__.replace(".configuration_", ".modeling_")))
    usual = type(config).__name__.removesuffix("Config") + "Model"
    for name in (usual, *filter(re.compile("(?<!PreTrained)Model$").search, classes)):
        if getattr(classes.get(name), "config_class", None) is type(config):
            return classes[name]
    raise ValueError(f"no model takes a {type(config).__name__}")


def _named_class(transformers: Any, architectures: list[str]) -> Any:
    """Spellings drift until a model arrives in transformers: MPT is Mpt, and KimiK25 is Kimi_K25."""
    if not architectures:
        return None
    wanted = {name.lower().replace("_", "") for name in architectures}
    found = (getattr(transformers, n) for n in transformers.__all__ if n.lower().replace("_", "") in wanted)
    return next((each for each in found if getattr(each, "config_class", None)), None)


def _has_tower(config: Any) -> bool:
    return any(TOWER.search(key) for key in config.sub_configs)


def _generates(transformers: Any, config: Any, parts: list[Document]) -> bool:
    if names := [name for part in parts for name in _architectures(part)]:
        return any(map(_GENERATES.search, names))
    return type(config) in transformers.MODEL_FOR_MULTIMODAL_LM_MAPPING


def _type_of(document: Document) -> str:
    return str(document.get("model_type") or "")


def _architectures(document: Document) -> list[str]:
    names = document.get("architectures")
    return [str(name) for name in names] if isinstance(names, list) else []
