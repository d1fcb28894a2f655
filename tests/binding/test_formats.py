"""MXFP4, NVFP4 and MXFP8, 8-bit weights with 16-bit activations, and static scales."""

import ml_dtypes
import numpy as np
import pytest
from kinds import BF16, NumpyKind, assert_rounded, factors, integers, need_instance, product, wide
from packers_scaled import E2M1, FP8, Layer, get, modelopt, put, values_of

import tilecast
from tilecast.checkpoints import from_modelopt

M, N, K = 5, 37, 96
LARGEST = {"mxfp4": 6, "mxfp8": 448}


def weights(b_format, shape=(N, K), seed=0):
    """Codes and scales, and the values that they stand for."""
    random = np.random.default_rng([seed, *shape])
    *rows, k = shape
    if b_format == "mxfp8":
        codes = integers(shape, FP8, seed)
    else:
        codes = random.integers(0, 256, (*rows, k // 2), np.uint8)
    if b_format == "nvfp4":
        scales = factors((*rows, k // 16), FP8, seed)
    else:
        scales = random.integers(123, 129, (*rows, k // 32), np.uint8)
    return codes, scales, values_of(codes, scales, b_format)


@pytest.mark.parametrize("b_format", ["mxfp4", "nvfp4", "mxfp8"])
def test_weights_are_read_as_checkpoints_store_them(kind, b_format):
    need_instance(kind.library, f"bf16{b_format}")
    a, (b, scales, values) = integers((M, K)), weights(b_format)
    for given in (scales, scales.view(np.uint8), np.asfortranarray(scales)):
        c = kind.gemm(a, b, scale_b=given, b_format=b_format, alpha=0.5)
        assert_rounded(c, 0.5 * product(a, values))


def test_e8m0_may_have_its_own_type(kind):
    if not isinstance(kind, NumpyKind) and not hasattr(kind.torch, "float8_e8m0fnu"):
        pytest.skip("this PyTorch lacks the type")
    a, (b, scales, values) = integers((M, K)), weights("mxfp4")
    c = kind.gemm(a, b, scale_b=scales.view(ml_dtypes.float8_e8m0fnu), b_format="mxfp4")
    assert_rounded(c, product(a, values))


@pytest.mark.parametrize(("byte", "factor"), [(0, 2.0**126), (1, 2.0**100), (253, 2.0**-100), (254, 2.0**-4)])
def test_the_ends_of_e8m0_keep_their_values(kind, byte, factor):
    b = np.tile(np.arange(16, dtype=np.uint8)[:, None], 16)
    a = (np.eye(1, 32) * factor).astype(BF16)
    c = kind.gemm(a, b, scale_b=np.full((16, 1), byte, np.uint8), b_format="mxfp4")
    np.testing.assert_array_equal(wide(c)[0], E2M1 * 2.0 ** (byte - 127) * factor)


def test_a_scale_of_255_spoils_only_its_own_column(kind):
    b, scales, _ = weights("mxfp4")
    b[3], scales[3, 1] = 0, 255
    c = wide(kind.gemm(integers((M, K)), b, scale_b=scales, b_format="mxfp4"))
    np.testing.assert_array_equal(np.isnan(c), np.tile(np.arange(N) == 3, (M, 1)))


@pytest.mark.parametrize("shape", [(), (N,), (2, 1, 1), (2, N, 1)])
def test_a_global_scale_multiplies(kind, shape):
    a, (b, scales, values) = integers((M, K)), weights("nvfp4", (2, N, K))
    overall = factors(shape)
    c = kind.gemm(a, b, scale_b=scales, b_format="nvfp4", global_scale=overall)
    assert_rounded(c, product(a, values * wide(overall).reshape(shape if len(shape) != 1 else (N, 1))))


def test_4_bit_floats_may_be_preshuffled(kind):
    need_instance(kind.library, "bf16nvfp4", "preshuffle")
    a, (b, scales, values) = integers((M, K)), weights("nvfp4")
    shuffled = kind.library.preshuffle(kind.put(b), b_format="nvfp4")
    assert_rounded(kind.gemm(a, shuffled, scale_b=scales), product(a, values))
    with pytest.raises(ValueError, match=r"b_format is 'mxfp4', and b is 'v1 .* nvfp4 37x96'"):
        kind.gemm(a, shuffled, scale_b=scales, b_format="mxfp4")


def test_a_converted_layer_is_ready_for_gemm(kind):
    layer = Layer.random("nvfp4", N, K)
    tensors, config = modelopt(layer)
    w, a = from_modelopt(put(kind, tensors), config), integers((M, K))
    c = kind.gemm(a, w.b, **get(kind, w.keywords()))
    assert_rounded(c, product(a, layer.weights) + wide(layer.bias))


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"b_format": None}, TypeError, "scale_b has dtype uint8.* name their b_format"),
        ({"b_format": "fp4"}, ValueError, "b_format is 'fp4'; it must be None or one of 'mxfp4', 'nvfp4'"),
        ({"b_format": "nvfp4"}, ValueError, r"for nvfp4 it must be \(37, 6\)"),
        ({"scale_b": None}, ValueError, "b is mxfp4, which needs an array of scales"),
        ({"scale_b": np.ones((N, 3), np.float32)}, TypeError, "b is mxfp4, and scale_b has dtype float32"),
        ({"b": np.ones((N, K), BF16)}, TypeError, "b_format is 'mxfp4', and b has dtype bfloat16"),
        ({"b": np.ones((N, K), np.uint8)}, ValueError, r"must be \(N, 48\)"),
        ({"group_size": 64}, ValueError, "that of mxfp4 is 32"),
        ({"zero_points": np.ones((N, 3), np.uint8)}, tilecast.Error, "mxfp4 has none"),
        ({"a_format": "nvfp4"}, ValueError, "a_format is 'nvfp4'"),
    ],
)
def test_a_mistake_is_named(kind, changes, error, message):
    b, scales, _ = weights("mxfp4")
    with pytest.raises(error, match=message):
        kind.gemm(**{"a": integers((M, K)), "b": b, "scale_b": scales, "b_format": "mxfp4", **changes})


@pytest.mark.parametrize("is_float", [True, False])
def test_8_bit_weights_take_16_bit_activations(kind, is_float):
    b = np.random.default_rng(0).uniform(-127, 127, (N, K)).astype(kind.fp8 if is_float else np.int8)
    a, scales = integers((M, K)), factors((N, 1))
    assert_rounded(kind.gemm(a, b, scale_b=scales), product(a, wide(b) * scales))


def activations(shape):
    random = np.random.default_rng(shape)
    return (random.normal(size=shape) * 2.0 ** random.integers(-20, 20, (shape[0], 1))).astype(np.float32)


@pytest.mark.parametrize("k", [1, 31, 64, 77])
@pytest.mark.parametrize("name", LARGEST)
def test_mx_scales_are_the_least_that_clip_nothing(kind, name, k):
    x = activations((9, k))
    x[:6, 0] = LARGEST[name] * 4, np.nextafter(np.float32(LARGEST[name] * 4), np.inf), 3e38, 1e-40, 0, -2.5
    x[:6, 1:] = np.minimum(np.abs(x[:6, :1]), np.abs(x[:6, 1:]))
    codes, scales = kind.call(kind.library.quantize, x, name)

    blocks = np.pad(wide(x), ((0, 0), (0, -k % 32))).reshape(len(x), -1, 32)
    exponents = np.ceil(np.log2(np.maximum(np.abs(blocks).max(-1) / LARGEST[name], 2.0**-127)))
    np.testing.assert_array_equal(scales, exponents + 127)
    rounded = (blocks / 2.0 ** exponents[..., None]).astype(
        FP8 if name == "mxfp8" else ml_dtypes.float4_e2m1fn
    )
    found = codes if name == "mxfp8" else E2M1[np.stack((codes & 15, codes >> 4), -1).reshape(len(x), -1)]
    assert found.shape[1] == (k if name == "mxfp8" else k + k % 2)
    np.testing.assert_array_equal(wide(found), wide(rounded).reshape(len(x), -1)[:, : found.shape[1]])


@pytest.mark.parametrize("name", LARGEST)
def test_an_mx_scale_carries_what_is_not_finite(kind, name):
    x = np.ones((1, 96), BF16)
    x[0, 5], x[0, 70] = np.nan, -np.inf
    np.testing.assert_array_equal(kind.call(kind.library.quantize, x, name)[1] == 255, [[True, False, True]])


@pytest.mark.parametrize(
    ("a_format", "b_format"), [("mxfp4", "mxfp4"), ("mxfp8", "mxfp8"), ("mxfp8", "mxfp4")]
)
def test_both_operands_may_be_mx(other_targets, a_format, b_format):
    b, scale_b, values = weights(b_format, (N, 160))
    a, scale_a = other_targets.quantize(
        np.random.default_rng(0).normal(size=(2, M, 160)).astype(BF16), a_format
    )
    c = other_targets.gemm(a, b, scale_a=scale_a, scale_b=scale_b, a_format=a_format, b_format=b_format)
    assert_rounded(c, product(values_of(a, scale_a, a_format), values))


@pytest.mark.parametrize("is_float", [True, False])
def test_a_static_scale_divides_and_saturates(kind, is_float):
    dtype = kind.fp8 if is_float else np.int8
    largest = float(ml_dtypes.finfo(dtype).max) if is_float else 127
    x = (np.random.default_rng(0).normal(size=(3, 300)) * largest / 6).astype(np.float32)
    x[0, :3] = np.inf, -3e38, 1e-30
    scale = np.array(0.3, np.float32)
    exact = np.clip(wide(x) / wide(scale), -largest, largest)
    for given in (scale, 0.3):
        codes, returned = kind.call(kind.library.quantize, x, np.dtype(dtype).name, scale=given)
        np.testing.assert_array_equal(wide(codes), wide(exact.astype(dtype)) if is_float else np.rint(exact))
        assert returned == scale
    with pytest.raises(ValueError, match="give only one"):
        kind.call(kind.library.quantize, x, "int8", scale=scale, blocks=True)
    with pytest.raises(ValueError, match=r"scale is \(3,\); a static scale is one number"):
        kind.call(kind.library.quantize, x, "int8", scale=factors((3,)))
