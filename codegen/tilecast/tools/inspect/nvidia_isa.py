"""What NVIDIA's instructions do, from their text as nvdisasm prints it."""

from __future__ import annotations

import re
from functools import cache

from tilecast.tools.inspect.kernel import Kind, Operation

_TILE_COPIES = ("UTMALDG", "UBLKCP")
_NAMES = {
    Kind.MATRIX: "HMMA IMMA QMMA HGMMA IGMMA QGMMA",
    Kind.LDS_READ: "LDS LDSM",
    Kind.LDS_WRITE: "STS STSM",
    Kind.GLOBAL_LOAD: f"LD LDG LDGSTS {' '.join(_TILE_COPIES)}",
    Kind.SCRATCH: "LDL STL",
    Kind.WAIT: "DEPBAR WARPGROUP.DEPBAR SYNCS.PHASECHK",
    Kind.BARRIER: "BAR SYNCS.ARRIVE UCGABAR_ARV UCGABAR_WAIT",
    Kind.SCALAR: "BRA BRX BSSY BSYNC BREAK CALL EXIT RET R2UR S2UR VOTEU WARPSYNC",
    Kind.NOP: "NOP",
    Kind.OTHER: "ST STG ATOM ATOMG ATOMS RED REDG LDC LDGDEPBAR ARRIVES CCTL ERRBAR FENCE MEMBAR SHFL SYNCS "
    "WARPGROUP YIELD NANOSLEEP ACQBULK PREEXIT UTMASTG UTMAPF UTMACCTL UTMACMDFLUSH UBLKPF",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_WIDTHS = {"U8": 8, "S8": 8, "U16": 16, "S16": 16, "64": 64, "128": 128}
_REGISTER_BITS = 32
_OPERAND_REGISTERS = 4
_REGISTER_OPERAND = re.compile(r"GMMA\S* R\d+, R(\d+),")
_DESTINATION = re.compile(r"(?:@\S+ )?\S+ (?:P\w+, )?R(\d+)\b")


def name_of(text: str) -> str:
    """With its modifiers, and without the predicate before it."""
    return text.split(maxsplit=2)[text.startswith("@")]


def is_multiply_add(text: str) -> bool:
    """In fp32."""
    return name_of(text).startswith("FFMA")


def is_wgmma(text: str) -> bool:
    return name_of(text).partition(".")[0].endswith("GMMA")


def ends_group(wgmma: str) -> bool:
    """Whether it names the scoreboard on which WARPGROUP.DEPBAR waits."""
    return "gsb" in wgmma


def groups_left_by(text: str) -> int | None:
    """How many committed groups of wgmmas may be in flight after a wait for them."""
    return int(text.split()[-1], 0) if text.startswith("WARPGROUP.DEPBAR") else None


def register_operand(text: str) -> range:
    """The registers of a wgmma's first operand, unless that is in shared memory."""
    found = _REGISTER_OPERAND.search(text)
    return range(int(found[1]), int(found[1]) + _OPERAND_REGISTERS) if found else range(0)


@cache
def written(text: str) -> range:
    """The vector registers that an instruction other than an MMA writes."""
    found, name = _DESTINATION.match(text), name_of(text)
    if not found or kind_of(name) is Kind.SCALAR or "SETP" in name:
        return range(0)
    is_wide = ".WIDE" in name or name == "CS2R" or name.endswith(".64")
    bits = 2 * _REGISTER_BITS if is_wide else operation(text).bits or _REGISTER_BITS
    return range(int(found[1]), int(found[1]) + max(1, bits // _REGISTER_BITS))


def operation(text: str) -> Operation:
    name = name_of(text)
    # ptxas pads with loads that can never run: `@!PT LDS RZ, [RZ]`.
    kind = Kind.NOP if text.startswith("@!PT ") else kind_of(name)
    base, *modifiers = name.split(".")
    if kind not in (Kind.LDS_READ, Kind.LDS_WRITE, Kind.GLOBAL_LOAD) or base in _TILE_COPIES:
        return Operation(text, kind, to_lds=base in _TILE_COPIES)
    if base in ("LDSM", "STSM"):  # a register for each 8x8 matrix
        return Operation(text, kind, _REGISTER_BITS * {"2": 2, "4": 4}.get(modifiers[-1], 1))
    bits = next((_WIDTHS[modifier] for modifier in modifiers if modifier in _WIDTHS), _REGISTER_BITS)
    return Operation(text, kind, bits, to_lds=base == "LDGSTS")


@cache
def kind_of(name: str) -> Kind:
    parts = name.split(".")
    known = _KINDS.get(".".join(parts[:2])) or _KINDS.get(parts[0])
    return known or (Kind.SCALAR if name.startswith("U") else Kind.VECTOR)  # U is the uniform data path
