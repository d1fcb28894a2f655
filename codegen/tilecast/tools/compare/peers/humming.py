"""Humming, for MXFP4 weights or an int4 B with group scales: one product, or groups."""

from __future__ import annotations

import importlib
import json
from functools import partial

import torch

from tilecast.generator.dtypes import MXFP4
from tilecast.generator.ops.gemm.vocabulary import SCALES_NAMES
from tilecast.tools.compare.peers import UnsupportedError
from tilecast.tools.compare.peers.tensors import bare_product, group_offsets, tensors
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.measure.operands import GemmOperands

_MXFP4 = {"dtype": "float4e2m1", "group_size": MXFP4.group, "scale_dtype": "float8e8m0"}


def gemm(operands: GemmOperands) -> Contender:
    problem, types = operands.workload.problem, operands.types
    scales = SCALES_NAMES.read(problem.scales)
    is_mxfp4 = types.b is MXFP4
    if (
        not (scales.are_groups or is_mxfp4)
        or types.a is not types.c
        or "zero_points" in operands.workload.extras
    ):
        raise UnsupportedError("it takes MXFP4, or int4 with group scales and no zero points, into A's type")
    if problem.layout != "rcr" or (problem.batch > 1 and not problem.grouped):
        raise UnsupportedError("it takes rcr with no batch")
    operands = bare_product(operands)
    copies, calls = tensors(operands, "a", "b", "b_scales", "c"), []
    device, routing, kind = copies[0][0].device, {}, "grouped_contiguous" if problem.grouped else "dense"
    if problem.grouped:
        routing = {
            "expert_layout": torch.tensor(group_offsets(operands), dtype=torch.int64, device=device),
            "compute_config": json.dumps({"gemm_type": kind}),
        }
    config = _MXFP4 if is_mxfp4 else {"dtype": "int4", "group_size": scales.depth}
    for a, b, b_scales, c in copies:
        with device:
            layer = importlib.import_module("humming.layer").HummingLayer(
                shape_n=problem.n,
                shape_k=problem.k,
                weight_config=dict(config),  # which it changes
                num_experts=problem.batch if problem.grouped else None,
                torch_dtype=a.dtype,
            )
        # It has the first value of a byte in the low nibble. It would cast bytes to E8M0 by their values.
        weights = {
            "weight": (b if is_mxfp4 else b >> 4 | b << 4).view(torch.int32),
            "weight_scale": b_scales.view(torch.float8_e8m0fnu) if is_mxfp4 else b_scales,
        }
        layer.load_from_tensors({name: x if problem.grouped else x[0] for name, x in weights.items()})
        layer.transform()
        tuning = _own_choice(layer.humming_config, kind, problem.m)
        calls.append(partial(layer, a[0], outputs=c[0], tuning_config=tuning, **routing))
    return Contender(calls, operands)


def _own_choice(layer_config: object, kind: str, m: int) -> str:
    """The row of Humming's default table that serves this M. Left alone, it compiles every row's kernel."""
    table = importlib.import_module("humming.tune").get_heuristics_config(layer_config, gemm_type=kind)
    return json.dumps([next([low, high, row] for low, high, row in table if low < m <= (high or m))])
