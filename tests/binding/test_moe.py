"""`library.moe`, against float64."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from kinds import BF16, NumpyKind, TorchKind, activated, factors, import_torch, need_instance, spread, wide
from packers_scaled import Layer, get, gpt_oss, put, values_of
from test_formats import weights as scaled_weights

import tilecast
from tilecast.binding.c_api import ACTIVATIONS, GATED_ACTIVATIONS
from tilecast.checkpoints import from_gpt_oss

ROUNDING = 2.0**-8  # of bf16
FORMATS = ("bf16", "int4", "mxfp4", "nvfp4", "mxfp8", "fp8", "fp8 block", "fp8 static", "fp8 alone", "int8")


@dataclass
class Mixture:
    kind: object
    weights: str = "bf16"
    activation: object = "swiglu"
    tokens: int = 7
    hidden: int = 64
    intermediate: int = 32
    experts: int = 4
    top_k: int = 2
    has_biases: bool = False
    seed: int = 0
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        random = self.random = np.random.default_rng(self.seed)
        self.x = random.normal(size=(self.tokens, self.hidden)).astype(BF16)
        self.ids = random.integers(0, max(1, self.experts), (self.tokens, self.top_k)).astype(np.int32)
        self.shares = random.uniform(0.1, 1, self.ids.shape).astype(np.float32)
        rows = self.intermediate * (2 if self.activation in GATED_ACTIVATIONS else 1)
        self.w1, self.values1 = self._stack("1", rows, self.hidden)
        self.w2, self.values2 = self._stack("2", self.hidden, self.intermediate)

    def _stack(self, which, n, k):
        shape, options, name = (self.experts, n, k), self.options, self.weights
        if self.has_biases:
            options[f"bias{which}"] = self.random.normal(size=shape[:2]).astype(BF16 if which == "1" else "f")
        if name == "bf16":
            w = (self.random.normal(size=shape) / 4).astype(BF16)
            return w, wide(w)
        if name == "int4":
            w, scales = (
                self.random.integers(0, 256, (*shape[:2], k // 2), np.uint8),
                factors((*shape[:2], k // 32), BF16),
            )
            zeros = options[f"zero_points{which}"] = self.random.integers(0, 16, scales.shape, np.uint8)
            values = values_of(w, scales, zero_points=zeros, group_size=32)
        elif name in ("mxfp4", "nvfp4", "mxfp8"):
            w, scales, values = scaled_weights(name, shape, self.seed)
            options["b_format"] = name
            if name == "nvfp4":
                options[f"global_scale{which}"] = factors((self.experts, n if which == "1" else 1, 1))
                values = values * options[f"global_scale{which}"]
        else:
            w = self.random.integers(-3, 4, shape).astype(np.int8 if name == "int8" else self.kind.fp8)
            scales = factors(
                (self.experts, -(-n // 128), -(-k // 128)) if "block" in name else (*shape[:2], 1)
            )
            values = wide(w) * (spread(scales, 128, 128, shape) if "block" in name else scales)
            options |= (
                {"group_size": 128} if "block" in name else {"input_format": None} if "alone" in name else {}
            )
            if "static" in name:
                options[f"input_scale{which}"] = np.array(0.1, np.float32)
        options[f"scale{which}"] = scales
        return w, values

    def run(self, **changes):
        arrays = {
            "x": self.x,
            "w1": self.w1,
            "w2": self.w2,
            "topk_ids": self.ids,
            "topk_weights": self.shares,
        }
        return self.kind.call(
            self.kind.library.moe, **arrays | {"activation": self.activation} | self.options | changes
        )

    def _as_multiplied(self, rows, which):
        """test_formats.py and quantize_test.cpp check the quantizer itself."""
        name = self.options.get(
            "input_format",
            self.w1.dtype.name if self.weights[:3] == "fp8" or self.weights == "int8" else None,
        )
        if name is None:
            return wide(rows)
        is_block, static = "block" in self.weights, self.options.get(f"input_scale{which}")
        codes, scales = self.kind.call(
            self.kind.library.quantize, rows.astype(BF16), name, blocks=is_block, scale=static
        )
        if name.startswith("mx"):
            return values_of(codes, scales, name)
        return wide(codes) * (spread(scales, 1, 128, codes.shape) if is_block else scales)

    def check(self, out, experts=None):
        """Each product's result is rounded to bf16, and so is their sum."""
        experts = self.ids if experts is None else experts
        exact, bound = np.zeros(self.x.shape), np.zeros(self.x.shape)
        for expert in range(self.experts):
            tokens, slots = np.nonzero(experts == expert)
            bias1, bias2 = (
                wide(self.options[name][expert]) if self.has_biases else 0 for name in ("bias1", "bias2")
            )
            first = self._as_multiplied(self.x[tokens], "1") @ self.values1[expert].T + bias1
            rows = self._as_multiplied(activated(self.activation, first), "2")
            second, shares = rows @ self.values2[expert].T + bias2, wide(self.shares[tokens, slots, None])
            np.add.at(exact, tokens, shares * second)
            np.add.at(
                bound, tokens, shares * (np.abs(rows) @ np.abs(self.values2[expert]).T + np.abs(second))
            )
        assert (out.shape, out.dtype) == (self.x.shape, BF16)
        assert np.all(np.abs(wide(out) - exact) <= ROUNDING * (bound + np.abs(exact)))


@pytest.fixture
def one_kind(request, inference):
    if inference.backend == "emulator":
        return NumpyKind(inference)
    return TorchKind(inference, request.getfixturevalue("device"))


def mixture_of(kind, weights, **sizes):
    need_instance(kind.library, *{"mxfp8": ["bf16mxfp8"]}.get(weights, []))
    return Mixture(kind, weights, **{"intermediate": 128} | sizes if "block" in weights else sizes)


@pytest.mark.parametrize("split_k", [1, 2])
@pytest.mark.parametrize("weights", FORMATS)
def test_every_format_of_weights(kind, weights, split_k):
    mixture = mixture_of(kind, weights, intermediate=256, experts=3, tokens=3, has_biases=True)
    mixture.check(mixture.run(split_k=split_k))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_activation(kind, activation):
    mixture = Mixture(kind, activation=activation, has_biases=True, hidden=256)
    mixture.check(mixture.run())


@pytest.mark.parametrize("seed", range(24))
def test_random_layers(one_kind, seed):
    random = np.random.default_rng(seed)
    weights = FORMATS[seed % len(FORMATS)]
    step = 128 if "block" in weights else 1 if weights in ("bf16", "int8") or "fp8 " in weights else 32
    hidden, intermediate = step * random.integers(1, 128 // step + 1, 2)
    mixture = mixture_of(
        one_kind,
        weights,
        activation=list(ACTIVATIONS)[random.integers(len(ACTIVATIONS))],
        tokens=random.integers(1, 50),
        hidden=hidden,
        intermediate=intermediate,
        experts=random.integers(1, 9),
        top_k=random.integers(1, 7),
        has_biases=random.integers(2),
        seed=seed,
    )
    mixture.ids[random.random(mixture.ids.shape) < 0.1] = -1
    # The check takes the first product for exact. wgmma's 14 bits could tip a value to another code of fp8.
    if one_kind.library.backend == "cuda" and weights in ("fp8", "fp8 block", "fp8 static"):
        name = "e4m3_e4m3_bf16_block_fallback" if "block" in weights else "e4m3_e4m3_bf16_fallback"
        mixture.options["instance1"] = next(each for each in one_kind.library.instances if name in each)
    mixture.check(mixture.run(split_k=random.integers(3)))


@pytest.mark.parametrize("input_format", ["mxfp4", "mxfp8"])
def test_activations_may_be_mx(other_targets, input_format):
    mixture = Mixture(NumpyKind(other_targets), "mxfp4", hidden=96, options={"input_format": input_format})
    mixture.check(mixture.run())


@pytest.mark.parametrize("empty", ["tokens", "hidden", "intermediate", "experts", "top_k"])
def test_any_size_may_be_zero(kind, empty):
    mixture = Mixture(kind, has_biases=True, **{empty: 0})
    mixture.check(mixture.run())


def test_all_tokens_may_name_one_expert_twice(kind):
    mixture = Mixture(kind, tokens=70)
    mixture.ids[:] = 2
    mixture.check(mixture.run())


@pytest.mark.parametrize("weights", ["fp8", "fp8 block"])
def test_many_tokens_are_quantized_once_for_all_their_experts(kind, weights):
    tokens = 300 if kind.library.handle.backend == "emulator" else 5000
    mixture = mixture_of(kind, weights, tokens=tokens, hidden=128, top_k=3)
    mixture.ids[4:-4] = -1
    mixture.check(mixture.run())


def test_a_popular_experts_unaligned_tokens_are_copied_in_several_passes(one_kind):
    mixture = Mixture(one_kind, tokens=280, top_k=30, hidden=9, intermediate=8, experts=1, activation="relu2")
    aligned = next(name for name in one_kind.library.instances if "_bf16_rcr_" in name)
    mixture.check(mixture.run(instance1=aligned))


def test_more_slots_than_a_block_reads_at_once(kind):
    mixture = Mixture(kind, tokens=70, top_k=60, hidden=8, intermediate=8, experts=3)
    mixture.ids[mixture.random.random(mixture.ids.shape) < 0.97] = -1
    mixture.check(mixture.run())


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_an_id_that_names_no_expert_adds_nothing(kind, dtype):
    mixture = Mixture(kind, has_biases=True)
    limits = np.iinfo(dtype)
    mixture.ids = mixture.ids.astype(dtype)
    mixture.ids[:3] = [[-1, 4], [limits.min, 1], [limits.max, 2 ** (limits.bits // 2)]]
    mixture.shares[0] = np.nan
    out = mixture.run()
    mixture.check(out)
    assert not wide(out[0]).any()


def test_an_expert_map_leaves_out_other_ranks_experts(kind):
    mixture = Mixture(kind, experts=2, top_k=3, tokens=20)
    mixture.ids = mixture.random.integers(-1, 7, mixture.ids.shape)
    expert_map = np.array([-1, 1, -1, 0, 2, -5], np.int32)
    mixture.check(mixture.run(expert_map=expert_map), np.append(expert_map, -1)[mixture.ids])


def test_a_nan_stays_with_its_token(kind):
    mixture = Mixture(kind)
    clean = mixture.run()
    mixture.x[3, 5] = np.nan
    out = wide(mixture.run())
    assert np.isnan(out[3]).all()
    np.testing.assert_array_equal(np.delete(out, 3, 0), np.delete(wide(clean), 3, 0))


def test_arrays_may_have_any_strides_and_out_may_be_x(kind):
    mixture = Mixture(kind)
    mixture.shares = mixture.shares.astype(BF16)
    expected = mixture.run()
    mixture.check(expected)
    transposed = {
        name: np.ascontiguousarray(w.swapaxes(1, 2)).swapaxes(1, 2)
        for name, w in (("w1", mixture.w1), ("w2", mixture.w2))
    }
    mixture.check(mixture.run(topk_ids=np.asfortranarray(mixture.ids), **transposed))
    mixture.check(mixture.run(x=np.pad(mixture.x, ((0, 0), (1, 2)))[:, 1:-2]))
    x = kind.put(mixture.x.copy())
    np.testing.assert_array_equal(wide(mixture.run(x=x, out=x)), wide(expected))


def test_weights_may_be_preshuffled(kind):
    mixture = Mixture(kind)
    w1, w2 = (kind.library.preshuffle(kind.put(w)) for w in (mixture.w1, mixture.w2))
    mixture.check(mixture.run(w1=w1, w2=w2))


def test_gpt_oss_runs_from_its_checkpoint(kind):
    mixture = Mixture(kind, activation="swiglu_oai", tokens=2, hidden=2880, experts=2, has_biases=True)
    mixture.x = (wide(mixture.x) / 16).astype(BF16)
    stacks = []
    for which, (n, k) in (("1", (64, 2880)), ("2", (2880, 32))):
        codes, scales, values = scaled_weights("mxfp4", (2, n, k))
        biases = mixture.options[f"bias{which}"] = mixture.options[f"bias{which}"].astype(BF16)
        stacks.append([Layer("mxfp4", codes[e], scales[e], 1, biases[e], values[e]) for e in range(2)])
        setattr(mixture, f"values{which}", values)
    tensors, config = gpt_oss(*stacks)
    experts = from_gpt_oss(put(kind, tensors), config)
    mixture.check(mixture.run(w1=experts.w1, w2=experts.w2, **get(kind, experts.keywords())))


def test_a_graph_follows_other_routes(kind):
    if kind.library.backend == "emulator":
        pytest.skip("the emulator has no graphs")
    torch, mixture = import_torch(), Mixture(kind)
    arrays = [kind.put(array) for array in (mixture.x, mixture.w1, mixture.w2, mixture.ids, mixture.shares)]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = kind.library.moe(*arrays)
    for ids in (mixture.ids, mixture.ids - 1, 0 * mixture.ids):
        arrays[3].copy_(kind.put(ids))
        graph.replay()
        mixture.check(kind.get(out), ids)


@pytest.mark.parametrize("weights", ["bf16", "int4", "fp8 block"])
def test_layers_that_overlap_see_their_own_routes(kind, weights):
    if kind.library.backend == "emulator":
        pytest.skip("the emulator's kernels never overlap")
    torch, mixture = (
        import_torch(),
        mixture_of(kind, weights, tokens=3, hidden=1024, intermediate=256, experts=16),
    )
    x, w1, w2, shares = (kind.put(array) for array in (mixture.x, mixture.w1, mixture.w2, mixture.shares))
    options = {name: kind.put(x) if isinstance(x, np.ndarray) else x for name, x in mixture.options.items()}
    routes = kind.put(mixture.random.integers(-1, 16, (200, *mixture.ids.shape)))
    alone = [kind.library.moe(x, w1, w2, ids, shares, **options).cpu() for ids in routes]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        together = [kind.library.moe(x, w1, w2, ids, shares, **options) for ids in routes]
    graph.replay()
    assert torch.equal(torch.stack(together).cpu(), torch.stack(alone))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": np.ones((2, 7, 64), BF16)}, ValueError, r"it must be \(tokens, hidden\)"),
        ({"w1": np.ones((4, 63, 64), BF16)}, ValueError, r"must be \(experts, 2 \* intermediate, hidden\)"),
        ({"w2": np.ones((4, 32, 64), BF16)}, ValueError, r"w2 is \(4, 32, 64\).* must be \(4, 64, 32\)"),
        ({"activation": "relu2"}, ValueError, r"w2 is .* must be \(4, 64, 64\)"),
        ({"activation": "glu"}, ValueError, "activation is 'glu'"),
        ({"w1": None}, TypeError, "w1 is None"),
        ({"topk_ids": np.ones((7, 2), np.int16)}, TypeError, "topk_ids has dtype int16"),
        ({"topk_weights": np.ones((7, 3), np.float32)}, ValueError, r"must be \(tokens, top_k\)"),
        ({"expert_map": np.ones(4, np.int64)}, TypeError, "expert_map has dtype int64"),
        ({"bias2": np.ones((4, 32), BF16)}, ValueError, r"bias2 is \(4, 32\)"),
        ({"scale1": np.ones((3, 5), np.float32)}, ValueError, r"scale1 is \(3, 5\)"),
        ({"b_format": "mxfp4"}, ValueError, r"w1 is .* must be \(4, 64, 32\)"),
        ({"input_scale2": np.ones((), np.float32)}, ValueError, "input_scale2 is given, and"),
        ({"input_format": "int8"}, tilecast.Error, r"int8 by bf16.*\(in the product whose B is w1\)"),
        ({"instance2": "none"}, tilecast.Error, r"no instance named .*whose B is w2"),
        ({"out": np.ones((7, 64), np.float32)}, ValueError, r"must be \(7, 64\) of bfloat16"),
    ],
)
def test_a_mistake_is_named(kind, changes, error, message):
    with pytest.raises(error, match=message):
        Mixture(kind).run(**changes)
