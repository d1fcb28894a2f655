// What the types ask of every instance: each code is read as its own value, and integers sum exactly.
#include <algorithm>
#include <cmath>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

void fill_with(HostMatrix& matrix, double value) {
    matrix.fill([=](int64_t /*i*/) { return value; });
}

class NarrowOperand : public testing::TestWithParam<Instance> {
protected:
    static constexpr int lines = 256;
    const int64_t k = GetParam().block_tile[2];

    /// The one code in a line that is not zero. It moves along K from line to line.
    static uint32_t code_of(const Format& format, int line) {
        const uint32_t code = line >> (8 - format.bits());
        // gfx90a multiplies 8-bit floats as fp16, whose subnormals it flushes.
        const bool flushed = std::string_view(GetParam().target) == "gfx90a" &&
                             std::abs(format.decode(code)) < power_of_two(fp16.format.min_exponent());
        return flushed ? format.encode(0) : code;
    }
};

// The other operand is ones, so each element of C is one code's value: subnormal, infinite and NaN too.
TEST_P(NarrowOperand, BringsEveryCodeToC) {
    Case in_b = case_for(GetParam(), {3, lines, k});
    in_b.inputs = [&](HostMatrix& a, HostMatrix& b) {
        fill_with(a, 1);
        fill_with(b, 0);
        for (int line = 0; line < lines; ++line)
            b.set_code(line % k, line, code_of(b.layout().type.format, line));
    };
    EXPECT_TRUE(is_correct(in_b));
    if (in_b.precision->a.format.bits() > 8) return;

    Case in_a = case_for(GetParam(), {lines, 3, k});
    in_a.inputs = [&](HostMatrix& a, HostMatrix& b) {
        fill_with(a, 0);
        fill_with(b, 1);
        for (int line = 0; line < lines; ++line)
            a.set_code(line, line % k, code_of(a.layout().type.format, line));
    };
    EXPECT_TRUE(is_correct(in_a));
}

INSTANTIATE_TEST_SUITE_P(Table, NarrowOperand,
                         testing::ValuesIn(instances_where([](const Instance& instance) {
                             return precision_of(instance).b.format.bits() <= 8;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(NarrowOperand);

class EightBitFloats : public testing::TestWithParam<Instance> {};

/// What 128 products of the byte 0x38 with itself come to, and the type with the same fields.
struct Reading {
    DataType type;
    double sum;
    DataType twin;
};
constexpr Reading readings[] = {
    {e4m3, 128, e4m3fnuz}, {e4m3fnuz, 32, e4m3}, {e5m2, 32, e5m2fnuz}, {e5m2fnuz, 8, e5m2}};

TEST_P(EightBitFloats, AreNeverReadInTheOtherEncoding) {
    Case what = case_for(GetParam(), {16, 16, 128});
    what.inputs = [](HostMatrix& a, HostMatrix& b) {
        std::ranges::fill(a.bytes(), 0x38);
        std::ranges::fill(b.bytes(), 0x38);
    };
    Trial trial(what);
    const Reading& reading = *std::ranges::find(readings, what.precision->a, &Reading::type);
    const Problem right = trial.problem;
    trial.problem.a_dtype = reading.twin.id;
    EXPECT_EQ(trial.run().code, TILECAST_UNSUPPORTED_PROBLEM);
    trial.problem.b_dtype = reading.twin.id;
    EXPECT_EQ(trial.run().code,
              what.preshuffled ? TILECAST_PRESHUFFLE_MISMATCH : TILECAST_UNSUPPORTED_PROBLEM);
    EXPECT_TRUE(trial.c_is_untouched());

    trial.problem = right;
    ASSERT_TRUE(trial.run_and_verify());
    if (!is_plain(GetParam())) return;
    EXPECT_EQ(trial.c().get(0, 0), reading.sum);
}

INSTANTIATE_TEST_SUITE_P(Table, EightBitFloats,
                         testing::ValuesIn(instances_where([](const Instance& instance) {
                             return precision_of(instance).b.is_8_bit_float() &&
                                    instance.a_dtype == instance.b_dtype &&
                                    instance.b_dtype != TILECAST_MXFP8;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EightBitFloats);

class Integers : public testing::TestWithParam<Instance> {};

// Past 2^24 an fp32 sum loses its odd terms. With an int8 B, each half of K passes it by itself.
TEST_P(Integers, SumExactlyBeyondWhatFp32Holds) {
    const Precision& precision = precision_of(GetParam());
    Case what = case_for(GetParam(), {5, 7, precision.b == int4 ? 18500 : 2200});
    what.inputs = [](HostMatrix& a, HostMatrix& b) {
        for (HostMatrix* matrix : {&a, &b}) {
            matrix->fill([seed = matrix == &a ? 1 : 2, top = matrix->layout().type.format.largest()](
                             int64_t i) { return -top - (uniform(seed, i) < 0 ? 1 : 0); });
        }
    };
    for (const int split_k : {1, 2}) {
        what.split_k = split_k;
        Trial trial(what);
        trial.provide_workspace();
        ASSERT_TRUE(trial.run_and_verify());
        EXPECT_GT(precision.c.format.load(trial.c_bytes().data(), 0), 0x1p24);
    }
}

// A 16-bit C is too coarse to show the difference.
INSTANTIATE_TEST_SUITE_P(Table, Integers, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.a_dtype == TILECAST_INT8 && is_plain(instance) &&
                                    precision_of(instance).c.format.bits() == 32;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Integers);

class Fp32Operands : public testing::TestWithParam<Instance> {};

// Each element of C is one product with 1. A way through tf32 or bf16 would lose the other factor's last
// bits.
TEST_P(Fp32Operands, KeepAllTheirBits) {
    constexpr int lines = 40;
    const int64_t k = GetParam().block_tile[2];
    for (const bool in_a : {true, false}) {
        Case what = case_for(GetParam(), {lines, lines, k});
        what.inputs = [&](HostMatrix& a, HostMatrix& b) {
            fill_with(a, in_a ? 0 : 1);
            fill_with(b, in_a ? 1 : 0);
            for (int line = 0; line < lines; ++line) {
                // The first is subnormal.
                const uint32_t code = line == 0 ? 0x12345 : fp32.format.encode(uniform(1, line)) | 1;
                in_a ? a.set_code(line, line % k, code) : b.set_code(line % k, line, code);
            }
        };
        EXPECT_TRUE(is_correct(what));
    }
}

INSTANTIATE_TEST_SUITE_P(Table, Fp32Operands, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.a_dtype == TILECAST_FP32;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Fp32Operands);

TEST(EveryType, GetsAnAnswerWhereKIsNoMultipleOfAnyTile) {
    const std::vector<Instance> kinds = one_of_each_kind();
    for (const Instance& instance : kinds) {
        Case what = case_for(instance, {128, 128, 40});
        what.split_k = 0;
        what.a = what.b = what.c = Placement::packed;
        Trial trial(what);  // which preshuffles for the instance's target
        trial.problem.instance = nullptr;
        EXPECT_TRUE(trial.run_and_verify());
        trial.poison_c();
        trial.provide_workspace();
        EXPECT_TRUE(trial.run_and_verify());
    }
    EXPECT_FALSE(kinds.empty());
}

}  // namespace
}  // namespace tilecast::support
