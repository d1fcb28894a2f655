"""Loads a checkpoint, plain or quantized, as an accelerated model."""

from __future__ import annotations

import os
from typing import Any

import torch

from tilecast.binding.library import Library
from tilecast.nn.encoded_layer import check_library


def from_pretrained(
    name_or_folder: str | os.PathLike[str], library: Library | None = None, **options_of_transformers: Any
) -> Any:
    """Returns transformers' model, on the library's device. docs/models.md has the details.

    Quantized weights stay as the checkpoint has them. By default the library is built for the model.
    """
    from tilecast.nn.models.loading import load  # it imports transformers

    if library is not None:
        check_library(library)
    with torch.inference_mode(False):  # or the model could never train
        return load(os.fspath(name_or_folder), library, options_of_transformers)
