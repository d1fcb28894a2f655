"""PyTorch's tensors as a call's memory."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any, Callable

import torch
from numpy.typing import NDArray

from tilecast.binding import c_api
from tilecast.binding.view import Arrangement, View

_GPU_BACKEND = "hip" if torch.version.hip else "cuda"

# What PyTorch's own compiled kernels call. The public way builds a Stream, which takes microseconds.
_current_stream: Callable[[int], int] = getattr(
    torch._C, "_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)
# The public way first checks that CUDA has started, as it has once there is a tensor on a GPU.
_current_device: Callable[[], int] = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)


def dtype_name(subject: str, dtype: object) -> str:
    if isinstance(dtype, str):
        return dtype
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"{subject} is {dtype!r}; with tensors it must be a torch.dtype")
    return str(dtype).removeprefix("torch.")


def backend_of(device: torch.device) -> str | None:
    """That of the libraries whose kernels can read its memory."""
    return {"cpu": "emulator", "cuda": _GPU_BACKEND}.get(device.type)


def device_of(backend: str) -> str:
    """Where the kernels of such a library run."""
    return "cpu" if backend == "emulator" else "cuda"


def needs_gradient(arrays: Sequence[Any]) -> bool:
    if torch.is_grad_enabled():
        for array in arrays:
            if array is not None and getattr(array, "requires_grad", False):  # a wrong type is refused later
                return True
    return False


class TensorMemory:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.backend = backend_of(device)
        self.description = f"tensors on {device}"
        self._gpu = device.index if device.type == "cuda" else None
        if self._gpu is not None:
            self.description += f", of a PyTorch built for {_GPU_BACKEND}"

    def read(self, names: Sequence[str], arrays: Sequence[Any]) -> tuple[list[Hashable], list[int]]:
        forms: list[Hashable] = []
        addresses = []
        for array in arrays:
            if array is None:
                forms.append(None)
                continue
            if not isinstance(array, torch.Tensor):
                raise TypeError(
                    f"{names[len(forms)]} is a {type(array).__name__}; it must be a PyTorch tensor"
                )
            if array.is_neg():
                raise ValueError(f"{names[len(forms)]} is negated lazily; pass its resolve_neg()")
            address = array.data_ptr()
            addresses.append(address)
            forms.append((array.dtype, array.shape, array.stride(), array.device, address % c_api.ALIGNMENT))
        return forms, addresses

    def view(self, name: str, form: Any) -> View:
        dtype, shape, strides, device, offset = form
        if device != self.device:
            raise ValueError(f"{name} is on {device}, and the other tensors are on {self.device}")
        aligned = offset % dtype.itemsize == 0
        return View(name, dtype_name(name, dtype), tuple(shape), strides, aligned, offset == 0)

    def dtype_name(self, subject: str, dtype: Any) -> str:
        return dtype_name(subject, dtype)

    def empty(self, shape: tuple[int, ...], dtype: str) -> tuple[torch.Tensor, int]:
        # PyTorch parses separate sizes faster than a tuple.
        tensor = torch.empty(*shape, dtype=getattr(torch, dtype), device=self.device)
        return tensor, tensor.data_ptr()

    def copy(self, array: torch.Tensor, arrangement: Arrangement) -> torch.Tensor:
        if arrangement == "nibbles":
            raise TypeError("b has dtype int4, in which PyTorch holds no values; pack it into uint8")
        if arrangement == "columns":
            return self.copy(array.mT, "rows").mT
        return array.detach().clone(memory_format=torch.contiguous_format)

    def repeat(self, array: torch.Tensor, shape: tuple[int, ...]) -> torch.Tensor:
        return self.copy(array.reshape(-1, 1, 1).expand(shape), "rows")

    def will_write(self, out: torch.Tensor) -> None:
        # So that autograd notices if it had saved the old values.
        torch.autograd.graph.increment_version(out)

    def call(self, function: Callable[..., int], *arguments: Any) -> int:
        if self._gpu is None or self._gpu == _current_device():
            return function(*arguments)
        with torch.cuda.device(self._gpu):
            return function(*arguments)

    def stream(self) -> int | None:
        return None if self._gpu is None else _current_stream(self._gpu)

    def to_numpy(self, array: torch.Tensor, dtype: str) -> NDArray[Any]:
        return array.detach().view(getattr(torch, dtype)).cpu().numpy().copy()

    def from_numpy(self, array: NDArray[Any], dtype: str) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device).view(getattr(torch, dtype))


memory_on = functools.cache(TensorMemory)
