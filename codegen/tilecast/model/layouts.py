"""Layouts: a letter each for A, B and C, r for row-major and c for column-major."""

LAYOUTS = ("rcr",)
DEFAULT_LAYOUT = "rcr"
ANY_LAYOUT = "any"  # a fallback's
