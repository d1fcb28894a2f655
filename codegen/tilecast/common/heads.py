"""Where the attention modules of transformers keep their head sizes."""

from __future__ import annotations

_ATTRIBUTES = ("qk_head_dim", "head_dim", "head_size", "attention_head_size")


def head_sizes(module: object) -> tuple[int, int] | None:
    """Of Q and K, and of V. `tilecast.build` compiles attention for these, and `accelerate` asks for it."""
    size = next(filter(None, (getattr(module, name, None) for name in _ATTRIBUTES)), None)
    return (size, getattr(module, "v_head_dim", None) or size) if isinstance(size, int) else None
