"""Reads one layer's tensors and settings, and lays out an int4 result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilecast.binding import dtypes
from tilecast.binding.c_api import GROUP_STEP, INT4_OFFSET
from tilecast.binding.memory import Array, is_tensor, memory_of, numpy_dtype, pack_nibbles
from tilecast.checkpoints.weights import Int4Weight

Nibbles = NDArray[np.uint8]
PER_WORD = 8
# Scales of attention's cache, which checkpoints keep with the layers that fill it.
CACHE_SCALES = ("k_scale", "v_scale", "kv_scale")


class UnsupportedCheckpointError(ValueError):
    """A layer that cannot be converted. The message names the setting or the tensor."""


def unpack(words: NDArray[np.uint32]) -> Nibbles:
    """Eight from each word along the last axis, the lowest first."""
    pairs = np.ascontiguousarray(words, "<u4").view(np.uint8)
    nibbles = np.empty((pairs.shape[0], 2 * pairs.shape[1]), np.uint8)
    nibbles[:, ::2], nibbles[:, 1::2] = pairs & 15, pairs >> 4
    return nibbles


class Layer:
    def __init__(
        self, method: str, tensors: Mapping[str, Array], config: Mapping[str, Any], prefix: str
    ) -> None:
        if not isinstance(config, Mapping):
            raise TypeError(
                f"config is a {type(config).__name__}; it must be the quantization_config as a dict"
            )
        self.config = config
        self._method = method
        self._tensors = tensors
        self.name = prefix.removesuffix(".")
        self._prefix = self.name and self.name + "."
        self._understood = set(CACHE_SCALES)

    def refusal(self, reason: str) -> UnsupportedCheckpointError:
        name = self.name and f" {self.name}"
        return UnsupportedCheckpointError(f"cannot convert the {self._method} layer{name}: {reason}")

    def setting(self, keys: tuple[str, ...], choices: tuple[object, ...], default: object = None) -> object:
        """Refuses any but `choices` under each of `keys`, which are one setting's spellings."""
        found = []
        for key in keys:
            if (value := self.config.get(key)) is None:
                continue
            found.append(value.lower() if isinstance(value, str) else value)
            if found[-1] not in choices:
                raise self.refusal(
                    f"{key} is {value!r}; only {' or '.join(map(repr, choices))} can be converted"
                )
        if not found and default is None:
            raise self.refusal(f"the config has no {keys[0]}; pass the checkpoint's quantization_config")
        return found[0] if found else default

    def section(self, key: str, within: Mapping[str, Any]) -> Mapping[str, Any]:
        """A nested dict of the config, which is empty if there is none."""
        value = within.get(key) or {}
        if not isinstance(value, Mapping):
            raise self.refusal(f"{key} is {value!r}; it must be a dict")
        return value

    def group_size(self, keys: tuple[str, ...], k: int) -> int:
        key = next((key for key in keys if key in self.config), keys[0])
        size = self.config.get(key)
        if isinstance(size, int) and (size == -1 or size >= k):
            return k
        if not isinstance(size, int) or size <= 0 or size % GROUP_STEP:
            raise self.refusal(f"{key} is {size!r}; it must be a multiple of {GROUP_STEP}, or -1")
        return size

    def has(self, name: str) -> bool:
        self._understood.add(name)
        return self._tensors.get(self._prefix + name) is not None

    def discard(self, *names: str) -> None:
        self._understood.update(names)

    def require(self, name: str, why: str = "") -> Array:
        if not self.has(name):
            raise self.refusal(f"{why and why + ', and '}there is no tensor {self._prefix}{name}")
        return self._tensors[self._prefix + name]

    def dtype_of(self, name: str) -> str:
        array = self.require(name)
        return memory_of(self._prefix + name, array).dtype_name(name, array.dtype)

    def words(self, name: str, shape: tuple[int, int] | None = None) -> NDArray[np.uint32]:
        array = self._checked(name, ("int32", "uint32"), shape)
        if len(array.shape) != 2 or 0 in array.shape:
            raise self.refusal(f"{name} is {tuple(array.shape)}; it must be one matrix, and not empty")
        return memory_of(name, array).to_numpy(array, "int32").view(np.uint32)

    def integers(self, name: str, shape: tuple[int, ...]) -> NDArray[np.int64]:
        array = self._checked(name, ("int8", "int16", "int32", "int64"), shape)
        return memory_of(name, array).to_numpy(array, self.dtype_of(name)).astype(np.int64)

    def floats(self, name: str, shape: tuple[int, ...]) -> Array:
        return self._checked(name, tuple(dtypes.FLOATS), shape)

    def codes(self, name: str, types: tuple[str, ...], shape: tuple[int | None, ...]) -> Array:
        """The stored array itself. A size of None is any but 0."""
        array = self._checked(name, types, None)
        if len(array.shape) != len(shape) or 0 in array.shape:
            raise self.refusal(
                f"{name} is {tuple(array.shape)}; it must have {len(shape)} dimensions, and not be empty"
            )
        self._checked(name, types, tuple(size or found for size, found in zip(shape, array.shape)))
        return array.detach() if is_tensor(array) else array

    def factors(self, name: str, shape: tuple[int, ...]) -> Array:
        """As float32. Writers differ in which axes of size 1 they keep."""
        array = self._checked(name, tuple(dtypes.FLOATS), None)
        if [size for size in array.shape if size != 1] != [size for size in shape if size != 1]:
            raise self._wrong_shape(name, shape)
        return self._cast(f"values of {name}", array, "float32").reshape(shape)

    def scalar(self, name: str) -> Array:
        """A positive float32, of shape ()."""
        array = self.factors(name, ())
        if float(array) < np.finfo(np.float32).tiny:
            raise self.refusal(f"{name} is {float(array)}; it must be positive, and not subnormal")
        return array

    def bias(self, name: str, shape: tuple[int, ...], dtype: Any) -> Array | None:
        if not self.has(name):
            return None
        array = self.floats(name, shape)
        wanted = memory_of(name, array).dtype_name("dtype", array.dtype if dtype is None else dtype)
        dtypes.check("dtype is", wanted, dtypes.FLOATS)
        return self._cast(name, array, wanted)

    def refuse_unless_zero(self, name: str) -> None:
        """Some writers store the zero points of a symmetric layer."""
        if self.has(name) and bool(self._cast(f"values of {name}", self.require(name), "float32").any()):
            raise self.refusal(f"{name} has other values than 0; only int4 weights may have zero points")

    def finish(
        self,
        nibbles: Nibbles,
        scales: Array,
        zeros: Nibbles | None,
        group_size: int,
        index_name: str | None,
        dtype: Any,
    ) -> Int4Weight:
        """`nibbles` is N x K, `scales` and `zeros` are N x groups, and `index_name` gives each K's group."""
        memory = memory_of("scales", scales)
        n, k = nibbles.shape
        name = memory.dtype_name("dtype", scales.dtype if dtype is None else dtype)
        if name not in dtypes.HALVES:
            raise self.refusal(
                f"its scales would be {name}; give the activations' dtype, float16 or bfloat16"
            )
        order = self._order(index_name, k, group_size) if index_name and self.has(index_name) else None
        bias = self.bias("bias", (n,), name)
        self.refuse_other_tensors()
        is_symmetric = zeros is None or (zeros == INT4_OFFSET).all()
        return Int4Weight(
            b=memory.from_numpy(pack_nibbles(nibbles if order is None else nibbles.take(order, 1)), "uint8"),
            scales=self._cast("scales", scales, name),
            zero_points=None if is_symmetric else memory.from_numpy(np.ascontiguousarray(zeros), "uint8"),
            group_size=group_size,
            k=k,
            permutation=None if order is None else memory.from_numpy(order, "int64"),
            bias=bias,
        )

    def refuse_other_tensors(self) -> None:
        """Such as a second scale, or an adapter, without which the layer would compute something else."""
        names = [key.removeprefix(self._prefix) for key in self._tensors if key.startswith(self._prefix)]
        if others := [name for name in names if name not in self._understood and self.has(name)]:
            raise self.refusal(f"it also has a tensor {self._prefix}{others[0]}, whose meaning is not known")

    def _checked(self, name: str, types: tuple[str, ...], shape: tuple[int, ...] | None) -> Array:
        array, dtype = self.require(name), self.dtype_of(name)
        if dtype not in types:
            raise self.refusal(f"{name} has dtype {dtype}; it must be {' or '.join(types)}")
        if shape is not None and tuple(array.shape) != shape:
            raise self._wrong_shape(name, shape)
        return array

    def _wrong_shape(self, name: str, shape: tuple[int, ...]) -> UnsupportedCheckpointError:
        return self.refusal(
            f"{name} is {tuple(self.require(name).shape)}, and the config and the other tensors make it "
            f"{shape}; the layer has another packing, bit width or group size than the config says"
        )

    def _order(self, name: str, k: int, group_size: int) -> NDArray[np.int64] | None:
        """The permutation of K that brings each group together, or None if they are together."""
        index = self.integers(name, (k,))
        order = np.argsort(index, kind="stable").astype(np.int64)
        even = np.arange(k) // group_size
        if (index[order] != even).any():
            first = np.flatnonzero(index[order] != even)[0]
            group = min(index[order[first]], even[first])
            raise self.refusal(
                f"{name} is uneven: group {group} has {np.count_nonzero(index == group)} of K, and with a "
                f"group size of {group_size} it must have {np.count_nonzero(even == group)}"
            )
        return None if (order == np.arange(k)).all() else order

    def _cast(self, what: str, array: Array, dtype: str) -> Array:
        if is_tensor(array):
            import torch

            cast = array.detach().to(getattr(torch, dtype)).contiguous()
            is_finite = bool(cast.isfinite().all())
        else:
            with np.errstate(over="ignore"):
                cast = array.astype(np.float32).astype(numpy_dtype(dtype), order="C")
            is_finite = bool(np.isfinite(cast.astype(np.float32)).all())
        if not is_finite:
            raise self.refusal(f"not all of its {what} are finite in {dtype}")
        return cast
