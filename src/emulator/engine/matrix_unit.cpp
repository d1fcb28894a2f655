#include "engine/matrix_unit.hpp"

#include "engine/formats.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

namespace tilecast::emulator {
namespace {

constexpr int most_elements = 2048;
/// The columns of D that are summed together: a constant, so that they stay in the host's vector registers.
constexpr int strip = 16;

static_assert(std::ranges::all_of(matrix_instructions, [](const MatrixInstruction& row) {
    return std::max({row.m * row.k, row.n * row.k, row.m * row.n}) <= most_elements && row.n % strip == 0;
}));

/// For each element of each lane, its index in an array of [length][lines].
std::vector<int> places(LaneLayout layout, int lanes, int lines, int length) {
    const int sharers = length / layout.elements;
    std::vector<int> indices;
    for (int lane = 0; lane < lanes; ++lane) {
        for (int element = 0; element < layout.elements; ++element) {
            const int run_index = element / layout.run * sharers + lane / lines % sharers;
            indices.push_back((run_index * layout.run + element % layout.run) * lines + lane % lines);
        }
    }
    return indices;
}

template <class T>
T element_of(const void* registers, int index) {
    T value;
    std::memcpy(&value, static_cast<const std::byte*>(registers) + index * sizeof(T), sizeof(T));
    return value;
}

void gather(std::span<const Registers> lanes, const void* Registers::* operand, Format format, int elements,
            const int* place, float* matrix) {
    if (format == Format::f32) {
        for (const Registers& lane : lanes) {
            for (int i = 0; i < elements; ++i) matrix[*place++] = element_of<float>(lane.*operand, i);
        }
        return;
    }
    const std::span<const float> values = values_of(format);
    if (format == Format::e2m1) {
        for (const Registers& lane : lanes) {
            for (int i = 0; i < elements; ++i)
                matrix[*place++] = values[element_of<uint8_t>(lane.*operand, i / 2) >> i % 2 * 4 & 15];
        }
        return;
    }
    const bool wide = bytes_of(format) == 2;
    for (const Registers& lane : lanes) {
        for (int i = 0; i < elements; ++i) {
            matrix[*place++] =
                values[wide ? element_of<uint16_t>(lane.*operand, i) : element_of<uint8_t>(lane.*operand, i)];
        }
    }
}

/// As rocjitsu's exec_f32_scaled_mixed: each block's sum is scaled, and then added. The MX specification
/// makes 255 a NaN.
void add_scaled_blocks(const MatrixInstruction& instruction, std::span<const Registers> lanes, const float* a,
                       const float* b, float* d) {
    constexpr int depth = 32, bias = 127, nan = 255;
    const int m = instruction.m, n = instruction.n;
    const auto scale_of = [](const void* operand, Format format) {
        return element_of<uint8_t>(operand, format == Format::e2m1 ? depth / 2 : depth);
    };
    for (int at = 0; at < instruction.k / depth * m; ++at) {
        const int block = at / m, row = at % m, of_a = scale_of(lanes[at].a, instruction.format);
        for (int column = 0; column < n; ++column) {
            const int of_b = scale_of(lanes[block * n + column].b, instruction.b_format);
            float sum = of_a == nan || of_b == nan ? std::numeric_limits<float>::quiet_NaN() : 0;
            for (int k = block * depth; k < (block + 1) * depth; ++k)
                sum += a[k * m + row] * b[k * n + column];
            d[row * n + column] += std::ldexp(sum, of_a + of_b - 2 * bias);
        }
    }
}

/// Its products are not exact, so each is fused into the sum.
struct FmaAccumulator {
    float value;
};

// Other products are exact in fp32, so the result is the same whether or not the host fuses them.
void add(float& sum, float a, float b) { sum += a * b; }
void add(uint32_t& sum, float a, float b) { sum += static_cast<uint32_t>(static_cast<int32_t>(a * b)); }
void add(FmaAccumulator& sum, float a, float b) { sum.value = std::fma(a, b, sum.value); }

void flush(std::span<float> values, float least) {
    for (float& value : values) {
        if (std::abs(value) < least) value = std::copysign(0.0F, value);
    }
}
template <class Accumulator>
void flush(std::span<Accumulator> /*never_flushed*/, float /*least*/) {}

}  // namespace

MatrixUnit::MatrixUnit(const MatrixInstruction& instruction)
    : instruction_(instruction),
      a_places_(places(instruction.inputs, instruction.lanes(), instruction.m, instruction.k)),
      b_places_(places(instruction.b_inputs, instruction.lanes(), instruction.n, instruction.k)),
      accumulator_places_(
          places(instruction.accumulators, instruction.lanes(), instruction.n, instruction.m)) {}

const MatrixUnit& MatrixUnit::of(int row) {
    static const std::vector<MatrixUnit> units(std::begin(matrix_instructions),
                                               std::end(matrix_instructions));
    return units[row];
}

std::optional<int> MatrixUnit::find_bad_copy(std::span<const Registers> lanes) const {
    const int elements = instruction_.inputs.elements;
    const int originals = instruction_.m * instruction_.k / elements;
    for (int lane = originals; lane < std::ssize(lanes); ++lane) {
        const Registers& original = lanes[lane % originals];
        if (std::memcmp(lanes[lane].a, original.a, elements * bytes_of(instruction_.format)) != 0 ||
            std::memcmp(lanes[lane].b, original.b, elements * bytes_of(instruction_.format)) != 0) {
            return lane;
        }
    }
    return std::nullopt;
}

void MatrixUnit::multiply(Isa isa, std::span<const Registers> lanes) const {
    if (instruction_.format == Format::i8) {
        multiply_as<uint32_t>(lanes, false);  // unsigned, to wrap as the hardware does
    } else if (instruction_.format == Format::f32) {
        multiply_as<FmaAccumulator>(lanes, false);
    } else {
        // MIOpen's "MI200 MFMA behavior specifics": these flush subnormal inputs and outputs to zero.
        // By rocjitsu's gfx11_dot2.h, RDNA 3 does so in bf16.
        multiply_as<float>(lanes,
                           isa == Isa::cdna2 || (isa == Isa::rdna3 && instruction_.format == Format::bf16));
    }
}

template <class Accumulator>
void MatrixUnit::multiply_as(std::span<const Registers> lanes, bool flushes) const {
    constexpr float smallest_sum = std::numeric_limits<float>::min();
    const auto [name, isas, m, n, k, format, input_layout, accumulator_layout, is_scaled, b_format,
                b_layout] = instruction_;
    float a[most_elements];
    float b[most_elements];
    Accumulator d[most_elements];

    gather(lanes, &Registers::a, format, input_layout.elements, a_places_.data(), a);
    gather(lanes, &Registers::b, b_format, b_layout.elements, b_places_.data(), b);
    for (const int* place = accumulator_places_.data(); const Registers& lane : lanes) {
        for (int i = 0; i < accumulator_layout.elements; ++i)
            d[*place++] = element_of<Accumulator>(lane.accumulators, i);
    }

    if (flushes) {
        flush(std::span(a, m * k), smallest_normal(format));
        flush(std::span(b, n * k), smallest_normal(format));
        flush(std::span(d, m * n), smallest_sum);
    }

    if constexpr (std::is_same_v<Accumulator, float>) {
        if (is_scaled) add_scaled_blocks(instruction_, lanes, a, b, d);
    }
    for (int row = 0; row < m && !is_scaled; ++row) {
        for (int column = 0; column < n; column += strip) {
            Accumulator accumulators[strip];
            std::memcpy(accumulators, &d[row * n + column], sizeof(accumulators));
            for (int step = 0; step < k; ++step) {
                const float left = a[step * m + row];
                const float* right = &b[step * n + column];
                for (int i = 0; i < strip; ++i) add(accumulators[i], left, right[i]);
            }
            std::memcpy(&d[row * n + column], accumulators, sizeof(accumulators));
        }
    }
    if (flushes) flush(std::span(d, m * n), smallest_sum);

    for (const int* place = accumulator_places_.data(); const Registers& lane : lanes) {
        for (int i = 0; i < accumulator_layout.elements; ++i) {
            std::memcpy(static_cast<std::byte*>(lane.accumulators) + i * sizeof(Accumulator), &d[*place++],
                        sizeof(Accumulator));
        }
    }
}

}  // namespace tilecast::emulator
