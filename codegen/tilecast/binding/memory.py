"""Where a call's arrays live, and how more are made there. This has NumPy's; tensors.py has PyTorch's."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, Callable, Protocol

import numpy as np
from numpy.typing import NDArray

from tilecast.binding import c_api
from tilecast.binding.view import Arrangement, View

Array = Any  # of NumPy or of PyTorch, which is optional and so cannot be named here


class Memory(Hashable, Protocol):
    backend: str | None  # that of the libraries whose kernels can read it
    description: str

    def read(self, names: Sequence[str], arrays: Sequence[Array | None]) -> tuple[list[Hashable], list[int]]:
        """The form of each array, which is all that a plan depends on, and the addresses of those given."""

    def view(self, name: str, form: Any) -> View: ...

    def dtype_name(self, subject: str, dtype: Any) -> str: ...

    def empty(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        """A packed array, and its address."""

    def copy(self, array: Array, arrangement: Arrangement) -> Array: ...

    def repeat(self, array: Array, shape: tuple[int, ...]) -> Array:
        """A packed array of `shape`, with each of `array`'s values all over one step of the first axis."""

    def will_write(self, out: Array) -> None: ...

    def call(self, function: Callable[..., int], *arguments: Any) -> int:
        """Calls a function of the C API with this memory's device current."""

    def stream(self) -> int | None: ...

    def to_numpy(self, array: Array, dtype: str) -> NDArray[Any]:
        """A packed copy of the bits, as `dtype`."""

    def from_numpy(self, array: NDArray[Any], dtype: str) -> Array:
        """The same bits, here and as `dtype`."""


class NumpyMemory:
    backend: str | None = "emulator"
    description = "NumPy arrays in host memory"

    def read(self, names: Sequence[str], arrays: Sequence[Array | None]) -> tuple[list[Hashable], list[int]]:
        forms: list[Hashable] = []
        addresses = []
        for name, array in zip(names, arrays):
            if array is None:
                forms.append(None)
                continue
            if not isinstance(array, np.ndarray):
                raise TypeError(f"{name} is a {type(array).__name__}; it must be a NumPy array")
            addresses.append(array.ctypes.data)
            offset = addresses[-1] % c_api.ALIGNMENT
            forms.append((array.dtype, array.shape, array.strides, array.flags.aligned, offset))
        return forms, addresses

    def view(self, name: str, form: Any) -> View:
        dtype, shape, strides, aligned, offset = form
        steps = tuple(stride // (dtype.itemsize or 1) for stride in strides)
        return View(name, self.dtype_name(name, dtype), shape, steps, aligned, offset == 0)

    def dtype_name(self, subject: str, dtype: Any) -> str:
        found = numpy_dtype(dtype)
        return found.name if found.isnative else str(found)

    def empty(self, shape: tuple[int, ...], dtype: str) -> tuple[Array, int]:
        array = np.empty(shape, numpy_dtype(dtype))
        return array, array.ctypes.data

    def copy(self, array: Array, arrangement: Arrangement) -> Array:
        if arrangement == "nibbles":
            return pack_nibbles((array.astype(np.int8) + c_api.INT4_OFFSET).view(np.uint8))
        if arrangement == "columns":
            return array.swapaxes(-1, -2).copy().swapaxes(-1, -2)
        return array.copy()

    def repeat(self, array: Array, shape: tuple[int, ...]) -> Array:
        return np.broadcast_to(array.reshape(-1, 1, 1), shape).copy()

    def will_write(self, out: Array) -> None:
        if not out.flags.writeable:
            raise ValueError("out is read-only")

    def call(self, function: Callable[..., int], *arguments: Any) -> int:
        return function(*arguments)

    def stream(self) -> int | None:
        return None

    def to_numpy(self, array: Array, dtype: str) -> NDArray[Any]:
        return np.array(array, order="C").view(dtype)

    def from_numpy(self, array: NDArray[Any], dtype: str) -> Array:
        return array.view(numpy_dtype(dtype))


NUMPY = NumpyMemory()


def is_tensor(array: object) -> bool:
    """Without importing PyTorch. Its compiler, before version 2.10, can ask this only of the type."""
    return hasattr(type(array), "data_ptr")


def memory_of(name: str, array: Array) -> Memory:
    if isinstance(array, np.ndarray):
        return NUMPY
    if not is_tensor(array):
        raise TypeError(f"{name} is a {type(array).__name__}; it must be a NumPy array or a PyTorch tensor")
    import tilecast.binding.tensors as tensors

    return tensors.memory_on(array.device)


def dtype_name_for(x: Array, subject: str, dtype: Any) -> str:
    """As `memory_of(x).dtype_name`, which torch.compile cannot trace."""
    if not is_tensor(x):
        return memory_of("x", x).dtype_name(subject, dtype)
    import tilecast.binding.tensors as tensors

    return tensors.dtype_name(subject, dtype)


def view_of(memory: Memory, name: str, array: Array) -> tuple[View, int]:
    (form,), (address,) = memory.read((name,), (array,))
    return memory.view(name, form), address


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    if isinstance(dtype, str) and dtype.startswith(("bfloat", "float8")):
        import ml_dtypes

        dtype = getattr(ml_dtypes, dtype, dtype)
    found: np.dtype[Any] = np.dtype(dtype)
    return found


def pack_nibbles(nibbles: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Two to a byte along the last axis, the first in the high half."""
    packed = nibbles[..., ::2].copy()
    packed <<= 4
    packed[..., : nibbles.shape[-1] // 2] |= nibbles[..., 1::2]
    return packed
