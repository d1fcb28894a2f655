"""Finds the attention and feed-forward blocks of a model: what a server fuses, and how ranks share it.

Sizes come from the weights alone. A weight whose name is not known here is a layer by itself.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tilecast.tools.shapes.models.weights import Weight

# The names that architectures give each part of a block.
_ATTENTION = {
    "q_proj": "q_proj query self.query query_proj self.query_proj q q_lin Wq q_gate_proj",
    "k_proj": "k_proj key self.key key_proj self.key_proj k k_lin Wk",
    "v_proj": "v_proj value self.value value_proj self.value_proj v v_lin Wv",
    "qkv_proj": "qkv_proj query_key_value c_attn Wqkv",
    "q_a_proj": "q_a_proj",
    "q_b_proj": "q_b_proj",
    "kv_a_proj": "kv_a_proj_with_mqa",
    "kv_b_proj": "kv_b_proj",
    "kv_proj": "kv_proj",
    "o_a_proj": "o_a_proj",
    "o_b_proj": "o_b_proj",
    "o_proj": "o_proj out_proj dense output.dense c_proj o out_lin Wo",
    "o_gate_proj": "gate_proj g_proj output_gate",
}
_FEED_FORWARD = {
    "gate_proj": "gate_proj w1 wi_0 proj_up_gate",
    "up_proj": "up_proj gate_up_proj w3 wi wi_1 Wi fc1 fc_in c_fc dense_h_to_4h intermediate.dense "
    "lin1 layer_1 input_linear proj_up ffn 0",
    "down_proj": "down_proj w2 wo Wo fc2 fc_out c_proj dense_4h_to_h output.dense lin2 layer_2 "
    "output_linear proj_down ffn_output 2",
}
_QKV: tuple[str, ...] = ("q_proj", "k_proj", "v_proj")
# Small networks with the names of a feed-forward block, which ranks do not share as they do one.
_NO_BLOCK = re.compile(r"layernorm\.|router|adapter|indexer|compressor|attention\.experts")
_ROUTER = re.compile(r"(mlp|moe|mixer|ffn|feed_forward|experts|\d)\.(gate|router)(\.\w+)?$")
# What every rank has whole, besides the parts of attention that are so.
_COPIED = re.compile(
    r"\.(indexer|compressor|gate)\.|(_hc|hc_head)\.|latent_proj$|per_layer_|shared_expert_gate$"
)
_CROSS_ATTENTION = re.compile("cross_?att|encoder_attn|EncDecAttention")
_HEAD_DIMS = ("head_dim", "head_size", "attention_head_size", "key_value_proj_dim", "d_head")
# By the names of transformers' classes and settings. The first that matches counts.
_ACTIVATIONS = {
    "oai": "gptossexperts",
    "silu": "silu|swish",
    "gelu_tanh": "gelu_?(pytorch_)?tanh|(new|fast)gelu|gelu_(new|fast)",
    "gelu": "gelu",
    "relu2": "relu(2|squared)",
    "relu": "relu",
}
_GATED = {"oai": "swiglu_oai", "silu": "swiglu", "gelu": "geglu", "gelu_tanh": "geglu_tanh"}
_INSIDE_LAYER = re.compile(r".*?\.\d+\.(?:(?:self_attn|mlp|mixer)\.)?")


class Span(NamedTuple):
    """A stretch of a weight's rows or columns, which ranks share in whole units."""

    size: int
    units: int = 0  # 0: every rank has all of it
    noun: str = ""
    may_be_copied: bool = False  # with fewer units than ranks, each rank has a copy of one
    may_be_padded: bool = False


class Part(NamedTuple):
    """A weight, or the rows of one that are Q, K, V, gate or up."""

    label: str
    weight: Weight
    n: tuple[Span, ...]
    k: Span
    batch: Span
    is_placed: bool = True  # it is known how ranks share it


class Layer(NamedTuple):
    """Parts that read the same activations, so that a server runs them as one product."""

    label: str
    parts: tuple[Part, ...]
    activation: str = ""  # that follows it, as tilecast names it; empty if none does, or an unknown one


Members = dict[str, Weight]  # of a block, by their names within it or by their roles


def layers_of(model: Any, weights: Iterable[Weight]) -> list[Layer]:
    """In the model's order."""
    left = {weight.name: weight for weight in weights}
    order = {name: index for index, name in enumerate(left)}
    layers: list[Layer] = []
    for path, members in _blocks(left.values()).items():
        for read in (_attention, _feed_forward, _mamba2, _gated_delta_net):
            for layer in read(model, path, {key: each for key, each in members.items() if each.name in left}):
                layers.append(layer)
                for part in layer.parts:
                    left.pop(part.weight.name, None)
    head = model.get_output_embeddings() or getattr(model, "lm_head", None)
    head_name = next((name for name, module in model.named_modules() if module is head), None)
    layers += (_alone(_lone_part(weight, weight.name == head_name)) for weight in left.values())
    return sorted(layers, key=lambda layer: order[layer.parts[0].weight.name])


def is_in_a_layer(weight: Weight) -> bool:
    return bool(_INSIDE_LAYER.match(weight.name))


def _blocks(weights: Iterable[Weight]) -> dict[str, Members]:
    """For each module that may be a block, the weights of its children and grandchildren."""
    blocks: dict[str, Members] = {}
    for weight in weights:
        if not weight.fault and not _NO_BLOCK.search(_own_name(weight)):
            steps = weight.name.removesuffix(".linear").split(".")
            for depth in (1, 2):
                blocks.setdefault(".".join(steps[:-depth]), {})[".".join(steps[-depth:])] = weight
    return blocks


def _roles(names: dict[str, str], members: Members) -> Members:
    return {role: members[name] for role, each in names.items() for name in each.split() if name in members}


def _attention(model: Any, path: str, members: Members) -> list[Layer]:
    found = _roles(_ATTENTION, members)
    out = found.get("o_proj") or found.get("o_b_proj")
    if not out or not found.keys() & {"q_proj", "q_b_proj", "qkv_proj"}:
        return []
    heads, kv_heads = _count_heads(model, path, found, out)
    queries = Span(out.k, heads, "attention heads")
    keys = Span(0, kv_heads, "key-value heads", may_be_copied=True)
    parts = {}
    for role, weight in found.items():
        if weight is out:
            parts[role] = _by_columns(role, weight, queries)
        elif role == "o_a_proj":  # each group of heads has a matrix of its own
            groups = Span(weight.batch, weight.batch, "groups of attention heads")
            parts[role] = _whole(role, weight)._replace(batch=groups)
        elif role in ("q_a_proj", "kv_a_proj") or (role == "kv_proj" and "o_b_proj" in found):  # latent
            parts[role] = _whole(role, weight)
        elif role == "qkv_proj" and kv_heads:
            kv = keys._replace(size=(weight.n - out.k) // 2)
            parts |= {each: _by_rows(each, weight, span) for each, span in zip(_QKV, (queries, kv, kv))}
        else:
            shared = keys if role in ("k_proj", "v_proj", "kv_proj", "qkv_proj") else queries
            parts[role] = _by_rows(role, weight, shared._replace(size=weight.n))
    fusions = {"qkv_proj": _QKV, "qkv_a_proj": ("q_a_proj", "kv_a_proj")}
    if _CROSS_ATTENTION.search(path):
        parts = {role: part._replace(label=f"cross_{role}") for role, part in parts.items()}
        fusions = {"cross_kv_proj": _QKV[1:]}
    present = {label: roles for label, roles in fusions.items() if parts.keys() >= set(roles)}
    fused = [Layer(label, tuple(map(parts.pop, roles))) for label, roles in present.items()]
    return [*fused, *map(_alone, parts.values())]


def _count_heads(model: Any, path: str, found: Members, out: Weight) -> tuple[int, int]:
    """Those of Q, and those of K and V, which may differ between layers; 0 where the sizes do not tell."""
    block = model.get_submodule(path)
    block = getattr(block, "self", block)
    heads = getattr(block, "num_heads", 0) or getattr(model.config, "num_attention_heads", 0)
    heads = heads if isinstance(heads, int) else 0
    if found.keys() & {"kv_b_proj", "q_b_proj"}:
        return heads, heads
    depth = next((getattr(block, key) for key in _HEAD_DIMS if hasattr(block, key)), heads and out.k // heads)
    if not depth:
        return 0, 0
    if "qkv_proj" in found:
        kv_heads, rest = divmod(found["qkv_proj"].n - out.k, 2 * depth)
        return out.k // depth, kv_heads if kv_heads > 0 and not rest and out.k // depth % kv_heads == 0 else 0
    if "k_proj" not in found or found["k_proj"].n % depth:
        return out.k // depth, 0
    kv_heads = found["k_proj"].n // depth
    return out.k * kv_heads // found.get("v_proj", found["k_proj"]).n, kv_heads  # V's heads may be narrower


def _feed_forward(model: Any, path: str, members: Members) -> list[Layer]:
    found = _roles(_FEED_FORWARD, members)
    down = found.pop("down_proj", None)
    rows = sum(weight.n for weight in found.values())
    if not down or "up_proj" not in found or rows not in (down.k, 2 * down.k):
        return []
    prefix = "experts." if down.top_k else "shared_experts." if re.search("shared_(expert|mlp)", path) else ""
    width = Span(down.k, down.k, "intermediate columns")
    up = _by_rows(f"{prefix}up_proj", found["up_proj"], width)
    last = _alone(_by_columns(f"{prefix}down_proj", down, width))
    if rows == down.k:
        return [Layer(up.label, (up,), _activation(model, path)), last] if len(found) == 1 else []
    gate = _by_rows(f"{prefix}gate_proj", found.get("gate_proj", up.weight), width)
    return [Layer(f"{prefix}gate_up_proj", (gate, up), _GATED.get(_activation(model, path), "")), last]


def _activation(model: Any, path: str) -> str:
    """A key of _ACTIVATIONS, or empty."""
    kinds = [type(module).__name__ for module in model.get_submodule(path).modules()]
    for text in (*kinds, str(getattr(model.config, "hidden_act", ""))):
        for name, pattern in _ACTIVATIONS.items():
            if re.search(pattern, text.lower()):
                return name
    return ""


def _mamba2(model: Any, path: str, members: Members) -> list[Layer]:
    """Its input is a gate, x, B, C and a time step. Ranks share the heads, and the groups of B and C."""
    block, first, last = model.get_submodule(path), members.get("in_proj"), members.get("out_proj")
    heads, groups, state = (getattr(block, key, 0) for key in ("num_heads", "n_groups", "ssm_state_size"))
    if not first or not last or not heads or first.n != 2 * (last.k + groups * state) + heads:
        return []
    x = Span(last.k, heads, "state-space heads")
    b = Span(groups * state, groups, "state-space groups", may_be_copied=True)
    spans = x, x, b, b, x._replace(size=heads)
    return [_alone(_by_rows(_own_name(first), first, *spans)), _alone(_by_columns(_own_name(last), last, x))]


def _gated_delta_net(model: Any, path: str, members: Members) -> list[Layer]:
    heads, last = getattr(model.get_submodule(path), "num_k_heads", 0), members.get("out_proj")
    if not heads or not last:
        return []
    span = Span(last.k, heads, "linear-attention heads")
    inputs = (weight for name, weight in members.items() if name.startswith("in_proj"))
    parts = (_by_rows(_own_name(weight), weight, span._replace(size=weight.n)) for weight in inputs)
    return [*map(_alone, parts), _alone(_by_columns(_own_name(last), last, span))]


def _lone_part(weight: Weight, is_head: bool) -> Part:
    if is_head:
        return _by_rows("lm_head", weight, Span(weight.n, weight.n, may_be_padded=True))
    if _ROUTER.search(weight.name):
        return _whole("router", weight)
    is_copied = bool(_COPIED.search(weight.name)) or not is_in_a_layer(weight)
    return _whole(_own_name(weight), weight)._replace(is_placed=is_copied)


def _own_name(weight: Weight) -> str:
    """The same in every layer."""
    return re.sub(r"(?<=[._])\d+(?=\.)", "*", _INSIDE_LAYER.sub("", weight.name, count=1))


def _whole(label: str, weight: Weight) -> Part:
    return Part(label, weight, (Span(weight.n),), Span(weight.k), Span(weight.batch))


def _by_rows(label: str, weight: Weight, *spans: Span) -> Part:
    return _whole(label, weight)._replace(n=spans, is_placed=all(map(_has_whole_units, spans)))


def _by_columns(label: str, weight: Weight, span: Span) -> Part:
    return _whole(label, weight)._replace(k=span, is_placed=_has_whole_units(span))


def _has_whole_units(span: Span) -> bool:
    return span.units > 0 and span.size % span.units == 0


def _alone(part: Part) -> Layer:
    return Layer(part.label, (part,))
