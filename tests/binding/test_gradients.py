"""The backward pass of `gemm` and of Linear, against PyTorch's in float64."""

from __future__ import annotations

from typing import Any

import packers
import pytest
from kinds import TorchKind
from linears import MODES, K, N, error, linear, normal, torch
from test_operators import compiled, values

from tilecast.binding.activations import ACTIVATIONS, recognise
from tilecast.binding.c_api import ACTIVATIONS as NUMBERS
from tilecast.binding.library import Library
from tilecast.checkpoints import from_gptq
from tilecast.nn import Linear

# Each rounding to bfloat16 is 0.2%. An activation's input, its gradient and the result are rounded.
LIMIT = 0.006


@pytest.fixture(autouse=True)
def seeded() -> None:
    torch.manual_seed(0)


def gradients(function: Any, inputs: list[Any], upstream: Any) -> Any:
    leaves = [x.detach().requires_grad_() for x in inputs]
    y = function(*leaves)
    return torch.autograd.grad(y, leaves, upstream.to(y.dtype))


def assert_gradients(ours: Any, theirs: Any, inputs: list[Any], limit: float = LIMIT) -> None:
    wide = [x.detach().double().requires_grad_() for x in inputs]
    upstream = normal(inputs[0].device, *theirs(*wide).shape)
    for found, exact in zip(gradients(ours, inputs, upstream), gradients(theirs, wide, upstream)):
        assert error(found, exact) < limit


@pytest.mark.parametrize("is_compiled", [False, True])
def test_both_operands_of_integers_are_exact(inference: Library, device: str, is_compiled: bool) -> None:
    a, b, upstream = values(device, 5, 24), values(device, 40, 24), values(device, 5, 40)
    of_a, of_b = gradients(
        compiled(inference.gemm, device) if is_compiled else inference.gemm, [a, b], upstream
    )
    assert torch.equal(of_a, (upstream.double() @ b.double()).bfloat16())
    assert torch.equal(of_b, (upstream.double().T @ a.double()).bfloat16())


@pytest.mark.parametrize("activation", NUMBERS)
def test_the_whole_epilogue(inference: Library, device: str, activation: str | None) -> None:
    function = ACTIVATIONS[activation] if activation else lambda z: z
    assert activation is None or recognise(function, 48) == activation
    width = function(torch.ones(48)).numel()
    inputs = [normal(device, 9, 64), normal(device, 48, 64), normal(device, 48), normal(device, 9, width)]

    def ours(a: Any, b: Any, bias: Any, residual: Any) -> Any:
        return inference.gemm(a, b, bias=bias, residual=residual, activation=activation, alpha=0.125)

    def theirs(a: Any, b: Any, bias: Any, residual: Any) -> Any:
        return function(0.125 * a @ b.T + bias) + residual

    assert error(ours(*inputs), theirs(*(x.double() for x in inputs))) < 0.003
    assert_gradients(ours, theirs, inputs)


@pytest.mark.parametrize(
    ("a", "b", "bias", "residual"),
    [
        ((3,), (3,), (3,), (3,)),
        ((3,), (), (), ()),
        ((), (3,), (3, 1), (1,)),
        ((1,), (3,), (1,), ()),
        ((3,), (1,), (), (3,)),
    ],
)
def test_a_broadcast_operand_gets_the_batchs_sum(
    inference: Library, device: str, a: Any, b: Any, bias: Any, residual: Any
) -> None:
    shapes = (*a, 5, 32), (*b, 16, 32), (*bias, 16), (*residual, 5, 16)
    assert_gradients(
        lambda a, b, bias, residual: inference.gemm(a, b, bias=bias, residual=residual),
        lambda a, b, bias, residual: a @ b.mT + bias.reshape(-1, 1, 16) + residual,
        [normal(device, *shape) for shape in shapes],
    )


def test_no_rows_give_a_gradient_of_zeros(inference: Library, device: str) -> None:
    of_a, of_b = gradients(
        inference.gemm, [normal(device, 0, 32), normal(device, 16, 32)], normal(device, 0, 16)
    )
    assert of_a.shape == (0, 32)
    assert torch.equal(of_b, torch.zeros(16, 32, dtype=torch.bfloat16, device=device))


def test_a_second_derivative(inference: Library, device: str) -> None:
    def penalty(product: Any) -> Any:
        return lambda a, b: torch.autograd.grad(product(a, b).square().sum(), a, create_graph=True)[0]

    inputs = [normal(device, 5, 32), normal(device, 16, 32)]
    assert_gradients(penalty(inference.gemm), penalty(lambda a, b: a @ b.T), inputs)


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("kind", ["scales", "groups"])
def test_another_product_refuses_only_in_its_backward_pass(
    inference: Library, device: str, kind: str, is_compiled: bool
) -> None:
    a, b = values(device, 5, 64).requires_grad_(), values(device, 2, 16, 64)
    keywords = {"group_rows": torch.tensor([2, 3], dtype=torch.int32, device=device)}
    if kind == "scales":
        keywords = {"scale_a": torch.ones(5, device=device)}
    c = (compiled(inference.gemm, device) if is_compiled else inference.gemm)(a, b, **keywords)
    with pytest.raises(RuntimeError, match="has no backward pass"):
        c.sum().backward()


def test_a_plain_layer_trains_as_pytorchs(inference: Library, device: str) -> None:
    with torch.no_grad():
        theirs, x = linear(device), normal(device, 2, 3, K)
    ours = Linear.from_linear(inference, theirs)

    def calling(layer: Any) -> Any:
        return lambda x, w, b: torch.func.functional_call(layer, {"weight": w, "bias": b}, x)

    assert_gradients(calling(ours), calling(theirs), [x, theirs.weight, theirs.bias])


@pytest.mark.parametrize(
    ("options", "is_compiled"),
    [*((options, False) for options, _ in MODES.values()), ({"quantize": "fp8"}, True), ({}, True)],
    ids=[*MODES, "compiled fp8", "compiled plain"],
)
def test_the_input_of_each_format(inference: Library, device: str, options: Any, is_compiled: bool) -> None:
    with torch.no_grad():
        layer = Linear.from_gate_and_up(inference, linear(device), linear(device), **options)
    weight = layer.weight.detach().double()

    def ours(x: Any, bias: Any, residual: Any) -> Any:
        return torch.func.functional_call(layer, {"bias": bias}, (x, residual))

    assert_gradients(
        compiled(ours, device) if is_compiled else ours,
        lambda x, bias, residual: ACTIVATIONS["swiglu"](x @ weight.T + bias) + residual,
        [normal(device, 2, 3, K), layer.bias, normal(device, 2, 3, N)],
    )


def test_the_input_of_an_act_order_layer(inference: Library, device: str) -> None:
    stored = packers.Layer.random(16, K, 128, shuffled=True)
    tensors, config = packers.gptq(stored, "v2")
    tensors = {name: TorchKind(inference, device).put(x) for name, x in tensors.items()}
    layer, weight = Linear.from_int4(inference, from_gptq(tensors, config)), torch.tensor(stored.weights())
    assert_gradients(layer, lambda x: x @ weight.to(device).T, [normal(device, 3, K)])


@pytest.mark.parametrize("quantize", [None, "int4"])
def test_a_frozen_layer_keeps_neither_its_input_nor_a_wide_weight(
    inference: Library, device: str, quantize: str | None
) -> None:
    with torch.no_grad():
        layer = Linear.from_linear(inference, linear(device).requires_grad_(False), quantize=quantize)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda x: kept.append(x.data_ptr()), lambda _: None):
        layer(normal(device, 3, K).requires_grad_())
    assert kept
    assert set(kept) <= {x.data_ptr() for x in (*layer.parameters(), *layer.buffers())}
