"""The matrices by which a built model multiplies its tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tilecast.tools.shapes.models.build import TOWER
from tilecast.tools.shapes.row import RowError

# Parameters of two dimensions or more that are looked up, convolved or applied element by element.
_NO_PRODUCT_MODULE = re.compile(r"Embedding$|Norm$|Conv[123]d$")
_NO_PRODUCT_PARAMETER = re.compile(r"(\w+_)?(bias|scale|emb|embed)|A_log|D|time_mix_\w+")
_ONCE_A_SEQUENCE = re.compile(r"(^|\.)pooler\b")
_EXPERT_MODULE = re.compile(r"experts\.(expert_)?\d+\.")
_TOP_K = ("top_k", "moe_top_k", "num_experts_per_tok", "top_k_experts")
_DBRX_EXPERTS = {"w1": "gate_proj", "v1": "up_proj", "w2": "down_proj"}


class Weight(NamedTuple):
    name: str  # its module's, or its own where a module has several
    n: int
    k: int
    batch: int = 1  # of experts, their count
    top_k: int = 0  # of experts, how many each token goes to
    is_fp32: bool = False
    fault: str = ""  # why its product is not known


def weights_of(model: Any) -> Iterator[Weight]:
    """Those of the language model. A weight that is tied to the embedding is a product all the same.

    Raises RowError if the model could not run.
    """
    other_encoder = model.main_input_name != "input_ids" and model.get_encoder()
    others = set(other_encoder.modules()) if other_encoder and other_encoder is not model else set()
    for path, module in model.named_modules():
        if module in others or TOWER.search(path) or _ONCE_A_SEQUENCE.search(path):
            continue
        if any(_NO_PRODUCT_MODULE.search(kind.__name__) for kind in type(module).__mro__):
            continue
        for name, parameter in module.named_parameters(recurse=False):
            if parameter.ndim > 1 and parameter.numel() and not _NO_PRODUCT_PARAMETER.fullmatch(name):
                yield _weight(model, path, name, tuple(parameter.shape))


def _weight(model: Any, path: str, parameter: str, shape: tuple[int, ...]) -> Weight:
    module = model.get_submodule(path)
    kind = type(module).__name__
    name = path if parameter == "weight" else f"{path}.{parameter}"
    unknown = Weight(name, 0, 0, fault="tilecast does not know how the model multiplies by such a parameter")
    if _EXPERT_MODULE.search(name):
        return unknown
    if kind == "DbrxExpertGLU":  # all experts' rows in one matrix
        n, k = module.ffn_hidden_size, module.hidden_size
        name = f"{path.removesuffix('.mlp')}.{_DBRX_EXPERTS[parameter]}"
        return _routed(
            model, path, Weight(name, *((k, n) if parameter == "w2" else (n, k)), module.moe_num_experts)
        )
    if kind == "XLNetRelativeAttention" and parameter in ("q", "k", "v", "o"):  # with a dimension for heads
        hidden, width = shape[0], shape[1] * shape[2]
        return Weight(name, *((hidden, width) if parameter == "o" else (width, hidden)))
    if len(shape) == 2 and parameter == "weight":
        n, k = reversed(shape) if kind == "Conv1D" else shape
        groups = module.n_groups if kind.endswith("GroupedLinear") else 1
        return Weight(name, n // groups, k, groups)
    if len(shape) == 2 and re.search("Hyper(Connection|Head)$", kind):
        return Weight(name, shape[0], shape[1], is_fp32=True)
    if len(shape) == 3 and kind.endswith("Experts") and "shared" not in path:
        n, k = reversed(shape[1:]) if _is_transposed(module) else shape[1:]
        return _routed(model, path, Weight(name, n, k, shape[0]))
    if len(shape) == 3 and parameter.endswith("_weight"):  # a matrix for each head
        return Weight(name, shape[1], shape[2], shape[0])
    return unknown


def _is_transposed(experts: Any) -> bool:
    if hasattr(experts, "gate_up_proj"):
        return bool(experts.gate_up_proj.shape[1] != 2 * experts.down_proj.shape[2])
    return getattr(experts, "is_transposed", False)


def _routed(model: Any, path: str, experts: Weight) -> Weight:
    """The router is a neighbour of the experts, and not always the nearest."""
    block = path.partition(".experts")[0] if ".experts" in path else path.rpartition(".")[0]
    for owner in (*model.get_submodule(block).modules(), model.config):
        for key in _TOP_K if owner is not model.config else _TOP_K[1:]:  # a config's top_k is for sampling
            if isinstance(top_k := getattr(owner, key, None), int) and top_k > 0:
                return experts._replace(top_k=top_k)
    raise RowError("it does not say to how many experts a token goes; add num_experts_per_tok")
