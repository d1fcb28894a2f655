// A whole GEMM on the builtins alone: all parts of the engine together, and its speed.
#include "harness.hpp"

#include <tilecast/emulator/testing.hpp>

#include <chrono>
#include <random>

namespace tilecast::emulator::test {
namespace {

/// C = A · Bᵀ on square matrices, in tiles of 64x64x32 shared by 2x2 waves.
struct Gemm {
    static constexpr int threads = 256;
    static constexpr unsigned tile = 64;
    static constexpr unsigned row_bytes = 64;

    struct Arguments {
        const uint16_t* a;
        const uint16_t* b;
        float* c;
        unsigned size;

        template <class F>
        void for_each_region(F f) const {
            const int64_t n = size;
            f("A", a, n, n * 2, n * 2, false);
            f("B", b, n, n * 2, n * 2, false);
            f("C", c, n, n * 4, n * 4, true);
        }
    };

    static void run(const Arguments& arguments) {
        const auto [a, b, c, size] = arguments;
        const unsigned thread = workitem_id();
        const unsigned lane = thread % 64;
        const unsigned wave = read_first_lane(thread / 64);
        const unsigned m = workgroup_id() / (size / tile) * tile;
        const unsigned n = workgroup_id() % (size / tile) * tile;
        const unsigned a_tile = lds_allocate<2 * tile * row_bytes>();
        const unsigned b_tile = a_tile + tile * row_bytes;

        Floats<16> sums{};
        for (unsigned k = 0; k < size * 2; k += row_bytes) {
            const auto load = [&](const uint16_t* matrix, unsigned row) {
                return buffer_load_b128(matrix, arguments.size * arguments.size * 2, gfx9_flags,
                                        (row + thread / 4) * arguments.size * 2 + thread % 4 * 16, k);
            };
            lds_store(a_tile + thread * 16, load(a, m));
            lds_store(b_tile + thread * 16, load(b, n));
            workgroup_barrier();
            for (unsigned step = 0; step < row_bytes; step += 16) {
                const unsigned own = lane % 32 * row_bytes + lane / 32 * 8 + step;
                sums = matrix<Isa::cdna3, fp16, 32, 8>(
                    lds_load<Words<2>>(a_tile + wave / 2 * 32 * row_bytes + own),
                    lds_load<Words<2>>(b_tile + wave % 2 * 32 * row_bytes + own), sums);
            }
            workgroup_barrier();
        }
        for (int i = 0; i < 16; ++i) {
            const size_t row = m + wave / 2 * 32 + i / 4 * 8 + lane / 32 * 4 + i % 4;
            const size_t column = n + wave % 2 * 32 + lane % 32;
            global_store(c + row * size + column, sums[i]);
        }
    }
};

class Problem {
public:
    explicit Problem(unsigned size) : size_(size), c_(size_t{size} * size) {
        std::minstd_rand random(size);
        for (size_t i = 0; i < 2 * c_.size(); ++i) {
            values_.push_back(static_cast<int>(random() % 9) - 4);
            halves_.push_back(cvt_f16_f32(static_cast<float>(values_.back())));
        }
    }

    std::string solve() {
        const unsigned tiles = size_ / Gemm::tile;
        return launch<Gemm>(tiles * tiles, {halves_.data(), halves_.data() + c_.size(), c_.data(), size_});
    }

    /// Among every `step`-th element of C.
    [[nodiscard]] int wrong_elements(size_t step) const {
        int wrong = 0;
        for (size_t i = 0; i < c_.size(); i += step) {
            int sum = 0;
            for (size_t k = 0; k < size_; ++k) {
                sum += values_[i / size_ * size_ + k] * values_[c_.size() + i % size_ * size_ + k];
            }
            if (c_[i] != static_cast<float>(sum)) ++wrong;
        }
        return wrong;
    }

private:
    unsigned size_;
    std::vector<int> values_;  ///< A, then B
    std::vector<uint16_t> halves_;
    std::vector<float> c_;
};

TEST(EmulatedGemm, IsExactAndClean) {
    Problem problem(192);
    ASSERT_EQ(problem.solve(), "");
    EXPECT_EQ(problem.wrong_elements(1), 0);
}

TEST(EmulatedGemm, NeedsEachOfItsBarriers) {
    Problem problem(128);
    for (const size_t n : {0, 1}) {
        const SkippedBarrier skip(n);
        EXPECT_TRUE(says(problem.solve(), {"LDS"}));
        EXPECT_TRUE(says(skip.location(), {"gemm_test.cpp:"}));
    }
    const SkippedBarrier beyond(2);
    EXPECT_EQ(problem.solve(), "");
    EXPECT_FALSE(beyond.skipped());
}

TEST(EmulatedGemm, Of1024CubedTakesUnder15Seconds) {
    Problem problem(1024);
    const auto start = std::chrono::steady_clock::now();
    ASSERT_EQ(problem.solve(), "");
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    RecordProperty("seconds", std::to_string(time.count()));
    EXPECT_LT(time.count(), 15);
    EXPECT_EQ(problem.wrong_elements(101), 0);
}

}  // namespace
}  // namespace tilecast::emulator::test
