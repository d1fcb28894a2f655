"""Tensors: devices and streams, the compiler, graphs and autograd."""

from __future__ import annotations

import struct
from typing import Any

import pytest
from kinds import import_torch, need_instance
from test_load import python

from tilecast.binding.library import Library

torch = import_torch()
N, K = 48, 256


def values(device: str, *shape: int) -> Any:
    return (
        torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(sum(shape))).bfloat16().to(device)
    )


def exact(a: Any, b: Any) -> Any:
    return (a.double() @ b.double().T).bfloat16()


def compiled(function: Any, device: str, **options: Any) -> Any:
    """On the CPU, Inductor would spend most of a minute in the C++ compiler."""
    torch.compiler.reset()
    return torch.compile(
        function, fullgraph=True, backend="inductor" if device == "cuda" else "aot_eager", **options
    )


@pytest.fixture
def gpu(device: str) -> str:
    if device != "cuda":
        pytest.skip("the library is not for a GPU")
    return device


def test_the_operators_pass_pytorchs_checks(inference: Library, device: str) -> None:
    import tilecast.binding.operators  # noqa: F401

    a, b, bias = values(device, 5, K), values(device, 2, N, K), values(device, N)
    options = (torch.bfloat16, 0, None, "swiglu", None, False, None, None, [], 0.01)
    arguments = (inference.key, a, b, bias, *[None] * 5, *options)
    torch.library.opcheck(torch.ops.tilecast.gemm, arguments)
    torch.library.opcheck(torch.ops.tilecast.gemm_out, (values(device, 2, 5, N // 2), 0.0, *arguments))
    torch.library.opcheck(torch.ops.tilecast.quantize, (inference.key, a, torch.int8, True))
    torch.library.opcheck(torch.ops.tilecast.quantize_mx, (inference.key, a, "mxfp4", False))
    scale = torch.ones((), device=device)
    torch.library.opcheck(torch.ops.tilecast.quantize_static, (inference.key, a, "int8", False, scale))


def test_formats_and_masked_groups_compile(inference: Library, device: str) -> None:
    b, scales = (torch.full((2, N, K // size), 50, dtype=torch.uint8, device=device) for size in (2, 16))
    options = {
        "scale_b": scales,
        "b_format": "nvfp4",
        "global_scale": torch.full((2, 1, 1), 3.0, device=device),
    }
    counts = torch.tensor([1, 3], dtype=torch.int32, device=device)

    def product(a: Any) -> Any:
        return inference.gemm(a, b, group_rows=counts, typical_rows=2, activation="geglu", **options)

    a = values(device, 2, 5, K)
    assert product(a).any()
    assert torch.equal(compiled(product, device)(a), product(a))


def test_a_mixture_of_experts_compiles_with_a_dtype_as_its_format(inference: Library, device: str) -> None:
    w1, w2 = values(device, 2, 16, K).to(torch.int8), values(device, 2, K, 8).to(torch.int8)
    x, ids = values(device, 3, K), torch.tensor([[0], [1], [0]], device=device)
    weights, scale = torch.ones(3, 1, device=device), torch.ones(2, 1, 1, device=device)

    def layer(x: Any) -> Any:
        return inference.moe(x, w1, w2, ids, weights, scale1=scale, scale2=scale, input_format=torch.int8)

    assert torch.equal(compiled(layer, device)(x), layer(x))


def test_a_mixture_of_experts_compiles_for_any_count_of_tokens(inference: Library, device: str) -> None:
    w1, w2 = values(device, 3, 16, K) / 8, values(device, 3, K, 8)

    def layer(x: Any, out: Any = None) -> Any:
        weights, ids = x[:, :3].float().softmax(-1).topk(2)
        return inference.moe(x, w1, w2, ids, weights, out=out)

    function = compiled(layer, device, dynamic=True)
    for tokens in (2, 7):
        x = values(device, tokens, K)
        x[:, :3] = torch.eye(3).repeat(3, 1)[:tokens] * 30 + torch.arange(3) * -200  # weights of 1 and 0
        assert torch.equal(function(x), layer(x))
    out = torch.empty_like(x)
    function(x, out)
    assert torch.equal(out, layer(x))
    with pytest.raises(RuntimeError, match="no backward pass"):
        layer(x.requires_grad_()).sum().backward()


def test_one_graph_serves_every_m(inference: Library, device: str) -> None:
    fp8 = getattr(torch, inference.fp8)
    b, scale_b = inference.quantize(values(device, N, K), fp8)
    shuffled, bias = inference.preshuffle(values(device, 16, N // 2)), values(device, N)

    def step(x: Any) -> Any:
        a, scale_a = inference.quantize(x, fp8)
        y = inference.gemm(a, b, scale_a=scale_a, scale_b=scale_b, alpha=0.01, bias=bias, activation="swiglu")
        return inference.gemm(y, shuffled, scale_a=0.5) * 2

    function, x = compiled(step, device), values(device, 5, K)
    torch._dynamo.mark_dynamic(x, 0)
    assert torch.equal(function(x), step(x))
    with torch.compiler.set_stance("fail_on_recompile"):
        for m in (2, 70):
            assert torch.equal(function(values(device, m, K)), step(values(device, m, K)))


def test_out_groups_and_every_size_may_be_dynamic(inference: Library, device: str) -> None:
    def step(a: Any, b: Any, out: Any, rows: Any) -> Any:
        inference.gemm(a, b, out, 2, beta=2.0, residual=out, group_rows=rows)
        return inference.gemm(a, b)

    a, b, rows = (
        values(device, 7, K),
        values(device, 2, N, K),
        torch.tensor([3, 4], dtype=torch.int32).to(device),
    )
    ours, eager = values(device, 7, N), values(device, 7, N)
    assert torch.equal(compiled(step, device, dynamic=True)(a, b, ours, rows), step(a, b, eager, rows))
    assert torch.equal(ours, eager)
    assert not torch.equal(ours, values(device, 7, N))


def test_both_batch_sizes_may_depend_on_data(inference: Library, device: str) -> None:
    def step(a: Any, b: Any, of_a: Any, of_b: Any) -> Any:
        return inference.gemm(a[of_a], b[of_b])

    a, b = values(device, 3, 5, K), values(device, 3, N, K)
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        function = compiled(step, device)
        for masks in ([[1, 0, 1], [0, 1, 1]], [[0, 1, 0], [1, 0, 0]]):
            chosen = [torch.tensor(mask, dtype=torch.bool, device=device) for mask in masks]
            assert torch.equal(function(a, b, *chosen), step(a, b, *chosen))


def test_a_functors_bytes_pass_through_the_compiler(inference: Library, device: str) -> None:
    need_instance(inference, "tests_stamp")
    a, b, terms = values(device, 5, K), values(device, N, K), values(device, 5).float()
    stamp = {"functor": "tests::Stamp", "functor_arguments": struct.pack("fP", 2, terms.data_ptr())}
    expected = 2 * a.double() @ b.double().T + terms[:, None] + torch.arange(N, device=device) % 13
    assert torch.equal(compiled(lambda: inference.gemm(a, b, **stamp), device)(), expected.bfloat16())


def test_the_first_call_may_be_a_compiled_one(inference: Library, device: str) -> None:
    output = python(
        "import sys, tilecast\n"
        f"library = tilecast.load({str(inference.path)!r})\n"
        "assert 'torch' not in sys.modules\n"
        "import torch\n"
        f"x = torch.ones(1, 8, dtype=torch.bfloat16, device={device!r})\n"
        "print(torch.compile(lambda x: library.gemm(x, x), fullgraph=True, backend='eager')(x).item())"
    )
    assert output == "8.0\n"


def test_meta_tensors_give_shapes(inference: Library) -> None:
    c = inference.gemm(values("meta", 5, K), values("meta", 3, N, K), activation="swiglu")
    assert (c.shape, c.dtype, c.is_meta) == ((3, 5, N // 2), torch.bfloat16, True)


def test_an_operand_may_be_out_once_a_compiler_has_dropped_its_clone(inference: Library, device: str) -> None:
    a, b = values(device, 8, 32), values(device, 32, 32)
    expected = inference.gemm(a, b)
    torch.compile(lambda a: inference.gemm(a, b, out=a), backend="eager", fullgraph=True)(a)
    assert torch.equal(a, expected)
