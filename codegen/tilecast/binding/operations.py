"""The signatures of `gemm`, `moe` and `attention`, and how their arguments are read."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from typing import Any

from tilecast.binding.attention_problem import read_options
from tilecast.binding.memory import Array, dtype_name_for
from tilecast.binding.moe_layer import AUTO
from tilecast.binding.options import is_number, read_functor_arguments, read_number
from tilecast.binding.preshuffled import Preshuffled


class Operations(metaclass=ABCMeta):
    """A Library runs the calls, and a DryRun only asks about them."""

    def gemm(
        self,
        a: Array,
        b: Array | Preshuffled,
        out: Array | None = None,
        split_k: int = 0,
        instance: str | None = None,
        *,
        out_dtype: Any = None,
        scale_a: Array | float | None = None,
        scale_b: Array | float | None = None,
        zero_points: Array | None = None,
        group_size: int | None = None,
        alpha: float = 1.0,
        beta: float = 0.0,
        bias: Array | None = None,
        activation: str | None = None,
        residual: Array | None = None,
        functor: str | None = None,
        functor_arguments: object = None,
        group_rows: Array | None = None,
        batch_invariant: bool = False,
        a_format: str | None = None,
        b_format: str | None = None,
        global_scale: Array | float | None = None,
        typical_rows: int = 0,
    ) -> Array:
        """Returns `functor(activation(alpha * scales * (a @ b.T) + bias + beta * out) + residual)`.

        `a` is (M, K) and `b` is (N, K); either may have a batch dimension before those. A `b` of uint8 is
        packed int4, of shape (N, ceil(K / 2)), unless `b_format` is "mxfp4" or "nvfp4". The result goes to
        `out`, or to a new row-major array of `out_dtype`. `split_k` cuts K into that many parts, and
        `instance` names the kernel; by default the library chooses both. docs/python.md describes every
        argument.
        """
        if type(alpha) is not float:
            alpha = read_number("alpha", alpha)
        if type(beta) is not float:
            beta = read_number("beta", beta)
        is_scaled = alpha != 1
        if scale_a is not None and is_number(scale_a):
            alpha, scale_a, is_scaled = alpha * float(scale_a), None, True
        if scale_b is not None and is_number(scale_b):
            alpha, scale_b, is_scaled = alpha * float(scale_b), None, True
        if global_scale is not None and is_number(global_scale):
            alpha, global_scale, is_scaled = alpha * float(global_scale), None, True
        descriptor = None
        if isinstance(b, Preshuffled):
            b, descriptor = b
        if b is None:
            raise TypeError("b is None; it must be an array")
        arguments = b"" if functor_arguments is None else read_functor_arguments(functor, functor_arguments)

        arrays = [a, b, out, bias, residual, scale_a, scale_b, zero_points, group_rows, global_scale]
        options = (
            out_dtype,
            split_k,
            instance,
            activation,
            group_size,
            batch_invariant,
            functor,
            descriptor,
            a_format,
            b_format,
            typical_rows,
            is_scaled,
            beta != 0,
        )
        return self._gemm(arrays, options, alpha, beta, arguments)

    def moe(
        self,
        x: Array,
        w1: Array | Preshuffled,
        w2: Array | Preshuffled,
        topk_ids: Array,
        topk_weights: Array,
        activation: str | None = "swiglu",
        scale1: Array | None = None,
        scale2: Array | None = None,
        bias1: Array | None = None,
        bias2: Array | None = None,
        b_format: str | None = None,
        expert_map: Array | None = None,
        *,
        global_scale1: Array | None = None,
        global_scale2: Array | None = None,
        zero_points1: Array | None = None,
        zero_points2: Array | None = None,
        group_size: int | None = None,
        input_format: Any = AUTO,
        input_scale1: Array | None = None,
        input_scale2: Array | None = None,
        out: Array | None = None,
        split_k: int = 0,
        instance1: str | None = None,
        instance2: str | None = None,
    ) -> Array:
        """Returns, for each token, the weighted sum of `w2[e] @ activation(w1[e] @ x)` over its experts.

        `x` is (T, H), `w1` (E, 2I, H) with the gate's rows first, `w2` (E, H, I), and `topk_ids` and
        `topk_weights` are (T, k). With fp8 or int8 weights the activations are quantized too, unless
        `input_format` is None. docs/moe.md describes every argument.
        """
        w1, descriptor1 = w1 if isinstance(w1, Preshuffled) else (w1, None)
        w2, descriptor2 = w2 if isinstance(w2, Preshuffled) else (w2, None)
        for name, array in (("w1", w1), ("w2", w2), ("topk_ids", topk_ids), ("topk_weights", topk_weights)):
            if array is None:
                raise TypeError(f"{name} is None; it must be an array")
        arrays = [x, topk_ids, topk_weights, expert_map, out]
        arrays += [w1, scale1, global_scale1, zero_points1, bias1, input_scale1]
        arrays += [w2, scale2, global_scale2, zero_points2, bias2, input_scale2]
        if input_format is not None and not isinstance(input_format, str):
            input_format = dtype_name_for(x, "input_format", input_format)
        options = (
            activation,
            b_format,
            group_size,
            input_format,
            split_k,
            instance1,
            instance2,
            descriptor1,
            descriptor2,
        )
        return self._moe(arrays, options)

    def attention(
        self,
        q: Array,
        k: Array,
        v: Array,
        causal: bool = False,
        softmax_scale: float | None = None,
        window_size: tuple[int, int] = (-1, -1),
        softcap: float = 0.0,
        sinks: Array | None = None,
        cu_seqlens_q: Array | None = None,
        cu_seqlens_k: Array | None = None,
        seqused_k: Array | None = None,
        block_table: Array | None = None,
        num_splits: int = 0,
        return_lse: bool = False,
        *,
        top_left: bool = False,
        alibi_slopes: Array | None = None,
        bias: Array | None = None,
        cache_batch_idx: Array | None = None,
        cache_leftpad: Array | None = None,
        max_seqlen_q: int = 0,
        max_seqlen_k: int = 0,
        out: Array | None = None,
        instance: str | None = None,
    ) -> Array:
        """Returns `softmax(softmax_scale * q @ k.T) @ v` for each head, and with `return_lse` its LSE too.

        `q` is (batch, queries, heads, d), or (total, heads, d) with `cu_seqlens_q`. `k` and `v` are likewise,
        or (pages, page size, heads, d) with `block_table`. Masks align the last query with the last key,
        unless `top_left` is set. docs/attention.md describes every argument.
        """
        for name, array in (("k", k), ("v", v)):
            if array is None:
                raise TypeError(f"{name} is None; it must be an array")
        arrays = [q, k, v, sinks, alibi_slopes, bias, cu_seqlens_q, cu_seqlens_k, seqused_k]
        arrays += [cache_leftpad, cache_batch_idx, block_table, out]
        options = read_options(
            causal,
            top_left,
            return_lse,
            window_size,
            softmax_scale,
            softcap,
            num_splits,
            max_seqlen_q,
            max_seqlen_k,
            instance,
        )
        result = self._attention(arrays, options)
        return result if return_lse else result[0]

    @abstractmethod
    def _gemm(
        self, arrays: list[Any], options: tuple[Any, ...], alpha: float, beta: float, arguments: bytes
    ) -> Any:
        """This and the next two take what their runner's `run` does."""

    @abstractmethod
    def _moe(self, arrays: list[Any], options: tuple[Any, ...]) -> Any: ...

    @abstractmethod
    def _attention(self, arrays: list[Any], options: tuple[Any, ...]) -> Any: ...
