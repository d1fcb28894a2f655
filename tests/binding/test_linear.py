"""The stand-in for nn.Linear, and the example that uses it."""

from __future__ import annotations

import copy
import io
import re
import runpy
from typing import Any

import packers
import pytest
from kinds import Kind, TorchKind, assert_rounded, import_torch, integers, product, wide
from test_load import ROOT

from tilecast.binding.library import Library
from tilecast.checkpoints import from_gptq

torch = import_torch()

from test_operators import compiled  # noqa: E402

from tilecast.nn import Linear, replace_linears  # noqa: E402

N, K = 128, 320

# The relative error of rounding normal values: about 0.2% for bf16, 2.7% for each side in e4m3, 0.7% for each
# side in int8, and 8 to 11% for int4, with the size of the group.
MODES = {
    "plain": ({}, 0.003),
    "preshuffled": ({"preshuffle": True}, 0.003),
    "fp8": ({"quantize": "fp8"}, 0.045),
    "fp8_block": ({"quantize": "fp8_block"}, 0.045),
    "int8": ({"quantize": "int8"}, 0.012),
    "int4": ({"quantize": "int4"}, 0.11),
    "int4_32": ({"quantize": "int4", "group_size": 32}, 0.09),
    "int4_channel": ({"quantize": "int4", "group_size": -1}, 0.125),
}
each_mode = pytest.mark.parametrize("options", [options for options, _ in MODES.values()], ids=list(MODES))


@pytest.fixture(autouse=True)
def _seeded_inference() -> Any:
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def normal(device: str, *shape: int) -> Any:
    return torch.randn(shape).bfloat16().to(device)


def linear(device: str, n: int = N, k: int = K) -> Any:
    layer = torch.nn.Linear(k, n, dtype=torch.bfloat16)
    layer.weight.normal_(0, k**-0.5)
    return layer.to(device)


def exactly(layer: Any, x: Any) -> Any:
    return x.double() @ layer.weight.double().T + layer.bias.double()


def error(ours: Any, exact: Any) -> float:
    assert (ours.shape, ours.dtype) == (exact.shape, torch.bfloat16)
    return float((ours - exact).norm() / exact.norm())


@pytest.mark.parametrize(("options", "limit"), MODES.values(), ids=list(MODES))
def test_each_mode_is_as_close_as_its_format(
    inference: Library, device: str, options: Any, limit: float
) -> None:
    gate, up, x, residual = (
        linear(device),
        linear(device),
        normal(device, 2, 3, 4, K),
        normal(device, 2, 3, 4, N),
    )
    assert error(Linear.from_linear(inference, gate, **options)(x), exactly(gate, x)) < limit
    fused = Linear.from_gate_and_up(inference, gate, up, **options)
    gated = torch.nn.functional.silu(exactly(gate, x)) * exactly(up, x)
    assert error(fused(x), gated) < 1.7 * limit
    assert error(fused(x, residual), gated + residual) < limit


@pytest.mark.parametrize("shape", [(K,), (0, K), (2, 0, K), (3, K)])
def test_any_leading_dimensions(inference: Library, device: str, shape: tuple[int, ...]) -> None:
    theirs, x = linear(device), normal(device, *shape)
    ours = Linear.from_linear(inference, theirs, activation="relu")
    assert ours.weight is theirs.weight
    torch.testing.assert_close(ours(x), exactly(theirs, x).relu().bfloat16())


@pytest.mark.parametrize(
    ("mode", "keys"),
    [
        ("plain", ""),
        ("preshuffled", "descriptor"),
        ("fp8_block", "weight_scale"),
        ("int4", "weight_scale weight_zero_point group_size has_optional"),
    ],
)
def test_stored_keys_stay(inference: Library, device: str, mode: str, keys: str) -> None:
    layer = Linear.from_linear(inference, linear(device), **MODES[mode][0])
    assert set(layer.state_dict()) == {"weight", "bias", *keys.split()}


@each_mode
def test_state_survives_saving_copying_and_moving(inference: Library, device: str, options: Any) -> None:
    theirs, x = linear("cpu"), normal(device, 3, K)
    ours = Linear.from_linear(inference, copy.deepcopy(theirs), **options).to(device)
    y = ours(x)
    assert all(isinstance(value, torch.Tensor) for value in ours.state_dict().values())

    for state in (ours.state_dict(), theirs.state_dict()):
        file = io.BytesIO()
        torch.save(state, file)
        file.seek(0)
        fresh = Linear(inference, K, N, device="meta", dtype=torch.bfloat16, **options).to_empty(
            device=device
        )
        fresh.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
        assert torch.equal(fresh(x), y)

    file = io.BytesIO()
    torch.save(ours, file)
    file.seek(0)
    for other in (
        torch.load(file, weights_only=False),
        copy.deepcopy(ours).float().to(device, torch.bfloat16),
    ):
        assert torch.equal(other(x), y)


@pytest.mark.parametrize(
    ("saved", "loading", "message"),
    [
        ({"preshuffle": True}, {"quantize": "int8"}, r"it is preshuffled \(v1 .* 128x320\)"),
        ({"preshuffle": True}, {}, "descriptor"),
        ({"quantize": "int8"}, {"quantize": "fp8"}, "it is int8, and the layer was made with quantize='fp8'"),
        ({"quantize": "fp8"}, {"quantize": "fp8_block"}, "size mismatch for weight_scale"),
        ({"quantize": "fp8"}, {}, "weight_scale"),
        (
            {"quantize": "int4", "group_size": 160},
            {"quantize": "int4", "group_size": 256},
            "group_size is 160",
        ),
    ],
)
def test_another_forms_state_is_refused(
    inference: Library, device: str, saved: Any, loading: Any, message: str
) -> None:
    source, target = (
        Linear.from_linear(inference, linear(device), **options) for options in (saved, loading)
    )
    with pytest.raises(RuntimeError, match=message):
        target.load_state_dict(source.state_dict())


def test_a_descriptor_for_another_target_is_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), preshuffle=True)
    state = layer.state_dict()
    assert bytes(state["descriptor"].tolist()).decode() == layer.descriptor
    state["descriptor"] = torch.tensor(list(b"v1 gfx0 bfloat16 128x320"), dtype=torch.uint8)
    with pytest.raises(RuntimeError, match="preshuffled as 'v1 gfx0 "):
        layer.load_state_dict(state)


def test_codes_that_were_cast_are_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="fp8")
    with pytest.raises(RuntimeError, match="yet has a weight_scale"):
        layer.load_state_dict({key: value.bfloat16() for key, value in layer.state_dict().items()})


def test_lost_zero_points_are_refused(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device), quantize="int4")
    state = layer.state_dict()
    del state["weight_zero_point"]
    with pytest.raises(RuntimeError, match="saved with a weight_zero_point"):
        layer.load_state_dict(state)


def test_a_lazy_negation_is_refused(inference: Library, device: str) -> None:
    with pytest.raises(ValueError, match="a is negated lazily"):
        inference.gemm(torch._neg_view(normal(device, 3, K)), normal(device, N, K))


@pytest.mark.parametrize("shape", [(N, 1), ()])
def test_an_ocp_checkpoint_loads_on_any_target(inference: Library, device: str, shape: Any) -> None:
    codes, scales = torch.randint(-3, 4, (N, K)).to(torch.float8_e4m3fn), torch.rand(shape).bfloat16()
    layer = Linear(inference, K, N, False, device, torch.bfloat16, quantize="fp8")
    layer.load_state_dict({"weight": codes, "weight_scale": scales})
    assert torch.equal(layer.weight.cpu().double() * layer.weight_scale.cpu(), codes.double() * scales)


@pytest.mark.parametrize("from_tensors", [False, True])
def test_a_converted_layer_keeps_its_permutation(inference: Library, device: str, from_tensors: bool) -> None:
    kind: Kind = TorchKind(inference, device)
    layer, x, bias = packers.Layer.random(16, K, 128, shuffled=True), integers((3, K)), integers((16,))
    tensors, config = packers.gptq(layer, "v2")
    tensors = {name: kind.put(x) if from_tensors else x for name, x in {**tensors, "bias": bias}.items()}
    ours = Linear.from_int4(inference, from_gptq(tensors, config)).to(device)
    fresh = Linear(inference, K, 16, device=device, dtype=torch.bfloat16, quantize="int4")
    fresh.load_state_dict(ours.state_dict())
    for module in (ours, fresh):
        assert_rounded(kind.get(module(kind.put(x))), product(x, layer.weights()) + wide(bias))


@pytest.mark.parametrize("mode", ["plain", "preshuffled", "fp8_block", "int4"])
def test_a_layer_compiles_to_one_graph(inference: Library, device: str, mode: str) -> None:
    layer = Linear.from_linear(inference, linear(device), activation="gelu", **MODES[mode][0])
    function = compiled(layer, device, dynamic=True)
    for tokens, stance in ((3, "default"), (7, "fail_on_recompile")):
        x, residual = normal(device, 2, tokens, K), normal(device, 2, tokens, N)
        with torch.compiler.set_stance(stance):
            assert torch.equal(function(x, residual), layer(x, residual))


@pytest.mark.parametrize("quantize", [None, "fp8", "int8", "int4"])
def test_backward_is_refused(inference: Library, device: str, quantize: str | None) -> None:
    layer = Linear.from_linear(inference, linear(device).requires_grad_(False), quantize=quantize)
    with torch.enable_grad():
        total = layer(normal(device, 3, K).requires_grad_()).sum()
    with pytest.raises(RuntimeError, match="tilecast is for inference"):
        total.backward()


def test_replace_linears_keeps_sharing_and_skips(inference: Library, device: str) -> None:
    shared, x = linear(device, N, N), normal(device, 3, K)
    model = torch.nn.Sequential(linear(device), torch.nn.Sequential(shared, shared), linear(device, 8, N))
    before = model(x)
    with pytest.raises(ValueError, match=r"skip has \['head'\]"):
        replace_linears(model, inference, skip=["head"])
    replace_linears(model, inference, skip=["2"], preshuffle=True)
    assert [type(layer) for layer in (model[0], model[1][0], model[2])] == [Linear, Linear, torch.nn.Linear]
    assert model[1][0] is model[1][1]
    assert error(model(x), before) < 0.01


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"quantize": "int3"}, ValueError, "quantize is 'int3'"),
        ({"quantize": "int4", "group_size": 48}, ValueError, "group_size is 48"),
        ({"quantize": "fp8", "group_size": 64}, ValueError, "group_size is for quantize='int4'"),
        ({"quantize": "fp8_block", "activation": "swiglu"}, ValueError, "out_features is 24"),
        ({"activation": "tanh"}, ValueError, "activation is 'tanh'"),
        ({"quantize": "int4", "dtype": torch.float32}, TypeError, "the layer's dtype is float32"),
    ],
)
def test_a_bad_option_is_named(inference: Library, options: Any, error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        Linear(inference, K, 24, **options)


def test_a_bad_input_is_named(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device))
    with pytest.raises(ValueError, match=r"x is \(2, 640\); it must be \(\.\.\., 320\)"):
        layer(normal(device, 2, 2 * K))
    with pytest.raises(ValueError, match=r"residual is \(3, 2, 128\)"):
        layer(normal(device, 2, 3, K), normal(device, 3, 2, N))


@pytest.mark.parametrize("flags", ["", "--preshuffle", "--quantize fp8_block", "--quantize int4"])
def test_the_llama_block_matches(inference: Library, device: str, flags: str, capsys: Any) -> None:
    main = runpy.run_path(str(ROOT / "examples/llama_block.py"))["main"]
    sizes = "--hidden 128 --intermediate 256 --heads 4 --kv-heads 2 --tokens 1 16 --rounds 1"
    assert main([str(inference.path), *sizes.split(), *flags.split()]) == 0
    assert re.findall(r"^ *(\d+) .* yes ", capsys.readouterr().out, re.MULTILINE) == ["1", "16"]
