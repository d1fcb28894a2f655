"""Replacing a model's layers: which are taken, which are left, and what is said of them."""

from __future__ import annotations

from typing import Any

import pytest
from linears import K, N, error, linear, normal, torch
from torch import nn

import tilecast
from tilecast.binding.library import Library
from tilecast.nn import Linear, replace_linears

pytestmark = [
    pytest.mark.usefixtures("seeded_inference"),
    pytest.mark.filterwarnings("error:replace_linears"),
]


class Doubled(nn.Linear):
    def forward(self, x: Any) -> Any:
        return 2 * super().forward(x)


class Experts(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gate_up = nn.Parameter(torch.ones(31, N, K))
        self.norm = nn.Parameter(torch.ones(1, 1, K))


def blocks(device: str) -> Any:
    def block() -> Any:
        return nn.ModuleDict({"up": linear(device, 8, 32), "down": linear(device, 8, 32)})

    return nn.ModuleDict({"layers": nn.ModuleList(block() for _ in range(11)), "head": linear(device, 8, 32)})


def ours(model: Any) -> list[str]:
    return [
        name for name, module in model.named_modules(remove_duplicate=False) if isinstance(module, Linear)
    ]


def test_sharing_and_attributes_are_kept(inference: Library, device: str) -> None:
    shared, x = linear(device, N, N), normal(device, 3, K)
    model = nn.Sequential(linear(device), nn.Sequential(shared, shared), linear(device, 8, N)).eval()
    before, model[0].role = model(x), "first"
    report = replace_linears(model, inference, skip=["2"], preshuffle=True)
    assert (report.replaced, report.left) == (["0", "1.0", "1.1"], {"2": "it is in skip"})
    assert ours(model) == report.replaced
    assert model[1][0] is model[1][1]
    assert (model[0].role, model[0].training) == ("first", False)
    assert error(model(x), before) < 0.01
    assert replace_linears(model, inference).replaced == ["2"]


def test_a_shared_layer_is_skipped_under_every_name(inference: Library, device: str) -> None:
    model = nn.Sequential(*[linear(device, N, N)] * 2)
    assert list(replace_linears(model, inference, skip=["1"]).left) == ["0", "1"]
    assert ours(model) == []


@pytest.mark.parametrize(
    ("skip", "left"),
    [
        ("head", ["head"]),
        (["head.weight"], ["head"]),
        (["layers.1"], ["layers.1.up", "layers.1.down"]),
        (["layers.[02].up", "*.10"], ["layers.0.up", "layers.2.up", "layers.10.up", "layers.10.down"]),
        (["*.down"], [f"layers.{index}.down" for index in range(11)]),
    ],
)
def test_skip_takes_patterns_and_parents(inference: Library, device: str, skip: Any, left: Any) -> None:
    model = blocks(device)
    assert list(replace_linears(model, inference, skip=skip).left) == left
    assert len(ours(model)) == 23 - len(left)
    assert not set(ours(model)) & set(left)


def test_a_name_in_skip_must_match(inference: Library, device: str) -> None:
    model = blocks(device)
    with pytest.raises(ValueError, match=r"skip has \['down'\]"):
        replace_linears(model, inference, skip=["head", "down"])
    assert ours(model) == []


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda x: x.register_forward_hook(lambda _, inputs, y: 2 * y), "it has hooks"),
        (lambda x: x.register_forward_pre_hook(lambda _, inputs: -inputs[0]), "it has hooks"),
        (lambda x: x.register_load_state_dict_post_hook(lambda *_: None), "it has hooks"),
        (nn.utils.weight_norm, "it has hooks"),
        (nn.utils.parametrizations.weight_norm, "it has a parametrization"),
        (lambda x: setattr(x, "forward", lambda y: -nn.Linear.forward(x, y)), "it has a forward of its own"),
        (lambda x: setattr(x, "__class__", Doubled), "it has a forward of its own"),
        (lambda x: x.register_buffer("mask", torch.ones(N)), "it also holds mask"),
    ],
)
def test_a_layer_that_does_more_is_left_and_named(
    inference: Library, device: str, change: Any, reason: str
) -> None:
    model, x = nn.Sequential(linear(device), linear(device, 8, N)), normal(device, 3, K)
    change(model[0])
    before = model(x)
    with pytest.warns(UserWarning, match=f"left 0: {reason}"):
        report = replace_linears(model, inference)
    assert (report.replaced, report.left) == (["1"], {"0": reason})
    assert error(model(x), before) < 0.003
    with pytest.raises(ValueError, match=f"(?s)cannot convert linear, .*: {reason}"):
        Linear.from_linear(inference, model[0])
    with pytest.raises(ValueError, match=f"(?s)cannot convert up, .*: {reason}"):
        Linear.from_gate_and_up(inference, linear(device), model[0])


def test_codes_in_an_ordinary_layer_are_not_quantized_again(inference: Library, device: str) -> None:
    model = nn.Sequential(linear(device).to(torch.float8_e4m3fn))
    with pytest.warns(UserWarning, match="left 0: its weight is float8_e4m3fn"):
        replace_linears(model, inference, quantize="int8")


def test_weights_outside_linear_layers_are_named(inference: Library, device: str) -> None:
    model = nn.ModuleDict({"router": linear(device), "experts": Experts()})
    with pytest.warns(UserWarning, match=r"3\.1% of the weights\nleft experts\.gate_up: .* Experts"):
        report = replace_linears(model, inference, quantize="fp8")
    assert (list(report.left), report.replaced_weights, report.left_weights) == (
        ["experts.gate_up"],
        N * K,
        31 * N * K,
    )

    model = nn.ModuleDict({"tokens": nn.Embedding(9, K), "router": linear(device), "experts": Experts()})
    left = replace_linears(model, inference, skip=["experts"]).left
    assert left == {"tokens.weight": "it is an embedding", "experts.gate_up": "it is in skip"}


def test_pytorchs_encoder_layer_runs_its_quantized_layers(inference: Library, device: str) -> None:
    model = nn.TransformerEncoderLayer(
        64, 2, 128, batch_first=True, device=device, dtype=torch.bfloat16
    ).eval()
    x = normal(device, 1, 3, 64)
    before = model(x)
    with pytest.warns(UserWarning, match="left self_attn.in_proj_weight"):
        assert replace_linears(model, inference, quantize="int8").replaced == ["linear1", "linear2"]
    assert 0 < error(model(x), before) < 0.01


@pytest.mark.parametrize(
    ("dtype", "options", "refusal", "message"),
    [
        (torch.float32, {"quantize": "fp8"}, tilecast.Error, "into fp32"),
        (torch.float64, {}, TypeError, "float64"),
        (torch.float32, {"quantize": "int4"}, TypeError, "the layer's dtype is float32"),
        (torch.float32, {"preshuffle": True}, TypeError, "the layer's dtype is float32"),
    ],
)
def test_after_an_error_no_layer_is_replaced(
    inference: Library, device: str, dtype: Any, options: Any, refusal: Any, message: str
) -> None:
    model = nn.Sequential(linear(device), linear(device).to(dtype), linear(device))
    before = list(model)
    with pytest.raises(refusal, match=f"cannot replace 1, .*{message}"):
        replace_linears(model, inference, **options)
    assert list(model) == before


def test_a_warning_that_raises_replaces_no_layer(inference: Library, device: str) -> None:
    model = nn.Sequential(linear(device), Experts())
    with pytest.raises(UserWarning, match=r"left 1\.gate_up"):
        replace_linears(model, inference)
    assert ours(model) == []


def test_a_format_without_an_instance_is_refused_on_the_meta_device_too(library: Library) -> None:
    model = nn.Sequential(nn.Linear(K, N, device="meta", dtype=torch.float16))
    with pytest.raises(tilecast.Error, match=r"cannot replace 0, .*scales: group"):
        replace_linears(model, library, quantize="int4")
    assert replace_linears(model, library).replaced == ["0"]
