"""Times a transformers model with random weights, as it is and after `accelerate`.

python examples/model_speed.py build/lib/libtilecast_gemm.so
"""

from __future__ import annotations

import argparse
import copy
import json
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

import torch
import transformers
from torch import Tensor

import tilecast
from tilecast.nn import accelerate

ROUND_SECONDS = 0.02
BF16_MARGIN = 1.5  # ours may be this many times as far from the fp32 result as PyTorch's is
FEW_TOKENS = 16  # up to which transformers' batched_mm, which copies an expert for each choice, may win

_HEADS = {"num_attention_heads": 32, "head_dim": 128}
MODELS: dict[str, dict[str, Any]] = {
    "llama-3-8b": {
        "model_type": "llama",
        "hidden_size": 4096,
        "intermediate_size": 14336,
        **_HEADS,
        "num_key_value_heads": 8,
    },
    "qwen3-30b-a3b": {
        "model_type": "qwen3_moe",
        "hidden_size": 2048,
        "moe_intermediate_size": 768,
        **_HEADS,
        "num_key_value_heads": 4,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "norm_topk_prob": True,
    },
}
Step = Callable[[], Tensor]


class Case(NamedTuple):
    sequences: int
    tokens: int
    cached: int = 0

    @classmethod
    def parse(cls, text: str) -> Case:
        sizes, _, cached = text.partition("+")
        sequences, tokens = map(positive, sizes.split("x"))
        return cls(sequences, tokens, positive(cached) if cached else 0)

    def __str__(self) -> str:
        return f"{self.sequences}x{self.tokens}" + (f"+{self.cached}" if self.cached else "")


def make_model(name: str, layers: int) -> Any:
    """Without an output head, and with few embeddings."""
    if name in MODELS:
        settings = MODELS[name]
    else:
        with open(name, "rb") as file:
            settings = json.load(file)
    settings = settings | {"num_hidden_layers": layers, "vocab_size": 1024, "pad_token_id": None}
    if "layer_types" in settings:
        settings["layer_types"] = settings["layer_types"][:layers]
    config = transformers.AutoConfig.for_model(**settings)
    return transformers.AutoModel.from_config(config, dtype=torch.bfloat16).eval()


def make_step(model: Any, case: Case) -> Step:
    """With the same tokens and the same cache for any model."""
    torch.manual_seed(1)
    config, ids = model.config, torch.randint(model.config.vocab_size, case[:2])
    if not case.cached:
        return lambda: model(ids, use_cache=False).last_hidden_state
    cache = transformers.StaticCache(config, max_cache_len=case.cached + case.tokens)
    for layer in range(config.num_hidden_layers):
        shape = (2, case.sequences, config.num_key_value_heads, case.cached, config.head_dim)
        cache.update(*torch.randn(shape, dtype=torch.bfloat16).to(model.dtype), layer)
    if any(cache.is_sliding):
        raise ValueError(f"the case {case} has a cache, which cannot be rewound for a sliding window")
    lengths = [layer.cumulative_length for layer in cache.layers]

    def step() -> Tensor:
        output: Tensor = model(ids, past_key_values=cache).last_hidden_state
        torch._foreach_sub_(lengths, case.tokens)  # so that each replay is the same step
        return output

    return step


def capture(step: Step) -> Step:
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        output = step()

    def replay(inputs: Step = step) -> Tensor:  # the graph needs the step's tensors to stay
        graph.replay()
        return output

    return replay


def median_microseconds(steps: Sequence[Step], rounds: int, on_gpu: bool) -> list[float]:
    """The steps take turns, so that a change of clock speed meets them all."""

    def seconds(step: Step, repeats: int) -> float:
        wait = torch.cuda.synchronize if on_gpu else torch.cpu.synchronize
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        wait()
        return (time.perf_counter() - start) / repeats

    repeats = max(1, round(ROUND_SECONDS / max(seconds(step, 1) for step in steps)))
    samples: list[list[float]] = [[] for _ in steps]
    for turn in range(rounds):
        for index in range(len(steps))[:: -1 if turn % 2 else 1]:
            samples[index].append(seconds(steps[index], repeats))
    return [1e6 * statistics.median(times) for times in samples]


def distance(x: Tensor, reference: Tensor) -> float:
    return float(torch.dist(x.float(), reference) / torch.linalg.vector_norm(reference))


def compare(name: str, library: Any, options: argparse.Namespace) -> bool:
    """Prints a model's rows, and says whether ours in bf16 is as exact as PyTorch's."""
    on_gpu, matches = library.backend != "emulator", True
    prepare = capture if on_gpu else lambda step: step
    torch.manual_seed(0)
    theirs = make_model(name, options.layers)
    exact = copy.deepcopy(theirs).float()
    exact.set_experts_implementation("eager")
    references = [make_step(exact, case)() for case in options.cases]
    del exact

    for form in options.formats:
        ours = copy.deepcopy(theirs)
        has_experts = bool(accelerate(ours, library, None if form == "bf16" else form).experts)
        for case, reference in zip(options.cases, references):
            steps = [prepare(make_step(ours, case))]
            ways = (
                ["grouped_mm", "batched_mm"] if case.sequences * case.tokens <= FEW_TOKENS else ["grouped_mm"]
            )
            for way in ways if has_experts and on_gpu else ["eager"]:
                theirs.set_experts_implementation(way)
                steps.append(prepare(make_step(theirs, case)))
            our_error, their_error = (distance(step(), reference) for step in steps[:2])
            our_time, *their_times = median_microseconds(steps, options.rounds, on_gpu)
            # With experts, a last place can change a route on either side.
            is_wrong = form == "bf16" and not has_experts and not our_error <= BF16_MARGIN * their_error
            matches &= not is_wrong
            print(
                f"{name[-14:]:14} {form:9} {case!s:10} {min(their_times):9.0f} {our_time:9.0f} "
                f"{min(their_times) / our_time:6.2f} {their_error:9.1e} {our_error:8.1e}",
                *["WRONG"] * is_wrong,
                flush=True,
            )
    return matches


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def read_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    cases = "1x1 16x1 128x1 1x2048 1x1+4096 16x1+4096"
    add("library", help="a library that tilecast built")
    add("--models", nargs="+", default=list(MODELS), help=f"{', '.join(MODELS)}, or a config.json's path")
    add("--formats", nargs="+", default=["bf16"], help="bf16, the default, or values of `quantize`")
    add(
        "--cases",
        nargs="+",
        type=Case.parse,
        default=list(map(Case.parse, cases.split())),
        help=f"SEQUENCESxTOKENS, and +KEYS for a cache (default: {cases})",
    )
    add("--layers", type=positive, default=8, help="of each model (default: 8)")
    add("--rounds", type=positive, default=15, help="how many times each is timed (default: 15)")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = read_options(arguments)
    library = tilecast.load(options.library)
    on_gpu = library.backend != "emulator"
    if on_gpu and not torch.cuda.is_available():
        raise ValueError(f"{options.library} is a {library.backend} library, and PyTorch finds no GPU")
    place = (
        f"{torch.cuda.get_device_name()}, as graphs" if on_gpu else "the emulator, whose times mean nothing"
    )
    print(f"PyTorch {torch.__version__} and transformers {transformers.__version__} in bf16, on {place}")
    print(f"{f'microseconds, {options.layers} layers':>55}{'error against fp32':>26}")
    print("model          ours in   case         PyTorch      ours  ratio   PyTorch     ours")
    with torch.no_grad(), torch.device("cuda" if on_gpu else "cpu"):
        results = [compare(name, library, options) for name in options.models]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, TypeError, ValueError, tilecast.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
