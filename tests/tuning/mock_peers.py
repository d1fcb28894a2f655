"""DeepGEMM and Humming on the CPU: the calls that the peers make, with those libraries' formats."""

import importlib.machinery
import json
import sys
import types

import torch

E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)


def spread(scales, rows, shape):
    """One scale for each element."""
    return scales.repeat_interleave(rows, -2).repeat_interleave(128, -1)[..., : shape[-2], : shape[-1]]


def fp8_gemm_nt(left, right, c, compiled_dims):
    (a, a_scales), (b, b_scales) = left, right
    assert (a_scales.stride(0), b_scales.is_contiguous(), compiled_dims) == (1, True, "nk")
    c.copy_((a.float() * spread(a_scales, 1, a.shape)) @ (b.float() * spread(b_scales, 128, b.shape)).T)


def fp8_m_grouped_gemm_nt_masked(left, right, c, counts, expected_rows):
    assert (counts.dtype, c.shape[1] % 128, expected_rows > 0) == (torch.int32, 0, True)
    for group, rows in enumerate(counts):
        fp8_gemm_nt([x[group, :rows] for x in left], [x[group] for x in right], c[group, :rows], "nk")


class HummingLayer:
    def __init__(self, shape_n, shape_k, weight_config, num_experts, torch_dtype):
        self.shape = (*([num_experts] if num_experts else []), shape_n, shape_k)
        self.group_size, self.dtype = weight_config["group_size"], torch_dtype
        self.types = weight_config["dtype"], weight_config.get("scale_dtype")

    def load_from_tensors(self, tensors):
        self.words, self.scales = tensors["weight"], tensors["weight_scale"]

    def transform(self):
        self.humming_config = self.shape
        codes = self.words[..., None] >> torch.arange(0, 32, 4, dtype=torch.int32) & 15
        values, scales = codes - 8, self.scales
        if self.types != ("int4", None):
            assert (*self.types, scales.dtype) == ("float4e2m1", "float8e8m0", torch.float8_e8m0fnu)
            values = torch.tensor([*E2M1, *(-value for value in E2M1)])[codes]
            scales = 2.0 ** (scales.view(torch.uint8).to(self.dtype) - 127)
        self.weight = values.reshape(self.shape).to(self.dtype) * scales.repeat_interleave(
            self.group_size, -1
        )

    def __call__(self, inputs, outputs, tuning_config, expert_layout=None, compute_config=None):
        ((low, high, row),) = json.loads(tuning_config)
        assert low < len(inputs) <= high
        assert row == {"for": "dense" if expert_layout is None else "grouped_contiguous"}
        if expert_layout is None:
            return torch.mm(inputs, self.weight.T, out=outputs)
        assert json.loads(compute_config) == {"gemm_type": "grouped_contiguous"}
        assert len(expert_layout) == len(self.weight) + 1
        for weight, top, end in zip(self.weight, expert_layout, expert_layout[1:]):
            outputs[top:end] = inputs[top:end] @ weight.T
        return outputs


def get_heuristics_config(layer_config, gemm_type):
    return [[low, high, {"for": gemm_type}] for low, high in ((0, 8), (8, 16), (16, 1 << 30))]


def install(monkeypatch):
    """Returns the module deep_gemm."""
    contents = {
        "deep_gemm": {
            "set_pdl": bool,
            "get_mn_major_tma_aligned_tensor": lambda scales: scales.mT.contiguous().mT,
            "fp8_gemm_nt": fp8_gemm_nt,
            "fp8_m_grouped_gemm_nt_masked": fp8_m_grouped_gemm_nt_masked,
        },
        "humming": {},
        "humming.tune": {"get_heuristics_config": get_heuristics_config},
        "humming.layer": {"HummingLayer": HummingLayer},
    }
    for name, members in contents.items():
        module = types.ModuleType(name)
        vars(module).update(members, __spec__=importlib.machinery.ModuleSpec(name, None))
        monkeypatch.setitem(sys.modules, name, module)
    return sys.modules["deep_gemm"]
