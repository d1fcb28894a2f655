"""Matrix instructions, named as the headers in arch/ name them."""

from __future__ import annotations

from dataclasses import dataclass

from tilecast.generator.dtypes import BF16, FNUZ, FP16, FP32, INT8, MXFP4, MXFP8, OCP, Element
from tilecast.generator.shape import Shape


@dataclass(frozen=True, eq=False)
class WaveInstruction:
    """One that a single wave issues, on operands in its registers."""

    template: str
    shape: Shape
    elements: tuple[Element, ...]
    operand_copies: tuple[int, int] = (1, 1)  # how many lanes hold each element of A, and of B

    def cpp_type(self, *elements: Element) -> str:
        """For its one type of operands, or for A's and B's if it has scales."""
        types = ", ".join(element.cpp_type for element in elements)
        return f"{self.template}<{types}, {self.shape.m}, {self.shape.n}, {self.shape.k}>"


@dataclass(frozen=True, eq=False)
class WarpgroupInstruction:
    """A family, rows x width x k, that several waves issue together, on operands in shared memory."""

    template: str
    threads: int
    rows: int
    widths: range
    integer_widths: tuple[int, ...]
    k_bytes: int
    elements: tuple[Element, ...]

    def cpp_type(self, element: Element, width: int) -> str:
        return f"{self.template}<{element}, {width}>"

    def k_of(self, element: Element) -> int:
        return self.k_bytes // element.bytes_of(1)

    def has_width(self, element: Element, width: int) -> bool:
        return width in (self.integer_widths if element is INT8 else self.widths)


def _mfma(k_of_32x32: int, *elements: Element, template: str = "Mfma") -> tuple[WaveInstruction, ...]:
    """They come in pairs: the one of half the side is twice as deep."""
    shapes = Shape(32, 32, k_of_32x32), Shape(16, 16, 2 * k_of_32x32)
    return tuple(WaveInstruction(template, shape, elements) for shape in shapes)


# Ordinary multiply-adds, for waves of 32 lanes. NVIDIA's matrix instruction for fp32 drops 13 bits of it.
FMA = WaveInstruction("Fma", Shape(16, 16, 4), (FP32,), operand_copies=(4, 8))

# Those of each instruction set. For each type, the preferred one comes first.
_CDNA = (*_mfma(8, FP16, BF16), *_mfma(2, FP32))
CDNA2 = (*_mfma(8, INT8), *_CDNA)
CDNA3 = (*_mfma(16, *FNUZ, INT8), *_CDNA)
_SCALED = _mfma(64, MXFP8, MXFP4, template="ScaledMfma")
CDNA4 = (*_mfma(64, *OCP), *_mfma(32, INT8), *_mfma(16, FP16, BF16, *OCP, INT8), *_CDNA, *_SCALED)
RDNA3 = (WaveInstruction("WmmaRdna3", Shape(16, 16, 16), (FP16, BF16, INT8), operand_copies=(2, 2)), FMA)
RDNA4 = (WaveInstruction("WmmaRdna4", Shape(16, 16, 16), (FP16, BF16, *OCP, INT8)), FMA)
# Hopper has these too. Its mma.sync for 8-bit floats is no instruction: ptxas widens the operands each time.
AMPERE = (
    WaveInstruction("MmaSync", Shape(16, 8, 16), (FP16, BF16)),
    WaveInstruction("MmaSync", Shape(16, 8, 32), (INT8,)),
    FMA,
)

WGMMA = WarpgroupInstruction(
    "Wgmma",
    threads=128,
    rows=64,
    widths=range(8, 257, 8),
    integer_widths=(8, 24, *range(16, 257, 16)),
    k_bytes=32,
    elements=(FP16, BF16, *OCP, INT8),
)
