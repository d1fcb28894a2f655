"""Layouts: a letter each for A, B and C, r for row-major and c for column-major."""

LAYOUTS = ("rcr", "rrr", "crr", "ccr", "rcc", "rrc", "crc", "ccc")
DEFAULT_LAYOUT = "rcr"
ANY_LAYOUT = "any"  # a fallback's


def majors(layout: str) -> tuple[str, str]:
    """Which side of A and of B is contiguous, as enumerators of Major in core/matrix.hpp."""
    return "mn" if layout[0] == "c" else "k", "mn" if layout[1] == "r" else "k"
