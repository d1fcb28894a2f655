"""What other code gets when it reads, writes or ties a Linear's `weight`."""

from __future__ import annotations

import copy
import pickle
import weakref
from typing import Any

import numpy as np
import pytest
from linears import MODES, K, N, each_mode, error, exactly, linear, normal, simulated_weight, torch
from test_load import ROOT
from test_operators import compiled
from torch.nn.utils import parametrizations, prune

from tilecast.binding.library import Library
from tilecast.nn import Linear, formats, replace_linears

pytestmark = pytest.mark.usefixtures("seeded_inference")


class Owner(torch.nn.Module):
    """It uses its layer's weight as T5 and DeepSeek's attention do."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.up = linear(device)

    def forward(self, x: Any) -> Any:
        x = x.to(self.up.weight.dtype)
        return self.up(x), x @ self.up.weight.view(2, -1, K)[1].T


class Tied(torch.nn.Module):
    def __init__(self, device: str) -> None:
        super().__init__()
        self.embedding = torch.nn.Embedding(N, K, device=device, dtype=torch.bfloat16)
        self.head = linear(device)
        self.head.weight = self.embedding.weight


@each_mode
@pytest.mark.parametrize("shape", [(N, K), (131, 137)])
def test_weight_has_the_true_values_and_dtype(
    inference: Library, device: str, options: Any, shape: Any
) -> None:
    theirs = linear(device, *shape)
    weight = Linear.from_linear(inference, theirs, **options).weight
    assert (weight.shape, weight.dtype, weight.device) == (shape, torch.bfloat16, theirs.weight.device)
    assert torch.equal(weight, simulated_weight(inference, theirs.weight, **options).bfloat16())


@pytest.mark.parametrize(("dtype", "row_bytes"), [("bfloat16", 272), ("int8", 136), ("int4", 68)])
def test_both_vendors_preshuffled_weights_are_decoded(dtype: str, row_bytes: int) -> None:
    stored = ROOT / "tests/compatibility/fixtures/0.1"
    amd, nvidia = (
        formats.unshuffle(
            torch.tensor(np.fromfile(stored / f"{vendor}_{dtype}.bin", np.uint8)), target, 19, row_bytes
        )
        for vendor, target in (("amd", "gfx942"), ("nvidia", "sm_90a"))
    )
    assert amd.count_nonzero() > amd.numel() // 2
    assert torch.equal(amd, nvidia)


@pytest.mark.parametrize("mode", ["preshuffled", "fp8", "int4"])
def test_an_owner_may_multiply_by_the_weight_itself(inference: Library, device: str, mode: str) -> None:
    (options, limit), model, x = MODES[mode], Owner(device), normal(device, 3, K).float()
    before = model(x)
    replace_linears(model, inference, **options)
    eager = model(x)
    assert all(error(ours, theirs) < 1.5 * limit for ours, theirs in zip(eager, before))
    assert all(map(torch.equal, eager, compiled(model, device)(x)))
    with torch.inference_mode():
        assert all(map(torch.equal, eager, model(x)))


def test_a_weight_leaves_the_layer_as_plain_values(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="int8").float().cpu()
    weight, values = layer.weight, layer.codes * layer.weight_scale
    assert weight.dtype == torch.float32
    for other in (copy.deepcopy(weight), pickle.loads(pickle.dumps(weight)), torch.tensor(weight.tolist())):
        assert type(other) is torch.Tensor
        assert torch.equal(other, values)
    np.testing.assert_array_equal(weight.numpy(), values.numpy())
    assert f"{weight[0, 0]:.4f}" == f"{values[0, 0]:.4f}"
    assert not weight.detach().numpy().flags.writeable
    assert torch.equal(weight.double().mul_(2), 2 * values.double())


@pytest.mark.parametrize(
    "write",
    [
        lambda w, new: w.copy_(new),
        lambda w, new: w.data.copy_(new),
        lambda w, new: w.detach().T[3].zero_(),
        lambda w, new: w.flatten().chunk(2)[1].add_(1),
        lambda w, new: w.__setitem__(0, new[0]),
        lambda w, new: w.__imul__(2),
        lambda w, new: setattr(w, "data", new),
        lambda w, new: torch.add(new, new, out=w),
        lambda w, new: torch._foreach_add_([w], [new]),
        lambda w, new: torch.nn.init.normal_(w),
        lambda w, new: w.data_ptr(),
        lambda w, new: torch.from_dlpack(w),
    ],
)
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_writing_in_place_is_refused_by_name(inference: Library, device: str, write: Any, mode: Any) -> None:
    model = Owner(device)
    replace_linears(model, inference, quantize="fp8")
    before = model.up.weight.clone()
    with mode(), pytest.raises(RuntimeError, match="the weight of up is encoded"):
        write(model.up.weight, normal(device, N, K))
    assert torch.equal(model.up.weight, before)


@pytest.mark.parametrize("write", [lambda w: w.zero_(), lambda w: w.data.T[1].mul_(2)])
def test_writing_in_compiled_code_is_refused_by_name(inference: Library, device: str, write: Any) -> None:
    model = Owner(device)
    replace_linears(model, inference, quantize="fp8")
    with pytest.raises(RuntimeError, match="the weight of up is encoded"):
        compiled(lambda x: x + write(model.up.weight).sum(), device)(normal(device, 3))


@each_mode
def test_an_assigned_weight_is_encoded(inference: Library, device: str, options: Any) -> None:
    other, x = linear(device), normal(device, 3, K)
    layer = Linear.from_linear(inference, linear(device), **options)
    layer.weight, layer.bias = other.weight.detach() if options else other.weight, other.bias
    assert torch.equal(layer(x), Linear.from_linear(inference, other, **options)(x))


@each_mode
def test_a_weight_that_is_put_back_is_as_it_was(inference: Library, device: str, options: Any) -> None:
    layer, x = Linear.from_linear(inference, linear(device), **options), normal(device, 3, K)
    before, zeros = layer(x), torch.zeros_like(layer.weight)
    assert torch.equal(torch.func.functional_call(layer, {"weight": zeros}, x), layer.bias.expand(3, N))
    assert torch.equal(layer(x), before)


def test_two_quantized_layers_may_be_tied(inference: Library, device: str) -> None:
    first, second = (Linear.from_linear(inference, linear(device), quantize="int4") for _ in range(2))
    second.weight = first.weight
    first.load_state_dict(linear(device).state_dict())
    assert torch.equal(first.weight, second.weight)


def test_a_bad_assignment_is_refused_by_name(inference: Library, device: str) -> None:
    model = Owner(device)
    replace_linears(model, inference, quantize="int8")
    with pytest.raises(ValueError, match=r"weight of up: it is \(320, 128\)"):
        model.up.weight = normal(device, K, N)
    with pytest.raises(TypeError, match="weight of up: it takes a tensor of floating-point values"):
        model.up.weight = model.up.codes


@pytest.mark.parametrize("mode", ["preshuffled", "int8", "int4"])
@pytest.mark.parametrize("by_data", [False, True])
def test_a_tied_layer_is_left_and_named(inference: Library, device: str, mode: str, by_data: bool) -> None:
    model, x = Tied(device), normal(device, 3, K)
    if by_data:
        model.head.weight = torch.nn.Parameter(model.embedding.weight.data)
    with pytest.warns(UserWarning, match="left head: its weight is tied"):
        assert not replace_linears(model, inference, **MODES[mode][0]).replaced
    model.embedding.weight.data.zero_()
    assert torch.equal(model.head(x), model.head.bias.expand(3, N))


def test_a_plain_layer_stays_tied(inference: Library, device: str) -> None:
    model = Tied(device)
    assert replace_linears(model, inference).replaced == ["head"]
    assert model.head.weight is model.embedding.weight


def test_weights_side_by_side_in_one_storage_are_not_tied(inference: Library, device: str) -> None:
    model = torch.nn.Sequential(linear(device), linear(device))
    model[0].weight.data, model[1].weight.data = normal(device, 2, N, K)
    assert replace_linears(model, inference, quantize="int8").replaced == ["0", "1"]


def test_tying_an_encoded_layer_is_refused_by_name(inference: Library, device: str) -> None:
    model = Tied(device)
    model.head = linear(device)
    replace_linears(model, inference, quantize="int8")
    with pytest.raises(TypeError, match="weight of head: it is encoded, and so cannot be tied"):
        model.head.weight = model.embedding.weight


@pytest.mark.filterwarnings("ignore:replace_linears")
def test_codes_for_a_tied_layer_load_and_spare_the_embedding(inference: Library, device: str) -> None:
    saved, model, x = Tied(device), Tied(device), normal(device, 3, K)
    saved.head = Linear.from_linear(inference, saved.head, quantize="int8")
    other = copy.deepcopy(model)
    replace_linears(model, inference, quantize="int8")
    model = pickle.loads(pickle.dumps(model))
    model.load_state_dict(saved.state_dict())
    assert torch.equal(model.head(x), saved.head(x))
    assert torch.equal(model.embedding.weight, saved.embedding.weight)

    replace_linears(other, inference, quantize="fp8")
    with pytest.raises(RuntimeError, match=r"cannot load head\.weight: it is int8"):
        other.load_state_dict(saved.state_dict(), strict=False)
    assert other.head.weight is other.embedding.weight


def test_codes_for_a_skipped_layer_are_refused(inference: Library, device: str) -> None:
    model = Owner(device)
    replace_linears(model, inference, quantize="int8", skip="up")
    encoded = Linear.from_linear(inference, model.up, quantize="int8")
    checkpoint = {"up.weight": encoded.codes, "up.weight_scale": encoded.weight_scale}
    with pytest.raises(RuntimeError, match=r"cannot load up\.weight: .* it is in skip"):
        model.load_state_dict(checkpoint, strict=False)


def test_the_old_weights_are_freed(inference: Library, device: str) -> None:
    model = Owner(device)
    old = weakref.ref(model.up.weight)
    replace_linears(model, inference, quantize="int4")
    assert old() is None


@pytest.mark.parametrize(
    "change", [parametrizations.weight_norm, lambda x: prune.l1_unstructured(x, "weight", 0.5)]
)
def test_a_plain_layer_may_be_parametrized_or_pruned(inference: Library, device: str, change: Any) -> None:
    layer, x = Linear.from_linear(inference, linear(device)), normal(device, 3, K)
    change(layer)
    assert error(layer(x), exactly(layer, x)) < 0.003


def test_a_quantized_model_can_be_exported(inference: Library, device: str) -> None:
    model, x = Owner(device), normal(device, 3, K)
    replace_linears(model, inference, quantize="int8")
    assert all(map(torch.equal, torch.export.export(model, (x,)).module()(x), model(x)))
