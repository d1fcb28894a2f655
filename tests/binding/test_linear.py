"""The stand-in for nn.Linear."""

from __future__ import annotations

from typing import Any

import packers
import pytest
from kinds import Kind, TorchKind, assert_rounded, import_torch, integers, product, wide
from linears import MODES, K, N, error, exactly, linear, normal

from tilecast.binding.library import Library
from tilecast.checkpoints import from_gptq

torch = import_torch()

from test_operators import compiled  # noqa: E402

from tilecast.nn import Linear  # noqa: E402

pytestmark = pytest.mark.usefixtures("seeded_inference")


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


def test_gate_and_up_take_another_gate(inference: Library, device: str) -> None:
    gate, up, x = linear(device), linear(device), normal(device, 3, K)
    fused = Linear.from_gate_and_up(inference, gate, up, activation="geglu")
    assert error(fused(x), torch.nn.functional.gelu(exactly(gate, x)) * exactly(up, x)) < 0.005
    for activation in ("swiglu_oai", "relu"):
        with pytest.raises(ValueError, match=f"activation is '{activation}'"):
            Linear.from_gate_and_up(inference, gate, up, activation=activation)


@pytest.mark.parametrize("shape", [(K,), (0, K), (2, 0, K), (3, K)])
def test_any_leading_dimensions(inference: Library, device: str, shape: tuple[int, ...]) -> None:
    theirs, x = linear(device), normal(device, *shape)
    ours = Linear.from_linear(inference, theirs, activation="relu")
    assert ours.weight is theirs.weight
    torch.testing.assert_close(ours(x), exactly(theirs, x).relu().bfloat16())


@pytest.mark.parametrize("special", [float("inf"), float("nan")])
@pytest.mark.parametrize("mode", ["plain", "fp8", "fp8_block", "int8", "int4"])
def test_what_is_not_finite_stays_so_in_its_row_or_column(
    inference: Library, device: str, mode: str, special: float
) -> None:
    theirs, x = linear(device), normal(device, 3, K)
    x[1, 200] = special
    y = Linear.from_linear(inference, theirs, **MODES[mode][0])(x)
    assert y.isfinite().sum(1).tolist() == [N, 0, N]
    theirs.weight[5, 200] = special
    assert not Linear.from_linear(inference, theirs, **MODES[mode][0])(x)[:, 5].isfinite().any()


def test_a_transposed_input_is_batch_invariant(inference: Library, device: str) -> None:
    layer = Linear.from_linear(inference, linear(device, 16).float(), batch_invariant=True)
    x = torch.randn(K, 4).to(device).T
    assert torch.equal(layer(x), torch.stack([layer(row) for row in x]))


def test_a_lazy_negation_is_refused(inference: Library, device: str) -> None:
    with pytest.raises(ValueError, match="a is negated lazily"):
        inference.gemm(torch._neg_view(normal(device, 3, K)), normal(device, N, K))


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
        assert (wide(kind.get(module.weight.clone())) == layer.weights()).all()
        assert_rounded(kind.get(module(kind.put(x))), product(x, layer.weights()) + wide(bias))


@pytest.mark.parametrize("mode", ["plain", "preshuffled", "fp8_block", "int4"])
def test_a_layer_compiles_to_one_graph(inference: Library, device: str, mode: str) -> None:
    layer = Linear.from_linear(inference, linear(device), activation="gelu", **MODES[mode][0])
    function = compiled(layer, device, dynamic=True)
    for tokens, stance in ((3, "default"), (7, "fail_on_recompile")):
        x, residual = normal(device, 2, tokens, K), normal(device, 2, tokens, N)
        with torch.compiler.set_stance(stance):
            assert torch.equal(function(x, residual), layer(x, residual))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"quantize": "int3"}, ValueError, "quantize is 'int3'"),
        ({"quantize": "int4", "group_size": 48}, ValueError, "group_size is 48"),
        ({"quantize": "fp8", "group_size": 64}, ValueError, "group_size is for quantize='int4'"),
        ({"quantize": "fp8_block", "activation": "swiglu"}, ValueError, "out_features is 24"),
        ({"quantize": "int4", "weight_only": True}, ValueError, "weight_only is for the 8-bit formats"),
        ({"quantize": "nvfp4", "preshuffle": True}, ValueError, "which a layer cannot preshuffle"),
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


@pytest.mark.parametrize("mode", ["plain", "fp8", "fp8_block", "int4"])
def test_a_repeated_call_follows_its_tensors(inference: Library, device: str, mode: str) -> None:
    """A call is remembered by its forms. A tensor subclass takes the operators, which remember their own."""

    class Watched(torch.Tensor):
        pass

    layer = Linear.from_linear(inference, linear(device, 32, 2048), **MODES[mode][0])  # K is split
    rows = normal(device, 4, 3, 2049)
    inputs = rows[0, :, :-1], rows[1, :, 1:], rows[:, 1:2, :-1], rows[:2, :, :-1], rows[..., 1:].contiguous()
    for x in (*inputs, *(-x for x in inputs)):
        residual = normal(device, *x.shape[:-1], 32)
        assert torch.equal(layer(x, residual), layer(x.as_subclass(Watched), residual))
        layer.bias.data = -layer.bias


def test_a_weight_that_is_rearranged_in_place_is_read_anew(inference: Library, device: str) -> None:
    theirs, x = linear(device, 64, 64), normal(device, 3, 64)
    ours = Linear.from_linear(inference, theirs)
    for _ in range(2):
        assert error(ours(x), exactly(theirs, x)) < 0.003
        theirs.weight.data = theirs.weight.T
    with pytest.raises(ValueError, match="a is negated lazily"):
        ours(torch._neg_view(x))


@pytest.mark.parametrize(
    ("options", "limit"),
    [
        ({"quantize": "mxfp4"}, 0.13),
        ({"quantize": "nvfp4"}, 0.1),
        ({"quantize": "int8", "weight_only": True}, 0.008),
    ],
)
def test_a_format_with_16_bit_activations(
    inference: Library, device: str, options: Any, limit: float
) -> None:
    theirs, x = linear(device), normal(device, 3, K)
    ours = Linear.from_linear(inference, theirs, **options)
    assert error(ours.weight.clone(), theirs.weight.double()) < limit
    assert error(ours(x), exactly(ours, x)) < 0.003  # so the kernel and `weight` decode alike
    fresh = Linear(inference, K, N, device=device, dtype=torch.bfloat16, **options)
    fresh.load_state_dict(ours.state_dict())
    assert torch.equal(fresh.float().bfloat16()(x), ours(x))
    for other in {"mxfp4", "nvfp4", "int4"} - {options["quantize"]}:
        with pytest.raises(RuntimeError, match="weight: "):
            Linear(inference, K, N, device=device, dtype=torch.bfloat16, quantize=other).load_state_dict(
                ours.state_dict()
            )
    for special in (float("inf"), float("nan")):
        theirs.weight[5, 200] = special
        assert not Linear.from_linear(inference, theirs, **options)(x)[:, 5].isfinite().any()
