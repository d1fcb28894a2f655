"""The form in which names are compared."""

from __future__ import annotations

from functools import lru_cache


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    return text.strip().lower().replace("_", "").replace("-", "")
