// tilecast_quantize and tilecast_convert_to_fnuz, bit for bit against arithmetic in float64.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

using testing::ContainsRegex;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr int64_t block_length = 128;
constexpr DataType in_types[] = {fp16, bf16, fp32};
constexpr DataType out_types[] = {e4m3, e5m2, e4m3fnuz, e5m2fnuz, int8};
constexpr tilecast_scaling scalings[] = {TILECAST_SCALING_ROWS, TILECAST_SCALING_BLOCKS};

/// Each block has a size of its own, and its values span many binades.
double varied(int64_t row, int64_t column) {
    const auto index = static_cast<uint64_t>(row << 20 | column);
    return uniform(1, index) * power_of_two(static_cast<int>((row + column / block_length) % 7 - index % 11));
}

struct Job {
    int64_t rows, k;
    tilecast_scaling scaling = TILECAST_SCALING_ROWS;
    DataType in = bf16, out = e4m3;
    std::function<double(int64_t, int64_t)> value = varied;
    int64_t in_padding = 0, out_padding = 0;  ///< elements after each row
    size_t offset = 0;                        ///< elements before in and out
    int64_t scales_row_stride = 0, scales_k_stride = 0;
};

class Quantizing {
public:
    explicit Quantizing(const Job& job)
        : job_(job),
          span_(job.scaling == TILECAST_SCALING_BLOCKS ? block_length : job.k),
          spans_(job.scaling == TILECAST_SCALING_BLOCKS ? (job.k + block_length - 1) / block_length : 1),
          host_in_(job.rows * (job.k + job.in_padding) * job.in.format.bits() / 8, 0x7b),  // large and finite
          in_(stream_, host_in_.size(), job.offset * job.in.format.bits() / 8, 0x7b),
          out_(stream_, job.rows * (job.k + job.out_padding), job.offset),
          scales_(stream_,
                  sizeof(float) * (job.rows * spans_ == 0 ? 0 : scale_index(job.rows - 1, spans_ - 1) + 1)) {
        for (int64_t row = 0; row < job.rows; ++row) {
            for (int64_t column = 0; column < job.k; ++column)
                job.in.format.store(host_in_.data(), in_index(row, column), job.value(row, column));
        }
        if (!host_in_.empty()) in_.write(host_in_);
        call.rows = job.rows;
        call.k = job.k;
        call.in = in_.data();
        call.out = out_.data();
        call.scales = reinterpret_cast<float*>(scales_.data());
        call.in_stride = job.in_padding == 0 ? 0 : job.k + job.in_padding;
        call.out_stride = job.out_padding == 0 ? 0 : job.k + job.out_padding;
        call.scales_row_stride = job.scales_row_stride;
        call.scales_k_stride = job.scales_k_stride;
        call.in_dtype = job.in.id;
        call.out_dtype = job.out.id;
        call.scaling = job.scaling;
    }

    Quantization call;

    Status run() const { return library().quantize(call, stream_.get()); }
    bool wrote_nothing() const { return out_.is_untouched() && scales_.is_untouched(); }

    testing::AssertionResult run_and_verify() const {
        if (const Status status = run(); !status.ok()) return failure() << status.message;
        std::vector<uint8_t> codes(out_.size(), poison), scales(scales_.size(), poison);
        for (int64_t row = 0; row < job_.rows; ++row) {
            for (int64_t span = 0; span < spans_; ++span) expect_span(row, span, codes, scales);
        }
        if (!out_.guards_are_intact() || !scales_.guards_are_intact()) return failure() << "a stray write";
        if (const auto same = compare("scales", fp32.format, scales_.read(), scales); !same) return same;
        return compare("out", job_.out.format, out_.read(), codes);
    }

private:
    int64_t in_index(int64_t row, int64_t column) const { return row * (job_.k + job_.in_padding) + column; }
    int64_t scale_index(int64_t row, int64_t span) const {
        if (job_.scales_row_stride == 0 && job_.scales_k_stride == 0) return row * spans_ + span;
        return row * job_.scales_row_stride + span * job_.scales_k_stride;
    }

    void expect_span(int64_t row, int64_t span, std::vector<uint8_t>& codes,
                     std::vector<uint8_t>& scales) const {
        const int64_t first = span * span_, end = std::min(first + span_, job_.k);
        const auto value = [&](int64_t column) {
            return job_.in.format.load(host_in_.data(), in_index(row, column));
        };
        double largest = 0;
        bool is_finite = true;
        for (int64_t column = first; column < end; ++column) {
            is_finite = is_finite && std::isfinite(value(column));
            largest = std::max(largest, std::abs(value(column)));
        }
        const Format& format = job_.out.format;
        const double most = format.largest();
        const double scale = !is_finite     ? not_a_number
                             : largest == 0 ? 1
                                            : std::max(fp32.format.round(largest / most), 0x1p-126);
        fp32.format.store(scales.data(), scale_index(row, span), scale);
        for (int64_t column = first; column < end; ++column) {
            const double quotient = std::clamp(fp32.format.round(value(column) / scale), -most, most);
            format.store(codes.data(), row * (job_.k + job_.out_padding) + column,
                         format.is_integer() && std::isnan(quotient) ? 0 : quotient);
        }
    }

    /// Bit for bit, but any NaN stands for another.
    testing::AssertionResult compare(const char* name, const Format& format,
                                     const std::vector<uint8_t>& found,
                                     const std::vector<uint8_t>& expected) const {
        for (int64_t i = 0; i < std::ssize(found) * 8 / format.bits(); ++i) {
            const uint32_t ours = format.load_code(found.data(), i),
                           right = format.load_code(expected.data(), i);
            if (ours != right && !(std::isnan(format.decode(ours)) && std::isnan(format.decode(right))))
                return failure() << "element " << i << " of " << name << " is " << ours << ", not " << right;
        }
        return testing::AssertionSuccess();
    }

    testing::AssertionResult failure() const {
        return testing::AssertionFailure() << job_.rows << " x " << job_.k << ", " << job_.in.name << " to "
                                           << job_.out.name << ", a scale for " << span_ << ": ";
    }

    Job job_;
    int64_t span_, spans_;
    Stream stream_;
    std::vector<uint8_t> host_in_;
    GuardedBuffer in_, out_, scales_;
};

testing::AssertionResult quantizes(const Job& job) { return Quantizing(job).run_and_verify(); }

void expect_in_every_type(Job job) {
    for (const DataType& in : in_types) {
        for (const DataType& out : out_types) {
            job.in = in;
            job.out = out;
            EXPECT_TRUE(quantizes(job));
        }
    }
}

TEST(Quantize, TakesEveryPairOfTypes) {
    for (const tilecast_scaling scaling : scalings) expect_in_every_type({3, 328, scaling});
}

TEST(Quantize, TakesAnyK) {
    for (const tilecast_scaling scaling : scalings) {
        for (const int64_t k : {1, 7, 8, 9, 64, 127, 128, 129, 256, 500, 1000, 2048, 4099, 14336})
            EXPECT_TRUE(quantizes({k < 1000 ? 5 : 1, k, scaling}));
    }
}

TEST(Quantize, FindsTheLargestValueAnywhereInALongRow) {
    for (const int64_t k : {16384, 16385, 40000}) {
        const auto value = [&](int64_t row, int64_t column) {
            return column == row * (k - 1) / 2 ? -300 : varied(row, column);
        };
        EXPECT_TRUE(quantizes({3, k, TILECAST_SCALING_ROWS, k == 16385 ? fp32 : fp16, e4m3, value}));
    }
}

// Enough rows that teams are as small as they can be.
TEST(Quantize, TakesManyRows) {
    for (const tilecast_scaling scaling : scalings) {
        for (const int64_t k : {24, 256, 1024, 4096})
            EXPECT_TRUE(quantizes({(emulated ? 40000 : 3000000) / k + 1, k, scaling}));
    }
}

TEST(Quantize, TakesAnyAlignment) {
    for (const DataType& in : in_types) {
        for (const tilecast_scaling scaling : scalings) {
            EXPECT_TRUE(quantizes({9, 200, scaling, in, int8, varied, 8, 16}));
            EXPECT_TRUE(quantizes({9, 200, scaling, in, int8, varied, 1, 3}));
            EXPECT_TRUE(quantizes({9, 200, scaling, in, int8, varied, 0, 0, 1}));
            EXPECT_TRUE(quantizes({9, 203, scaling, in, int8, varied, 5, 5}));
        }
    }
}

TEST(Quantize, WritesScalesAtAnyStrides) {
    for (const tilecast_scaling scaling : scalings) {
        for (const auto& [row_stride, k_stride] : {std::pair{4, 1}, {1, 5}, {1, 8}, {7, 2}, {2, 9}})
            EXPECT_TRUE(quantizes({5, 300, scaling, bf16, e4m3, varied, 0, 0, 0, row_stride, k_stride}));
    }
    EXPECT_TRUE(quantizes({5, 300, TILECAST_SCALING_ROWS, bf16, e4m3, varied, 0, 0, 0, 3, 0}));
    EXPECT_TRUE(quantizes({1, 300, TILECAST_SCALING_BLOCKS, bf16, e4m3, varied, 0, 0, 0, 0, 2}));
}

TEST(Quantize, GivesAScaleOfNanToAllThatHoldsAnInfinityOrANan) {
    const auto value = [](int64_t row, int64_t column) {
        const double specials[] = {0.0, -0.0, infinity, -infinity, not_a_number};
        if (row < 5) return specials[row];
        if (row == 5) return specials[column % 5];
        return column % 9 < 5 ? specials[column % 9] : varied(row, column);
    };
    for (const tilecast_scaling scaling : scalings)
        expect_in_every_type({7, 136, scaling, bf16, e4m3, value});
}

// The other blocks of its row, and the last row, keep their scales.
TEST(Quantize, FindsOneInfinityOrNanAnywhereInARow) {
    for (const int64_t k : {300, 16500}) {
        const auto value = [&](int64_t row, int64_t column) {
            const double specials[] = {infinity, not_a_number, -infinity};
            return row < 3 && column == row * (k - 1) / 2 ? specials[row] : varied(row, column);
        };
        for (const tilecast_scaling scaling : scalings)
            EXPECT_TRUE(quantizes({4, k, scaling, fp16, k == 300 ? e4m3 : int8, value}));
    }
}

TEST(Quantize, TakesTheEndsOfTheInputsRange) {
    for (const DataType& in : in_types) {
        const double sizes[] = {in.format.largest(), in.format.smallest(), 100 * in.format.smallest(),
                                power_of_two(in.format.min_exponent() + 4)};
        const auto value = [&](int64_t row, int64_t column) {
            return sizes[row] * static_cast<double>(column - 32) / 32;
        };
        for (const DataType& out : out_types)
            EXPECT_TRUE(quantizes({4, 64, TILECAST_SCALING_ROWS, in, out, value}));
    }
}

// Each row has every tie between two codes, and its neighbours in fp32, under a scale of its own.
TEST(Quantize, RoundsTiesAsADivisionDoes) {
    for (const DataType& out : out_types) {
        const Format& format = out.format;
        const int64_t ties = format.is_integer() ? 127 : format.largest_code();
        const auto value = [&](int64_t row, int64_t column) {
            const double scale = 1 + static_cast<double>(row) / 7, sign = row % 2 == 0 ? 1 : -1;
            if (column == 3 * ties) return scale * format.largest();
            const double tie = scale * (format.decode(column / 3) + format.decode(column / 3 + 1)) / 2;
            return sign * fp32.format.decode(fp32.format.encode(tie) + column % 3 - 1);
        };
        EXPECT_TRUE(quantizes({7, 3 * ties + 1, TILECAST_SCALING_ROWS, fp32, out, value}));
    }
}

TEST(Quantize, GivesAnEmptyRowAScaleAndAnEmptyMatrixNothing) {
    EXPECT_TRUE(quantizes({3, 0}));
    for (const auto& [rows, k] : {std::pair{0, 300}, {3, 0}, {0, 0}}) {
        Quantizing empty({rows, k, TILECAST_SCALING_BLOCKS});
        empty.call.in = empty.call.out = empty.call.scales = nullptr;
        EXPECT_TRUE(succeeds(empty.run()));
    }
}

TEST(Quantize, ScalesRowsUnlessToldOtherwise) {
    Quantizing trial({3, 300});
    trial.call.scaling = 0;
    EXPECT_TRUE(trial.run_and_verify());
}

struct Mistake {
    void (*make)(Quantization&);
    tilecast_status status;
    const char* message;  ///< a regular expression
};

template <class Pointer>
Pointer past(const void* pointer, size_t bytes) {
    return reinterpret_cast<Pointer>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

// clang-format off
const Mistake mistakes[] = {
    {[](Quantization& q) { q.struct_size = 0; }, TILECAST_BAD_STRUCT_SIZE, "struct_size is 0"},
    {[](Quantization& q) { q.reserved = 1; }, TILECAST_BAD_STRUCT_SIZE, "^reserved is 1"},
    {[](Quantization& q) { q.rows = -1; }, TILECAST_BAD_SIZE, "^rows is -1"},
    {[](Quantization& q) { q.k = int64_t{1} << 31; }, TILECAST_BAD_SIZE, "^k is 2147483648"},
    {[](Quantization& q) { q.rows = q.k = 1 << 30; }, TILECAST_BAD_SIZE, "count of scales"},
    {[](Quantization& q) { q.in_dtype = TILECAST_INT8; }, TILECAST_BAD_ENUM, "^in_dtype is 5"},
    {[](Quantization& q) { q.out_dtype = TILECAST_INT4; }, TILECAST_BAD_ENUM, "^out_dtype is 6"},
    {[](Quantization& q) { q.out_dtype = 0; }, TILECAST_BAD_ENUM, "^out_dtype is 0"},
    {[](Quantization& q) { q.scaling = TILECAST_SCALING_TENSOR; }, TILECAST_BAD_ENUM, "^scaling is 1"},
    {[](Quantization& q) { q.in = nullptr; }, TILECAST_NULL_POINTER, "^in is NULL"},
    {[](Quantization& q) { q.out = nullptr; }, TILECAST_NULL_POINTER, "^out is NULL"},
    {[](Quantization& q) { q.scales = nullptr; }, TILECAST_NULL_POINTER, "^scales is NULL"},
    {[](Quantization& q) { q.in = past<void*>(q.in, 1); }, TILECAST_BAD_ALIGNMENT, "^in is at"},
    {[](Quantization& q) { q.scales = past<float*>(q.scales, 2); }, TILECAST_BAD_ALIGNMENT, "^scales is at"},
    {[](Quantization& q) { q.in_stride = 299; }, TILECAST_BAD_STRIDE, "^in_stride is 299.*300"},
    {[](Quantization& q) { q.out_stride = -300; }, TILECAST_BAD_STRIDE, "^out_stride is -300"},
    {[](Quantization& q) { q.in_stride = int64_t{1} << 62; }, TILECAST_BAD_STRIDE, "^in_stride.*overflow"},
    {[](Quantization& q) { q.scales_row_stride = 3; }, TILECAST_BAD_STRIDE, "^scales_k_stride is 0"},
    {[](Quantization& q) { q.scales_k_stride = 4; }, TILECAST_BAD_STRIDE, "^scales_row_stride is 0"},
    {[](Quantization& q) { q.scales_row_stride = -3; q.scales_k_stride = 1; }, TILECAST_BAD_STRIDE, "^scales_row_stride is -3"},
    {[](Quantization& q) { q.scales_row_stride = 2; q.scales_k_stride = 1; }, TILECAST_BAD_STRIDE, "^scales_row_stride is 2.*3"},
    {[](Quantization& q) { q.scales_row_stride = 1; q.scales_k_stride = 3; }, TILECAST_BAD_STRIDE, "^scales_k_stride is 3.*4"},
    {[](Quantization& q) { q.scales_row_stride = 1; q.scales_k_stride = INT64_MAX; }, TILECAST_BAD_STRIDE, "overflow"},
    {[](Quantization& q) { q.out = past<void*>(q.in, 0); }, TILECAST_OVERLAP, "^out overlaps in"},
    {[](Quantization& q) { q.scales = past<float*>(q.in, 2396); }, TILECAST_OVERLAP, "^scales overlaps in"},
    {[](Quantization& q) { q.scales = past<float*>(q.out, 1196); }, TILECAST_OVERLAP, "^scales overlaps out"},
};
// clang-format on

TEST(Quantize, RefusesEachMistakeAndWritesNothing) {
    Quantizing trial({4, 300, TILECAST_SCALING_BLOCKS});
    const Quantization right = trial.call;
    for (const Mistake& mistake : mistakes) {
        trial.call = right;
        mistake.make(trial.call);
        const Status status = trial.run();
        EXPECT_EQ(status.code, mistake.status) << mistake.message;
        EXPECT_THAT(status.message, ContainsRegex(mistake.message));
    }
    EXPECT_EQ(tilecast_quantize(nullptr, &right, nullptr), TILECAST_NULL_POINTER);
    EXPECT_EQ(tilecast_quantize(library().handle(), nullptr, nullptr), TILECAST_NULL_POINTER);
    EXPECT_TRUE(trial.wrote_nothing());
}

TEST(ConvertToFnuz, KeepsTheProductOfEveryFiniteCode) {
    for (const auto& [ocp, fnuz] : {std::pair{e4m3, e4m3fnuz}, {e5m2, e5m2fnuz}}) {
        std::vector<uint8_t> codes(256);
        std::iota(codes.begin(), codes.end(), 0);
        const std::vector<float> before{0.3F, -7, 0x1p-140F};
        std::vector<float> scales = before;
        ASSERT_TRUE(succeeds(
            library().convert_to_fnuz(ocp.id, codes.data(), codes.size(), scales.data(), scales.size())));
        for (uint32_t code = 0; code < codes.size(); ++code) {
            const double was = ocp.format.decode(code), is = fnuz.format.decode(codes[code]);
            EXPECT_EQ(std::isnan(is), !std::isfinite(was)) << ocp.name << " " << code;
            for (size_t i = 0; i < scales.size() && std::isfinite(was); ++i)
                EXPECT_EQ(is * scales[i], was * before[i]) << ocp.name << " " << code;
        }
    }
}

TEST(ConvertToFnuz, RefusesEachMistakeAndWritesNothing) {
    uint8_t code = 0x80;
    float scales[] = {1, std::numeric_limits<float>::max()};
    const auto convert = [](int32_t dtype, uint8_t* codes, size_t count, float* first, size_t scale_count) {
        return library().convert_to_fnuz(dtype, codes, count, first, scale_count).code;
    };
    EXPECT_EQ(tilecast_convert_to_fnuz(nullptr, TILECAST_E4M3, &code, 1, scales, 1), TILECAST_NULL_POINTER);
    EXPECT_EQ(convert(TILECAST_E4M3FNUZ, &code, 1, scales, 1), TILECAST_BAD_ENUM);
    EXPECT_EQ(convert(TILECAST_E4M3, nullptr, 1, scales, 1), TILECAST_NULL_POINTER);
    EXPECT_EQ(convert(TILECAST_E4M3, &code, 1, nullptr, 1), TILECAST_NULL_POINTER);
    EXPECT_EQ(convert(TILECAST_E4M3, &code, SIZE_MAX, scales, 1), TILECAST_BAD_SIZE);
    EXPECT_EQ(convert(TILECAST_E4M3, &code, 1, scales, SIZE_MAX / 4), TILECAST_BAD_SIZE);
    EXPECT_EQ(convert(TILECAST_E4M3, &code, 1, past<float*>(scales, 1), 1), TILECAST_BAD_ALIGNMENT);
    EXPECT_EQ(convert(TILECAST_E4M3, past<uint8_t*>(scales, 3), 1, scales, 1), TILECAST_OVERLAP);
    EXPECT_EQ(convert(TILECAST_E4M3, &code, 1, scales, 2), TILECAST_UNSUPPORTED_PROBLEM);
    EXPECT_EQ(convert(TILECAST_E4M3, nullptr, 0, nullptr, 0), TILECAST_SUCCESS);
    EXPECT_EQ(code, 0x80);
    EXPECT_EQ(scales[0], 1);
}

}  // namespace
}  // namespace tilecast::support
