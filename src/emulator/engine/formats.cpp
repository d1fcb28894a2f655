#include "engine/formats.hpp"

#include <tilecast/arch/emulator/engine.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

namespace tilecast::emulator {
namespace {

enum class Specials {
    ieee,  ///< the largest exponent means infinity or NaN
    fn,    ///< no infinity, and only a magnitude of all ones is NaN
    fnuz,  ///< no infinity, and the pattern of -0 is the only NaN
    none,
};

struct Encoding {
    int exponent_bits, fraction_bits, bias;
    Specials specials;
};

float decode(Encoding encoding, int bits) {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    const int implicit_one = 1 << encoding.fraction_bits;
    const int largest_exponent = (1 << encoding.exponent_bits) - 1;
    const int fraction = bits & (implicit_one - 1);
    const int exponent = (bits >> encoding.fraction_bits) & largest_exponent;
    const float sign = (bits >> (encoding.fraction_bits + encoding.exponent_bits)) != 0 ? -1.0F : 1.0F;

    if (encoding.specials == Specials::ieee && exponent == largest_exponent) {
        return fraction != 0 ? nan : sign * std::numeric_limits<float>::infinity();
    }
    if (encoding.specials == Specials::fn && exponent == largest_exponent && fraction == implicit_one - 1)
        return nan;
    if (encoding.specials == Specials::fnuz && sign < 0 && exponent == 0 && fraction == 0) return nan;
    return sign * std::ldexp(static_cast<float>(exponent != 0 ? implicit_one + fraction : fraction),
                             std::max(exponent, 1) - encoding.bias - encoding.fraction_bits);
}

template <class Decode>
std::vector<float> tabulate(int width, Decode value_of) {
    std::vector<float> values(size_t{1} << width);
    for (int bits = 0; float& value : values) value = value_of(bits++);
    return values;
}

template <Encoding Float>
std::span<const float> float_values() {
    static const auto values =
        tabulate(1 + Float.exponent_bits + Float.fraction_bits, [](int bits) { return decode(Float, bits); });
    return values;
}

std::span<const float> int8_values() {
    static const auto values =
        tabulate(8, [](int bits) { return static_cast<float>(static_cast<int8_t>(bits)); });
    return values;
}

}  // namespace

std::span<const float> values_of(Format format) {
    switch (format) {
        case Format::f16:
            return float_values<Encoding{5, 10, 15, Specials::ieee}>();
        case Format::bf16:
            return float_values<Encoding{8, 7, 127, Specials::ieee}>();
        case Format::e4m3:
            return float_values<Encoding{4, 3, 7, Specials::fn}>();
        case Format::e5m2:
            return float_values<Encoding{5, 2, 15, Specials::ieee}>();
        case Format::e4m3fnuz:
            return float_values<Encoding{4, 3, 8, Specials::fnuz}>();
        case Format::e5m2fnuz:
            return float_values<Encoding{5, 2, 16, Specials::fnuz}>();
        case Format::e2m1:
            return float_values<Encoding{2, 1, 1, Specials::none}>();
        case Format::i8:
            return int8_values();
        case Format::f32:
            break;
    }
    return {};
}

float smallest_normal(Format format) {
    return format == Format::f16 ? 0x1p-14F : std::numeric_limits<float>::min();
}

float from_byte(Format format, unsigned bits) { return values_of(format)[bits & 0xff]; }

float from_fp16(unsigned bits) {
    static const std::span<const float> values = values_of(Format::f16);
    return values[bits & 0xffff];
}

uint16_t to_fp16(float value) {
    constexpr int dropped_bits = 13;
    constexpr uint32_t smallest_normal = 0x38800000, rebias = (127 - 15) << 23;
    constexpr uint32_t infinity = 0x7c00, nan = 0x7e00;

    const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
    const auto bits = std::bit_cast<uint32_t>(std::abs(value));
    if (std::isnan(value)) return static_cast<uint16_t>(sign | nan);
    // Beside one half, fp32 counts in steps of fp16's smallest number, so the addition rounds.
    if (bits < smallest_normal)
        return static_cast<uint16_t>(sign | (std::bit_cast<uint32_t>(std::abs(value) + 0.5F) & 0xffff));
    const uint32_t rounded = bits - rebias + (1 << (dropped_bits - 1)) - 1 + (bits >> dropped_bits & 1);
    return static_cast<uint16_t>(sign | std::min(rounded >> dropped_bits, infinity));
}

uint16_t to_bf16(float value) {
    constexpr int quiet = 0x40;
    constexpr uint32_t half = 0x8000;

    const auto bits = std::bit_cast<uint32_t>(value);
    const uint32_t kept = bits >> 16;
    const uint32_t dropped = bits & 0xffff;
    if (std::isnan(value)) return static_cast<uint16_t>(kept | quiet);
    return static_cast<uint16_t>(dropped > half || (dropped == half && kept % 2 != 0) ? kept + 1 : kept);
}

}  // namespace tilecast::emulator
