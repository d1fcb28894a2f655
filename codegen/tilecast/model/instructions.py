"""Matrix instructions, named as the headers in arch/ name them."""

from __future__ import annotations

from dataclasses import dataclass

from tilecast.model.dtypes import BF16, FP16, Element
from tilecast.model.shape import Shape


@dataclass(frozen=True, eq=False)
class WaveInstruction:
    """One that a single wave issues, on operands in its registers."""

    template: str
    shape: Shape
    elements: tuple[Element, ...]
    operand_copies: int = 1  # how many lanes hold each element of A and B

    def cpp_type(self, element: Element) -> str:
        return f"{self.template}<{element}, {self.shape.m}, {self.shape.n}, {self.shape.k}>"


@dataclass(frozen=True, eq=False)
class WarpgroupInstruction:
    """A family, rows x width x k, that several waves issue together, on operands in shared memory."""

    template: str
    threads: int
    rows: int
    widths: range
    k: int

    def cpp_type(self, element: Element, width: int) -> str:
        return f"{self.template}<{element}, {width}>"


MFMA_32X32X8 = WaveInstruction("Mfma", Shape(32, 32, 8), (FP16, BF16))
MFMA_16X16X16 = WaveInstruction("Mfma", Shape(16, 16, 16), (FP16, BF16))
MFMA_32X32X16 = WaveInstruction("Mfma", Shape(32, 32, 16), (FP16, BF16))
MFMA_16X16X32 = WaveInstruction("Mfma", Shape(16, 16, 32), (FP16, BF16))
WMMA_RDNA3 = WaveInstruction("WmmaRdna3", Shape(16, 16, 16), (FP16, BF16), operand_copies=2)
WMMA_RDNA4 = WaveInstruction("WmmaRdna4", Shape(16, 16, 16), (FP16, BF16))
MMA_SYNC_16X8X16 = WaveInstruction("MmaSync", Shape(16, 8, 16), (FP16, BF16))
WGMMA = WarpgroupInstruction("Wgmma", threads=128, rows=64, widths=range(8, 257, 8), k=16)
