"""What `accelerate` did."""

from __future__ import annotations

from dataclasses import dataclass, field

from tilecast.nn.replace import some_of


@dataclass
class Acceleration:
    """The lists have modules' full names. `print` gives a summary."""

    replaced: list[str] = field(default_factory=list)  # linear layers
    fused: list[str] = field(default_factory=list)  # the parents of those that run as one product
    experts: list[str] = field(default_factory=list)
    attention: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)  # each of these has the reason
    unfused: dict[str, str] = field(default_factory=dict)
    unquantized: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = [
            f"took {len(self.replaced)} linear layers with {len(self.fused)} fused products, "
            f"{len(self.experts)} mixtures of experts and {len(self.attention)} attention layers"
        ]
        for verb, reasons in (
            ("left", self.left),
            ("did not fuse the layers of", self.unfused),
            ("did not quantize", self.unquantized),
        ):
            for reason in dict.fromkeys(reasons.values()):
                lines.append(
                    f"{verb} {some_of([n for n, its in reasons.items() if its == reason])}: {reason}"
                )
        return "\n".join(lines)
