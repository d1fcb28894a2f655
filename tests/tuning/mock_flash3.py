"""fa3-fwd 0.0.3 on the CPU: its signatures, its build's flags, and what its kernels demand."""

import importlib.machinery
import sys
import types

import torch

FLAGS = {"FLASHATTENTION_DISABLE_FP16": True, "FLASHATTENTION_DISABLE_LOCAL": True}


def attend(q, k, v, causal, window_size):
    """One sequence, with the mask aligned bottom right."""
    assert all(x.stride(-1) == 1 for x in (q, k, v))
    k, v = (x.float().repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    logits = torch.einsum("qhd,khd->hqk", q.float(), k) * q.shape[-1] ** -0.5
    behind = torch.arange(len(k) - len(q), len(k))[:, None] - torch.arange(len(k))
    if causal:
        logits[:, behind < 0] = -torch.inf
    if window_size[0] >= 0:
        logits[:, behind > window_size[0]] = -torch.inf
    return torch.einsum("hqk,khd->qhd", logits.softmax(-1), v).to(q.dtype)


# fmt: off
def flash_attn_func(q, k, v, softmax_scale=None, causal=False, qv=None, q_descale=None, k_descale=None,
                    v_descale=None, window_size=(-1, -1), attention_chunk=0, softcap=0.0, num_splits=1,
                    pack_gqa=None, deterministic=False, sm_margin=0, return_attn_probs=False):
    assert (q.dim(), k.dim(), v.dim(), softmax_scale, num_splits) == (4, 4, 4, None, 0)
    return torch.stack([attend(*sequence, causal, window_size) for sequence in zip(q, k, v)])


def flash_attn_varlen_func(q, k, v, cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k, seqused_q=None,
                           seqused_k=None, softmax_scale=None, causal=False, qv=None, q_descale=None,
                           k_descale=None, v_descale=None, window_size=(-1, -1), attention_chunk=0,
                           softcap=0.0, num_splits=1, pack_gqa=None, deterministic=False, sm_margin=0,
                           return_attn_probs=False):
    assert (q.dim(), k.dim(), v.dim(), softmax_scale, num_splits) == (3, 3, 3, None, 0)
    assert cu_seqlens_q.dtype == cu_seqlens_k.dtype == torch.int32
    queries, keys = cu_seqlens_q.diff().tolist(), cu_seqlens_k.diff().tolist()
    assert (max(queries), max(keys), len(queries)) == (max_seqlen_q, max_seqlen_k, len(keys))
    sequences = zip(q.split(queries), k.split(keys), v.split(keys))
    return torch.cat([attend(*sequence, causal, window_size) for sequence in sequences])
# fmt: on


def install(monkeypatch):
    """Returns the module fa3_fwd_interface."""
    contents = {
        "fa3_fwd_config": {"CONFIG": {"build_flags": FLAGS}},
        "fa3_fwd_interface": {each.__name__: each for each in (flash_attn_func, flash_attn_varlen_func)},
    }
    for name, members in contents.items():
        module = types.ModuleType(name)
        vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))
        monkeypatch.setitem(sys.modules, name, module)
    return sys.modules["fa3_fwd_interface"]
