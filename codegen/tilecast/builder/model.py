"""What a transformers model multiplies, and the heads with which it attends."""

from __future__ import annotations

import json
import os
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tilecast.common.diagnostics import InputError, listed, quoted
from tilecast.common.files import reporting
from tilecast.common.heads import head_sizes
from tilecast.generator.dtypes import BF16, FP16, FP32, Element
from tilecast.tools.shapes import lists, values
from tilecast.tools.shapes.models.build import TOWER, build
from tilecast.tools.shapes.models.checkpoint import setting
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import RowError

# For each value of `quantize`, the product, with {} for the model's type, and its scales.
FORMATS = {
    "fp8": ("fp8_fp8_{}", None),
    "fp8_block": ("fp8_fp8_{}", "block"),
    "int8": ("int8_int8_{}", None),
    "int4": ("{}i4", "group128"),
    "mxfp4": ("{}mxfp4", None),
    "nvfp4": ("{}nvfp4", None),
}
_FLOATS = (BF16, FP16, FP32)
_BUILD_INSTEAD = "build for its type instead, as library=tilecast.build(dtype='bf16') does"


class Model:
    """The model of a config.json, in the type that it will run in."""

    def __init__(self, path: Path, quantize: str | None, dtype: Element | None, name: str = "") -> None:
        """`name` stands in messages for a file that the user never saw."""
        self._path, self._quantize = path, quantize
        document = _read_json(path)
        # Of Q and K, and of V. This comes first, as it says why a file is no model's.
        self.head_sizes = set(_head_sizes(build(name or str(path), document, _BUILD_INSTEAD).module))
        own = _float_named(setting(document, "dtype", "torch_dtype"))
        if own is FP32 and (quantize or setting(document, "quantization_config")):
            own = None  # quantized layers give 16 bits
        self.dtype = dtype or own or BF16
        if self.dtype is FP32 and quantize:
            raise InputError(
                "quantize needs a model in bf16 or fp16, and this one is in fp32", hint="cast it"
            )

    def products(self, library: lists.Library) -> list[Problem]:
        """Those of one token, with Q, K and V as one, and gate and up as a gated one."""
        product, scales = FORMATS[self._quantize] if self._quantize else ("{}", None)
        options = ["--tokens=1", "--projections=swiglu", f"--dtype={product.format(self.dtype)}"]
        options += [f"--scales={scales}"] if scales else []
        parser = ArgumentParser()
        lists.add_arguments(parser)
        problems = lists.read_shapes(parser.parse_args([*options, "--", str(self._path)]), library).problems
        # Beside 8-bit layers, the reader leaves the others in the file's type.
        halves = (BF16.name, FP16.name) if self._quantize else ()
        return [each._replace(dtype=self.dtype.name) if each.dtype in halves else each for each in problems]


@contextmanager
def read_model(model: Any, quantize: str | None, dtypes: Sequence[str]) -> Iterator[Model]:
    """`model` is a name, a folder or its config.json, or a model or a config of transformers."""
    if quantize is not None and quantize not in list(FORMATS):
        raise InputError(f"quantize is {quantize!r}", hint=f"expected {listed(FORMATS)}")
    dtype = _float_named(dtypes[0]) if len(dtypes) == 1 else None
    if dtypes and not dtype:
        message = f"dtype is {listed(dtypes, 'and')}; with a model it is the one type of its activations"
        raise InputError(message, hint=f"give {listed(_FLOATS)}, and name the weights' format with quantize")
    if isinstance(model, (str, os.PathLike)):
        yield Model(_config_file(os.fspath(model)), quantize, dtype)
        return
    config = getattr(model, "config", model)
    if not hasattr(config, "to_json_string"):
        kind = type(model).__name__
        raise TypeError(
            f"model is a {kind}; it must be a name, a folder, or a model or config of transformers"
        )
    if config is not model:  # a cast does not change the config
        dtype = dtype or _float_named(getattr(model, "dtype", None))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{type(config).__name__}.json")
        path.write_text(config.to_json_string(use_diff=False), encoding="utf-8")
        yield Model(path, quantize, dtype, type(config).__name__)


def _config_file(model: str) -> Path:
    if not model:
        raise InputError("the model's name is empty", hint="the current folder is '.'")
    if os.path.exists(model):
        return Path(model, "config.json") if os.path.isdir(model) else Path(model)
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        message = f"there is no folder {model}, and fetching a model's config needs huggingface_hub"
        raise InputError(message, hint="pip install 'tilecast[transformers]'") from None
    try:
        # Some quantizers keep their settings in a file of their own.
        return Path(
            snapshot_download(model, allow_patterns=["config.json", "*quant*config.json"]), "config.json"
        )
    except Exception as error:  # those of its HTTP library too
        raise InputError(
            f"{quoted(model)} is no folder, and no model that could be fetched from the Hugging Face Hub",
            notes=[" ".join(str(error).split())[:300]],
        ) from None


def _read_json(path: Path) -> dict[str, Any]:
    try:
        with reporting("read", path):
            document = json.loads(path.read_bytes()) if path.is_file() else None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    if not isinstance(document, dict):
        fault = "is no model's config" if path.exists() else "does not exist"
        raise InputError(f"{path} {fault}", hint="name a model's folder, or its config.json")
    return document


def _float_named(name: object) -> Element | None:
    try:
        element = values.read_element(str(name).strip())
    except RowError:
        return None
    return element if element in _FLOATS else None


def _head_sizes(model: Any) -> Iterator[tuple[int, int]]:
    for path, module in model.named_modules():
        is_attention = "Attention" in type(module).__name__ and not TOWER.search(path)
        if is_attention and (sizes := head_sizes(module)):
            yield sizes
