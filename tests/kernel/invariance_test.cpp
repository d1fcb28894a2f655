// In the batch-invariant mode a row's bits depend neither on M, nor on its place, nor on the other rows.
#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

struct Rows {
    int64_t first, count;
};

constexpr int64_t all_rows = emulated ? 300 : 4096;
constexpr Rows parts[] = {
    {0, 1}, {all_rows - 1, 1}, {131, 7}, {77, 64}, {emulated ? 170 : 1001, emulated ? 130 : 300}};

template <class T>
void skip_bytes(T*& pointer, size_t bytes) {
    if (pointer != nullptr) pointer = static_cast<const std::byte*>(pointer) + bytes;
}

/// Runs some rows of a product by themselves, as the first rows of C.
class Comparison {
public:
    explicit Comparison(const Case& what)
        : what_(what), trial_(what), whole_(trial_.problem), all_(run_whole()) {}

    Trial& trial() { return trial_; }

    /// Leaves the trial's problem ready for another call.
    void select(Rows rows) {
        Problem& problem = trial_.problem = whole_;
        const Gemm& gemm = trial_.gemm();
        problem.m = rows.count;
        skip_bytes(problem.a, gemm.a.bytes_of(rows.first * gemm.a.stride));
        skip_bytes(problem.residual, gemm.c.bytes_of(rows.first * problem.residual_stride));
        const int64_t group = gemm.a.type.group;
        const int64_t span = group != 0 ? group : scale_block;
        const int64_t scales_in_row = what_.a_scales.vary_along_k() ? (problem.k + span - 1) / span : 1;
        if (what_.a_scales.scaling != TILECAST_SCALING_TENSOR)
            skip_bytes(problem.a_scales.data, rows.first * scales_in_row * (group != 0 ? 1 : sizeof(float)));
        trial_.provide_workspace();
        rows_ = rows;
    }

    /// How many elements of the selected rows have other bits than in the whole product.
    int64_t differences() const {
        trial_.poison_c();
        check(trial_.run());
        const std::vector<uint8_t> some = trial_.c_bytes();
        const Layout& c = trial_.gemm().c;
        int64_t count = 0;
        for (int64_t row = 0; row < rows_.count; ++row) {
            for (int64_t column = 0; column < c.columns; ++column) {
                const uint32_t code = c.type.format.load_code(some.data(), c.index(row, column));
                count +=
                    code != c.type.format.load_code(all_.data(), c.index(rows_.first + row, column)) ? 1 : 0;
            }
        }
        return count;
    }

private:
    std::vector<uint8_t> run_whole() const {
        check(trial_.run());
        return trial_.c_bytes();
    }

    Case what_;
    Choosing trial_;
    Problem whole_;
    std::vector<uint8_t> all_;
    Rows rows_{};
};

/// K's second half is its first with B negated, so C is nothing but the errors of its sums. Even a 16-bit C
/// then shows any change in their order.
void cancelling_inputs(HostMatrix& a, HostMatrix& b) {
    const int64_t k = a.layout().columns;
    const auto value = [half = k / 2](const HostMatrix& matrix, uint64_t seed, int64_t line, int64_t depth) {
        const Format& format = matrix.layout().type.format;
        const int64_t index = line * half + depth % half;
        if (format.is_integer()) return round_to_whole(7 * uniform(seed, index));
        // Magnitudes far apart, or else the sums of 8-bit floats would be exact.
        return uniform(seed, index) *
               power_of_two(static_cast<int>(uniform_whole(seed + 2, index, format.bits() == 8 ? 7 : 4)));
    };
    const int64_t m = a.layout().rows;
    a.fill([&](int64_t i) {
        return a.layout().row_major ? value(a, 1, i / k, i % k) : value(a, 1, i % m, i / m);
    });
    b.fill([&](int64_t i) { return (i % k < k / 2 ? 1 : -1) * value(b, 2, i / k, i % k); });
}

Case invariant_case(const Instance& kind) {
    Case what = case_like(kind, emulated ? Size{all_rows, 16, 512} : Size{all_rows, 1024, 4096});
    what.values = Values::random;
    what.inputs = cancelling_inputs;
    what.a_scales.values = what.b_scales.values = ScaleValues::repeated;
    what.b_scales.zero_points = false;
    what.batch_invariant = true;
    return what;
}

class Invariance : public testing::TestWithParam<Instance> {
protected:
    static void check_parts(const Case& what) {
        Comparison comparison(what);
        const Plan whole = plan_of(comparison.trial().problem);
        for (const Rows rows : parts) {
            comparison.select(rows);
            const Plan part = plan_of(comparison.trial().problem);
            EXPECT_EQ(comparison.differences(), 0)
                << rows.count << " rows from " << rows.first << " by " << part.instance << " with split_k "
                << part.split_k << "; all by " << whole.instance << " with split_k " << whole.split_k
                << describe_features(what);
        }
    }
};

TEST_P(Invariance, ARowKeepsItsBitsInAnyM) { check_parts(invariant_case(GetParam())); }

TEST_P(Invariance, ARowKeepsItsBitsWithAnEpilogueAndADemandedSplit) {
    Case split = with(Recipe::silu, invariant_case(GetParam()));
    split.split_k = 3;
    // Either would drown the errors of the sums.
    split.epilogue.alpha.reset();
    split.epilogue.bias = Bias::none;
    check_parts(split);

    Case gated = with(Recipe::swiglu, invariant_case(GetParam()));
    gated.inputs = nullptr;
    if (emulated) gated.size.k = scale_block + 8;
    check_parts(gated);
}

TEST_P(Invariance, ARowKeepsItsBitsInAGroupAndWithoutWorkspace) {
    Comparison comparison(invariant_case(GetParam()));
    Trial& trial = comparison.trial();
    comparison.select({40, 23});
    trial.provide_workspace(0);
    // The mode may refuse to run without the workspace, but must not sum in another order.
    if (trial.run().code != TILECAST_SHORT_WORKSPACE) {
        EXPECT_EQ(comparison.differences(), 0);
    }

    const int32_t counts[] = {1, 0, 17, 5};
    const DeviceBuffer on_device(sizeof(counts), "the counts");
    trial.stream().upload(on_device.data(), counts, sizeof(counts));
    trial.problem.batch_count = std::ssize(counts);
    trial.problem.group_rows = on_device.data<int32_t>();
    trial.provide_workspace();
    EXPECT_EQ(comparison.differences(), 0);
}

TEST_P(Invariance, AnUnalignedAKeepsTheBitsOrAsksForWorkspace) {
    Case what = invariant_case(GetParam());
    what.size.m = 9;
    const Choosing aligned(what);
    ASSERT_TRUE(aligned.run_and_verify());

    what.a = Placement::odd;
    Choosing unaligned(what);
    ASSERT_TRUE(unaligned.run_and_verify());
    EXPECT_TRUE(unaligned.c_bytes() == aligned.c_bytes());

    unaligned.poison_c();
    unaligned.provide_workspace(0);
    if (unaligned.run().ok()) {
        EXPECT_TRUE(unaligned.c_bytes() == aligned.c_bytes());
    } else {
        EXPECT_TRUE(is_refused(unaligned, TILECAST_SHORT_WORKSPACE, "workspace"));
    }
}

TEST_P(Invariance, ARowKeepsItsBitsInAnyOrderOfAAndC) {
    Case what = invariant_case(GetParam());
    what.size.m = 24;
    const Choosing by_rows(what);
    ASSERT_TRUE(by_rows.run_and_verify());
    const HostMatrix expected = by_rows.c();

    for (const char* orders : {"rcc", "ccr", "ccc"}) {
        what.orders = orders;
        const Choosing other(what);
        ASSERT_TRUE(other.run_and_verify());
        const HostMatrix found = other.c();
        int64_t differences = 0;
        for (int64_t row = 0; row < what.size.m; ++row) {
            for (int64_t column = 0; column < what.size.n; ++column)
                differences += found.get(row, column) != expected.get(row, column) ? 1 : 0;
        }
        EXPECT_EQ(differences, 0) << orders;
    }
}

// These tests would pass on any library if their inputs did not show the order of a sum.
TEST_P(Invariance, AnotherSplitChangesTheBits) {
    Case what = invariant_case(GetParam());
    const Precision& types = *what.precision;
    if (GetParam().scale_depth == 0 && types.a.format.bits() == 8 && types.b.format.is_integer())
        GTEST_SKIP() << "these sums are exact in any order";
    what.size.m = 64;
    what.size.k = std::max<int64_t>(what.size.k, 1536);  // three of the deepest K tiles
    what.split_k = 1;
    Comparison comparison(what);
    comparison.select({0, 64});
    ASSERT_EQ(comparison.differences(), 0);
    comparison.trial().problem.split_k = 3;
    comparison.trial().provide_workspace();
    EXPECT_GT(comparison.differences(), 0);
}

/// The functors of these tests add the number of the row.
std::vector<Instance> kinds_without_functor() {
    std::vector<Instance> kinds = one_of_each_kind();
    std::erase_if(kinds, [](const Instance& kind) { return kind.functor != nullptr; });
    return kinds;
}

INSTANTIATE_TEST_SUITE_P(Chosen, Invariance, testing::ValuesIn(kinds_without_functor()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilecast::support
