"""A loaded dispatch library."""

from __future__ import annotations

import inspect
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from tilecast.binding import operands
from tilecast.binding.attention import AttentionRunner
from tilecast.binding.attention_problem import read_options
from tilecast.binding.c_api import BLOCK
from tilecast.binding.dry_run import explain_gemm
from tilecast.binding.error import Error
from tilecast.binding.explanation import Explanation
from tilecast.binding.exports import library_names
from tilecast.binding.gemm import Runner
from tilecast.binding.handle import Handle
from tilecast.binding.loaded import key_of, register
from tilecast.binding.memory import Array, dtype_name_for, is_tensor, memory_of
from tilecast.binding.moe import MoeRunner
from tilecast.binding.moe_layer import AUTO
from tilecast.binding.options import is_number, read_functor_arguments, read_number
from tilecast.binding.preshuffled import Preshuffled
from tilecast.binding.quantizing import Quantizer

_UNSUPPORTED = ("TILECAST_UNSUPPORTED_PROBLEM", "TILECAST_UNSUPPORTED_DEVICE")
_OPEN: weakref.WeakSet[Library] = weakref.WeakSet()


class Library:
    """What `tilecast.load` returns. Any thread may call it. Arrays are NumPy's or PyTorch's."""

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        # Absolute, or the loader would search the system's folders for a bare file name.
        self.path = Path(path).absolute()
        self.name = _choose_name(self.path, name)
        self.key = key_of(self.name, self.path)
        self.handle = Handle(self.path, self.name)
        self.runner = Runner(self.handle)
        self.moe_runner = MoeRunner(self.handle)
        self.attention_runner = AttentionRunner(self.handle)
        self.quantizer = Quantizer(self.handle)
        self.backend = self.handle.backend
        register(self)
        _OPEN.add(self)
        # Otherwise at the first product, since a program may yet set the variable.
        if os.environ.get("TILECAST_TUNING"):
            self.handle.warn_of_tuning()

    def __repr__(self) -> str:
        return f"<tilecast library {self.name} ({self.backend}) from {self.path}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self.path, self.name)

    def __deepcopy__(self, memo: object) -> Library:
        return self

    @property
    def instances(self) -> list[str]:
        """The names of the GEMMs in the dispatch table, for every target built."""
        return [row.name.decode() for row in self.handle.instances]

    @property
    def attention_instances(self) -> list[str]:
        """The same for attention."""
        return list(self.attention_runner.instances)

    @property
    def fp8(self) -> str:
        """The name of the library's own e4m3: "float8_e4m3fn", or on gfx942 "float8_e4m3fnuz"."""
        return operands.own_fp8(self.handle)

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
        if is_tensor(a):
            import tilecast.binding.operators as operators

            return operators.gemm(self, arrays, options, alpha, beta, arguments)
        return self.runner.run(memory_of("a", a), arrays, options, alpha, beta, arguments)

    def supports(self, a: Array, b: Array | Preshuffled, *others: Any, **keywords: Any) -> bool:
        """Whether the library has an instance for this call of `gemm`. It takes what `explain` does.

        A call that no library could run, such as one whose shapes disagree, raises as it does in `gemm`.
        """
        try:
            self._explain((a, b, *others), in_full=False, **keywords)
        except Error as error:
            if error.status not in _UNSUPPORTED:
                raise
            return False
        return True

    def explain(
        self,
        a: Array,
        b: Array | Preshuffled,
        *others: Any,
        target: str | None = None,
        compute_units: int = 0,
        **keywords: Any,
    ) -> Explanation:
        """How `gemm` would run with these arguments, and why. Nothing runs, so meta tensors will do.

        `target` and `compute_units` stand in for a GPU. Raises Error, with the reason, if nothing serves.
        """
        return self._explain((a, b, *others), target, compute_units, in_full=True, **keywords)

    def _explain(
        self,
        positional: tuple[Any, ...],
        target: str | None = None,
        compute_units: int = 0,
        *,
        in_full: bool,
        **keywords: Any,
    ) -> Explanation:
        call = inspect.signature(self.gemm).bind(*positional, **keywords)
        call.apply_defaults()
        return explain_gemm(self.handle, call.arguments, target, compute_units, in_full=in_full)

    def load_tuning(self, path: str | os.PathLike[str] | None) -> None:
        """Replaces the tuning table, or with None removes it. After an Error the old one stays."""
        self.handle.load_tuning(path)
        # A runner remembers the old plans' workspaces, and all that opened this file share its table.
        for library in list(_OPEN):
            if library.handle.pointer == self.handle.pointer:
                library.runner = Runner(library.handle)
        self.handle.warn_of_tuning()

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
        if is_tensor(x):
            import tilecast.binding.operators as operators

            return operators.moe(self, arrays, options)
        return self.moe_runner.run(memory_of("x", x), arrays, options)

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
        if is_tensor(q):
            import tilecast.binding.operators as operators

            result = operators.attention(self, arrays, options)
        else:
            result = self.attention_runner.run(memory_of("q", q), arrays, options)
        return result if return_lse else result[0]

    def quantize(
        self, x: Array, dtype: Any, *, blocks: bool = False, scale: Array | float | None = None
    ) -> tuple[Array, Array]:
        """Returns `x` of shape (..., K) cut down to `dtype`, and the scales that restore it.

        An 8-bit type has a scale for each row, (..., 1), or with `blocks` for each 128 of it, or the one
        static `scale`. "mxfp4" and "mxfp8" have a byte for each 32.
        """
        if not isinstance(blocks, bool):
            raise TypeError(f"blocks is {blocks!r}; it must be True, for blocks of {BLOCK}, or False")
        if is_tensor(x):
            import tilecast.binding.operators as operators

            return operators.quantize(self, x, dtype, blocks, scale)
        if scale is not None and is_number(scale):
            scale = np.asarray(scale, np.float32)
        return self.quantizer.run(memory_of("x", x), x, dtype, blocks, scale)

    def preshuffle(
        self, b: Array, *, k: int | None = None, target: str | None = None, b_format: str | None = None
    ) -> Preshuffled:
        """Rearranges `b` for the `preshuffle` instances of `target`, by default the current device's.

        `k` is needed only where it is odd and `b` has 4 bits.
        """
        return operands.preshuffle(self.handle, b, k, target, b_format)

    def convert_to_fnuz(self, b: Array, scales: Array) -> tuple[Array, Array]:
        """Returns an 8-bit float `b` of OCP's in gfx942's encoding, and scales that keep its values."""
        return operands.convert_to_fnuz(self.handle, b, scales)


def _choose_name(path: Path, name: str | None) -> str:
    names = library_names(path)
    if name is None and len(names) > 1:
        raise ValueError(f"{path} holds several libraries; choose one with name=: {', '.join(names)}")
    if name is not None and name not in names:
        raise ValueError(f"{path} has no library named {name!r}; it holds {', '.join(names)}")
    return name or names[0]
