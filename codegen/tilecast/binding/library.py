"""A loaded dispatch library."""

from __future__ import annotations

import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from tilecast.binding import operands
from tilecast.binding.attention import AttentionRunner
from tilecast.binding.c_api import BLOCK
from tilecast.binding.dry_run import DryRun, is_served
from tilecast.binding.explanation import Explanation
from tilecast.binding.exports import library_names
from tilecast.binding.gemm import Runner
from tilecast.binding.handle import Handle
from tilecast.binding.loaded import key_of, register
from tilecast.binding.memory import Array, is_tensor, memory_of
from tilecast.binding.moe import MoeRunner
from tilecast.binding.operations import Operations
from tilecast.binding.options import is_number
from tilecast.binding.preshuffled import Preshuffled
from tilecast.binding.quantizing import Quantizer

_OPEN: weakref.WeakSet[Library] = weakref.WeakSet()


class Library(Operations):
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

    def supports(
        self,
        a: Array,
        b: Array | Preshuffled,
        *others: Any,
        target: str | None = None,
        compute_units: int = 0,
        **keywords: Any,
    ) -> bool:
        """Whether the library has an instance for this call of `gemm`. It takes what `explain` does.

        A call that no library could run, such as one whose shapes disagree, raises as it does in `gemm`.
        """
        return is_served(DryRun(self.handle, target, compute_units).gemm, a, b, *others, **keywords)

    def supports_moe(self, *arguments: Any, **keywords: Any) -> bool:
        """The same for a call of `moe`, on the current device."""
        return is_served(DryRun(self.handle).moe, *arguments, **keywords)

    def supports_attention(self, *arguments: Any, **keywords: Any) -> bool:
        """The same for a call of `attention`, on the current device."""
        return is_served(DryRun(self.handle).attention, *arguments, **keywords)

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
        dry_run = DryRun(self.handle, target, compute_units, with_candidates=True)
        explanation: Explanation = dry_run.gemm(a, b, *others, **keywords)
        return explanation

    def load_tuning(self, path: str | os.PathLike[str] | None) -> None:
        """Replaces the tuning table, or with None removes it. After an Error the old one stays."""
        self.handle.load_tuning(path)
        # A runner remembers the old plans' workspaces, and all that opened this file share its table.
        for library in list(_OPEN):
            if library.handle.pointer == self.handle.pointer:
                library.runner = Runner(library.handle)
        self.handle.warn_of_tuning()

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

    def _gemm(
        self, arrays: list[Any], options: tuple[Any, ...], alpha: float, beta: float, arguments: bytes
    ) -> Any:
        if is_tensor(arrays[0]):
            import tilecast.binding.operators as operators

            return operators.gemm(self, arrays, options, alpha, beta, arguments)
        return self.runner.run(memory_of("a", arrays[0]), arrays, options, alpha, beta, arguments)

    def _moe(self, arrays: list[Any], options: tuple[Any, ...]) -> Any:
        if is_tensor(arrays[0]):
            import tilecast.binding.operators as operators

            return operators.moe(self, arrays, options)
        return self.moe_runner.run(memory_of("x", arrays[0]), arrays, options)

    def _attention(self, arrays: list[Any], options: tuple[Any, ...]) -> Any:
        if is_tensor(arrays[0]):
            import tilecast.binding.operators as operators

            return operators.attention(self, arrays, options)
        return self.attention_runner.run(memory_of("q", arrays[0]), arrays, options)


def _choose_name(path: Path, name: str | None) -> str:
    names = library_names(path)
    if name is None and len(names) > 1:
        raise ValueError(f"{path} holds several libraries; choose one with name=: {', '.join(names)}")
    if name is not None and name not in names:
        raise ValueError(f"{path} has no library named {name!r}; it holds {', '.join(names)}")
    return name or names[0]
