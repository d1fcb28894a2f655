"""The products with weights that a model's forward pass issues, as PyTorch's dispatcher sees them.

It knows no layer's name or class, so it shares no assumption with the reader of a config.json.
"""

from __future__ import annotations

import inspect
import itertools
from typing import NamedTuple

import torch
import torch.fx.experimental._config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
FIRST_OPERAND = {aten.mm: 0, aten.bmm: 0, aten._grouped_mm: 0, aten.addmm: 1, aten.baddbmm: 1}


class Issued(NamedTuple):
    m: int
    n: int
    k: int
    batch: int
    grouped: bool
    source: int  # products with the same source read the same activations


def storage_of(tensor):
    return tensor.untyped_storage()._cdata


class Recorder(TorchDispatchMode):
    def __init__(self, model):
        super().__init__()
        self.issued = []
        self._parameters = {storage_of(p): p for p in model.parameters()}
        self._weights = dict(self._parameters)  # and all that is computed from them alone
        self._sources = {}  # holds the tensors, so that no other takes their addresses

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        operator, options = function.overloadpacket, options or {}
        if operator is aten._local_scalar_dense and arguments[0].is_meta:
            return torch.zeros((), dtype=arguments[0].dtype, device="cpu").item()
        if operator is aten.equal:
            return False
        if operator is aten._to_copy and arguments[0].is_meta and str(options.get("device")) == "cpu":
            return torch.ones(arguments[0].shape, dtype=arguments[0].dtype, device="cpu")
        if operator is aten.split_with_sizes and sum(arguments[1]) != arguments[0].shape[(*arguments, 0)[2]]:
            # The sizes are made-up counts of experts' rows. Let the first expert have all.
            arguments = (arguments[0], [len(arguments[0])] + [0] * (len(arguments[1]) - 1))
        if operator in FIRST_OPERAND:
            self._record(*arguments[FIRST_OPERAND[operator] :][:2], grouped=operator is aten._grouped_mm)
        if operator is aten._grouped_mm:  # whose own rule wants aligned rows
            return arguments[0].new_empty(len(arguments[0]), arguments[1].shape[-1])
        result = function(*arguments, **options)
        inputs = [x for x in tree_leaves(arguments) if isinstance(x, torch.Tensor)]
        if inputs and all(storage_of(x) in self._weights for x in inputs):
            self._weights |= {storage_of(x): x for x in tree_leaves(result) if isinstance(x, torch.Tensor)}
        return result

    def _record(self, x, weight, grouped):
        if storage_of(x) in self._weights:
            x, weight = weight.mT, x.mT
        if storage_of(weight) not in self._weights or storage_of(x) in self._weights:
            return
        m, (k, n), batch = x.shape[-2], weight.shape[-2:], len(weight) if weight.ndim == 3 else 1
        if weight.ndim == 3 and weight.stride(0) == 0:  # one matrix for the whole batch
            m, batch = m * batch, 1
        stack = self._parameters.get(storage_of(weight), weight)
        if weight.ndim == 2 and stack.ndim == 3 and stack.numel() > weight.numel():  # a loop over experts
            batch, grouped = len(stack), True
        source = self._sources.setdefault(storage_of(x), (len(self._sources), x))[0]
        self.issued.append(Issued(m, n, k, batch, grouped, source))


def run_each_kind_of_block_once(model):
    """A block that is like an earlier one gives that one's result, which saves nine tenths of the time."""
    results = {}

    def once(key, forward):
        calls = itertools.count()  # a looped model may do more in a later pass

        def run(*arguments, **options):
            call = key, next(calls)
            if call not in results:
                results[call] = forward(*arguments, **options)
            return results[call]

        return run

    for blocks in [m for m in model.modules() if isinstance(m, torch.nn.ModuleList) and len(m) > 4]:
        for block in blocks:
            flags = [v for m in block.modules() for v in vars(m).values() if isinstance(v, (bool, str))]
            shapes = [(name, p.shape) for name, p in block.named_parameters()]
            block.forward = once((id(blocks), *flags, *shapes), block.forward)


def issued_by(model, tokens):
    """`model` is on the meta device, in bf16."""
    run_each_kind_of_block_once(model.eval())
    with torch.device("meta"):
        inputs = {"input_ids": torch.zeros(1, tokens, dtype=torch.long), "use_cache": False}
        takes = inspect.signature(model.forward).parameters
        if "decoder_input_ids" in takes:
            inputs["decoder_input_ids"] = inputs["input_ids"]
        for name in {"encoder_hidden_states", "cross_attention_states"} & set(takes):
            config = model.config.get_text_config()
            if getattr(config, "add_cross_attention", True):
                inputs[name] = torch.empty(1, tokens, config.hidden_size, dtype=torch.bfloat16)
        assumes = torch.fx.experimental._config.patch(meta_nonzero_assume_all_nonzero=True)
        with torch.no_grad(), assumes, Recorder(model) as recorder:
            model(**inputs)
    return recorder.issued
