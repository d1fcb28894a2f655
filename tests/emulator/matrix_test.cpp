// Matrix instructions, against the lane layouts that AMD's matrix instruction calculator prints.
#include "harness.hpp"

#include "engine/formats.hpp"
#include "engine/matrix_unit.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

namespace tilecast::emulator::test {
namespace {

struct Place {
    char matrix;
    int row, column, lane, byte;
};

std::vector<Place> read_places(const std::filesystem::path& path) {
    std::ifstream file(path);
    std::string header;
    std::getline(file, header);
    std::vector<Place> places;
    Place place{};
    char comma = 0;
    for (int vgpr = 0, low = 0, high = 0; file >> place.matrix >> comma >> place.row >> comma >>
                                          place.column >> comma >> place.lane >> comma >> vgpr >> comma >>
                                          low >> comma >> high;) {
        place.byte = vgpr * 4 + low / 8;
        places.push_back(place);
    }
    return places;
}

struct Lane {
    std::array<std::byte, 64> a, b, sums;
};

void put_input(std::byte* to, Format format, int value) {
    const auto values = values_of(format);
    const auto bits =
        static_cast<uint16_t>(std::ranges::find(values, static_cast<float>(value)) - values.begin());
    if (bytes_of(format) == 2) std::memcpy(to, &bits, 2);
    if (bytes_of(format) == 1) *to = static_cast<std::byte>(bits);
}

/// Places random integers in registers as `file` says, and expects their product where it says.
template <class Multiply>
void expect_layouts(const MatrixInstruction& instruction, const char* family, Multiply multiply) {
    const auto file = std::filesystem::path(LANE_LAYOUTS) / family / (std::string(instruction.name) + ".csv");
    SCOPED_TRACE(file);
    const std::vector<Place> places = read_places(file);
    ASSERT_EQ(std::ssize(places),
              instruction.lanes() * (2 * instruction.inputs.elements + instruction.sums.elements));

    std::minstd_rand random(places.size());
    int a[32][32];
    int b[32][32];
    int c[32][32];
    for (auto* matrix : {a, b, c}) {
        for (int i = 0; i < 32 * 32; ++i) matrix[i / 32][i % 32] = static_cast<int>(random() % 15) - 7;
    }
    const auto sum_bits = [&](int sum) {
        return instruction.a == Format::i8 ? sum : bit_cast<int>(static_cast<float>(sum));
    };

    std::vector<Lane> lanes(instruction.lanes());
    for (const auto& [matrix, row, column, lane, byte] : places) {
        const int sum = sum_bits(c[row][column]);
        if (matrix == 'A') put_input(&lanes[lane].a[byte], instruction.a, a[row][column]);
        if (matrix == 'B') put_input(&lanes[lane].b[byte], instruction.b, b[row][column]);
        if (matrix == 'D') std::memcpy(&lanes[lane].sums[byte], &sum, sizeof(sum));
    }
    multiply(lanes);
    for (const auto& [matrix, row, column, lane, byte] : places) {
        if (matrix != 'D') continue;
        int expected = c[row][column];
        for (int k = 0; k < instruction.k; ++k) expected += a[row][k] * b[k][column];
        int actual = 0;
        std::memcpy(&actual, &lanes[lane].sums[byte], sizeof(actual));
        ASSERT_EQ(actual, sum_bits(expected)) << "row " << row << ", column " << column;
    }
}

class EmulatedLayouts : public testing::Test {
    void SetUp() override {
        if (!std::filesystem::exists(LANE_LAYOUTS))
            GTEST_SKIP() << "AMD's tables are not in " << LANE_LAYOUTS;
    }
};

TEST_F(EmulatedLayouts, OfEveryInstructionAreAmds) {
    for (int row = 0; row < std::ssize(matrix_instructions); ++row) {
        expect_layouts(matrix_instructions[row], "cdna3", [&](std::vector<Lane>& lanes) {
            const auto kernel = [&](unsigned i) {
                multiply(row, &lanes[i].a, &lanes[i].b, &lanes[i].sums, {});
            };
            EXPECT_EQ(run<64>(kernel), "");
        });
    }
}

template <int N>
void expect_wrapper(int row, Floats<N> (*wrapper)(Words<2>, Words<2>, Floats<N>, Where)) {
    expect_layouts(matrix_instructions[row], "cdna3", [&](std::vector<Lane>& lanes) {
        const auto kernel = [&](unsigned i) {
            Words<2> a;
            Words<2> b;
            Floats<N> sums;
            std::memcpy(&a, &lanes[i].a, sizeof(a));
            std::memcpy(&b, &lanes[i].b, sizeof(b));
            std::memcpy(&sums, &lanes[i].sums, sizeof(sums));
            sums = wrapper(a, b, sums, {});
            std::memcpy(lanes[i].sums.data(), &sums, sizeof(sums));
        };
        EXPECT_EQ(run<64>(kernel), "");
    });
}

TEST_F(EmulatedLayouts, OfEveryWrapperAreAmds) {
    expect_wrapper<16>(instruction_named("v_mfma_f32_32x32x8_f16"),
                       [](auto... x) { return mfma_f32_32x32x8_f16(x...); });
    expect_wrapper<16>(instruction_named("v_mfma_f32_32x32x8_bf16"),
                       [](auto... x) { return mfma_f32_32x32x8_bf16(x...); });
    expect_wrapper<4>(instruction_named("v_mfma_f32_16x16x16_f16"),
                      [](auto... x) { return mfma_f32_16x16x16_f16(x...); });
    expect_wrapper<4>(instruction_named("v_mfma_f32_16x16x16_bf16"),
                      [](auto... x) { return mfma_f32_16x16x16_bf16(x...); });
}

TEST_F(EmulatedLayouts, CanDescribeWmma) {
    const auto expect = [](const char* family, LaneLayout inputs, LaneLayout sums) {
        const MatrixInstruction wmma{
            "v_wmma_f32_16x16x16_f16", 16, 16, 16, Format::f16, Format::f16, inputs, sums};
        expect_layouts(wmma, family, [&](std::vector<Lane>& lanes) {
            std::vector<Registers> registers;
            registers.reserve(lanes.size());
            for (Lane& lane : lanes) registers.push_back({&lane.a, &lane.b, &lane.sums});
            MatrixUnit(wmma).multiply(registers);
        });
    };
    expect("rdna3", {16, 16}, {8, 1});
    expect("rdna4", {8, 4}, {8, 8});
}

}  // namespace
}  // namespace tilecast::emulator::test
