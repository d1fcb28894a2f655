"""What quantizing makes of activations. Arrays are NumPy's or PyTorch's alike."""

from __future__ import annotations

from tilecast.binding.memory import Array
from tilecast.generator.dtypes import E4M3, E4M3FNUZ, E5M2, E5M2FNUZ, INT8, MXFP4, MXFP8, Element
from tilecast.generator.shape import ceil_div
from tilecast.tools.measure.machine import Machine

_LARGEST = {E4M3: 448, E4M3FNUZ: 240, E5M2: 57344, E5M2FNUZ: 57344, INT8: 127, MXFP8: 448, MXFP4: 6}
_LEAST_SCALE = 2.0**-100  # for a span of zeros


def quantized(machine: Machine, values: Array, element: Element, span: int) -> Array:
    """Float32 rows, with a scale for each `span` of a row, and with those scales applied again."""
    rows, k = values.shape
    padded, _ = machine.memory.empty((rows, ceil_div(k, span) * span), "float32")
    padded[:, :k], padded[:, k:] = values, 0
    spans = padded.reshape(-1, span)
    scales = (machine.row_maxima(abs(spans)) / _LARGEST[element]).clip(min=_LEAST_SCALE)
    if element.group:
        scales = _up_to_a_power_of_two(machine, scales)
    codes = _nearest(machine, (spans / scales[:, None]).clip(-_LARGEST[element], _LARGEST[element]), element)
    return (codes * scales[:, None]).reshape(rows, -1)[:, :k]


def _up_to_a_power_of_two(machine: Machine, scales: Array) -> Array:
    fraction = 2**23 - 1
    return machine.view((machine.view(scales, "int32") + fraction) & ~fraction, "float32")


def _nearest(machine: Machine, values: Array, element: Element) -> Array:
    if element is INT8:
        return values.round()
    if element is MXFP4:
        steps = (
            0.5 + 0.5 * machine.cast(abs(values) > 2, "float32") + machine.cast(abs(values) > 4, "float32")
        )
        return (values / steps).round() * steps
    return machine.cast(machine.cast(values, (E4M3 if element is MXFP8 else element).array_name), "float32")
