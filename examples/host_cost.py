"""Times the host's part of an eager call of a linear layer, PyTorch's and tilecast's.

python examples/host_cost.py build/lib/libtilecast_gemm.so
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Sequence

import torch
from torch import nn

import tilecast
from tilecast.nn import Linear


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("library", help="a library that tilecast built")
    parser.add_argument("--size", type=int, default=1024, help="N and K, so small that the GPU keeps up")
    parser.add_argument("--calls", type=int, default=200, help="in a round, too few to fill the GPU's queue")
    parser.add_argument("--rounds", type=int, default=51, help="in which the layers take turns")
    options = parser.parse_args(arguments)
    library = tilecast.load(options.library)
    device, runtime = ("cpu", torch.cpu) if library.backend == "emulator" else ("cuda", torch.cuda)

    theirs = nn.Linear(options.size, options.size, bias=False, device=device, dtype=torch.bfloat16)
    layers: dict[str, nn.Module] = {"nn.Linear": theirs}
    for quantize in (None, "fp8"):
        layers[quantize or "bf16"] = Linear.from_linear(library, theirs, quantize=quantize)
    print("microseconds a call" + "".join(f"{name:>11}" for name in layers))
    for shape in ((1, options.size), (16, 1, options.size)):
        x = torch.randn(shape, device=device, dtype=torch.bfloat16)
        samples: dict[str, list[float]] = {name: [] for name in layers}
        with torch.no_grad():
            for _ in range(options.rounds):
                for name, layer in layers.items():
                    runtime.synchronize()
                    start = time.perf_counter()
                    for _ in range(options.calls):
                        layer(x)
                    samples[name].append((time.perf_counter() - start) / options.calls)
        print(
            f"{shape!s:19}" + "".join(f"{1e6 * statistics.median(each):11.1f}" for each in samples.values())
        )


if __name__ == "__main__":
    main()
