"""Tensors: devices and streams, the compiler, graphs and autograd."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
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


@pytest.mark.parametrize("is_compiled", [False, True])
def test_only_the_backward_pass_is_refused(inference: Library, device: str, is_compiled: bool) -> None:
    a, b = values(device, 5, K), values(device, N, K).requires_grad_()
    c = (compiled(inference.gemm, device) if is_compiled else inference.gemm)(a, b)
    assert torch.equal(c, exact(a, b))
    with pytest.raises(RuntimeError, match="tilecast is for inference"):
        c.sum().backward()


@pytest.mark.parametrize("dual", ["a", "b", "bias"])
def test_forward_mode_is_refused(inference: Library, device: str, dual: str) -> None:
    from torch.autograd import forward_ad

    given = {"a": values(device, 5, K), "b": values(device, N, K), "bias": values(device, N)}
    primal, refusal = given[dual], "no forward-mode derivative"
    with pytest.raises(RuntimeError, match=refusal):
        torch.func.jvp(lambda x: inference.gemm(**{**given, dual: x}), (primal,), (primal,))
    with forward_ad.dual_level():
        assert torch.equal(inference.gemm(given["a"], given["b"]), exact(given["a"], given["b"]))
        given[dual] = forward_ad.make_dual(primal, primal)
        with pytest.raises(RuntimeError, match=refusal):
            inference.gemm(**given)
        with pytest.raises(RuntimeError, match=refusal):
            inference.quantize(given[dual], torch.int8)
        with pytest.raises(RuntimeError, match=refusal):
            torch.ops.tilecast.quantize(inference.key, given[dual], torch.int8, False)


def test_out_and_autograd(inference: Library, device: str) -> None:
    a, b, out = values(device, 5, K), values(device, N, K), values(device, 5, N)
    with pytest.raises(RuntimeError, match="out= cannot be given"):
        inference.gemm(a.clone().requires_grad_(), b, out)
    saved_out = (out * out.clone().requires_grad_()).sum()
    inference.gemm(a, b, out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved_out.backward()
    with torch.inference_mode():
        assert torch.equal(inference.gemm(a, b, out.clone()), exact(a, b))


def test_arrays_of_another_kind_or_device_are_refused(inference: Library, device: str) -> None:
    a, ones = values(device, 5, K), np.ones((N, K), np.float16)
    with pytest.raises(TypeError, match="b is a ndarray; it must be a PyTorch tensor"):
        inference.gemm(a, ones)
    with pytest.raises(TypeError, match="b is a Tensor; it must be a NumPy array"):
        inference.gemm(ones, a)
    with pytest.raises(ValueError, match="bias is on meta"):
        inference.gemm(a, a, bias=values("meta", 5))
    with pytest.raises(TypeError, match=r"it must be a torch\.dtype"):
        inference.gemm(a, a, out_dtype=np.float16)


def test_a_gpu_library_refuses_host_memory(inference: Library, gpu: str) -> None:
    with pytest.raises(TypeError, match="not tensors on cpu"):
        inference.gemm(values("cpu", 5, K), values("cpu", N, K))
    with pytest.raises(TypeError, match="not NumPy arrays"):
        inference.gemm(np.ones((1, 1), np.float16), np.ones((1, 1), np.float16))


def test_work_is_queued_on_the_current_stream(inference: Library, gpu: str) -> None:
    late, b = values(gpu, 5, K), values(gpu, N, K)
    a, stream = torch.zeros_like(late), torch.cuda.Stream()
    inference.gemm(a, b)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(100_000_000)
        a.copy_(late)
        c = inference.gemm(a, b)
    stream.synchronize()
    assert torch.equal(c, exact(late, b))


def test_a_tensors_own_device_is_used(inference: Library, gpu: str) -> None:
    if torch.cuda.device_count() < 2:
        pytest.skip("there is one GPU")
    a, b = values("cuda:1", 5, K), values("cuda:1", N, K)
    assert torch.equal(inference.gemm(a, b), exact(a, b))
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize("how", ["captured", "compiled"])
def test_a_graph_replays_with_new_values(inference: Library, gpu: str, how: str) -> None:
    """The split needs a workspace, being too large for a cluster."""
    x, b = values(gpu, 11, 8192), values(gpu, N, 8192).to(torch.int8)

    def step() -> Any:
        a, scale_a = inference.quantize(x, torch.int8)
        return inference.gemm(a, b, split_k=19, scale_a=scale_a, out_dtype=torch.bfloat16)

    if how == "captured":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            c = step()
    else:
        function = compiled(step, gpu, mode="reduce-overhead")
    for _ in range(4):
        x.normal_()
        if how == "captured":
            graph.replay()
        else:
            c = function()
        assert torch.equal(c, step())
