"""Puts tilecast's kernels throughout a transformers model."""

from __future__ import annotations

from collections.abc import Collection

import torch
from torch import nn

import tilecast
from tilecast.binding.library import Library
from tilecast.nn import sources
from tilecast.nn.encoded_layer import FORMATS, check_format, check_library
from tilecast.nn.linear import Linear
from tilecast.nn.models.report import Acceleration


def accelerate(
    model: nn.Module,
    library: Library | None = None,
    quantize: str | None = None,
    *,
    skip: Collection[str] = (),
) -> Acceleration:
    """Gives `model` our linear layers, experts and attention, in place. docs/models.md has the details.

    By default the library is built for the model. `skip` is as in `replace_linears`.
    """
    from tilecast.nn.models.conversion import Conversion  # it imports transformers

    if not isinstance(model, nn.Module) or isinstance(model, (*sources.plain_classes(), Linear)):
        raise TypeError(f"model is a {type(model).__name__}; it must be a whole model of transformers")
    if isinstance(library, str) and library in FORMATS:
        raise TypeError(f"library is a str; to name a format, pass quantize={library!r}")
    check_format(quantize)
    if library is None:
        library = tilecast.build(model=model, quantize=quantize)
    check_library(library)
    with torch.inference_mode(False):  # or the model could never train
        return Conversion(model, library, quantize, skip).run()
