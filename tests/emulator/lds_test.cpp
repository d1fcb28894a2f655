#include "harness.hpp"

#include <tilecast/emulator/testing.hpp>

#include <algorithm>
#include <array>
#include <random>

namespace tilecast::emulator::test {
namespace {

/// Each lane writes its word, calls `between`, and reads the word of lane ^ `distance`.
template <class Between>
std::string exchange(unsigned distance, Between between) {
    std::array<unsigned, 128> seen{};
    const std::string report = run<128>([&](unsigned lane) {
        const unsigned base = lds_allocate<512>();
        lds_store(base + lane * 4, 0U);
        workgroup_barrier();
        lds_store(base + lane * 4, lane);
        between();
        seen[lane] = lds_load<unsigned>(base + (lane ^ distance) * 4);
    });
    for (unsigned lane = 0; report.empty() && lane < seen.size(); ++lane)
        EXPECT_EQ(seen[lane], lane ^ distance);
    return report;
}

TEST(EmulatedLds, WorkgroupBarrierOrdersWaves) {
    EXPECT_EQ(exchange(64, [] { workgroup_barrier(); }), "");
}

TEST(EmulatedLds, PacingBarrierOrdersNothing) {
    EXPECT_EQ(exchange(0, [] { pacing_barrier(); }), "");
    EXPECT_TRUE(says(exchange(64, [] { pacing_barrier(); }), {"race on LDS"}));
}

TEST(EmulatedLds, WaveBarrierOrdersOnlyItsOwnWave) {
    EXPECT_EQ(exchange(1, [] { wave_barrier(); }), "");
    EXPECT_TRUE(says(exchange(64, [] { wave_barrier(); }), {"race on LDS"}));
}

TEST(EmulatedLds, ALaneNeedsNoBarrierWithItself) {
    EXPECT_EQ(exchange(0, [] {}), "");
}

TEST(EmulatedLds, LockstepOrdersNothing) {
    EXPECT_TRUE(says(exchange(1, [] {}), {"race on LDS"}));
    EXPECT_TRUE(says(exchange(1, [] { matrix<Isa::cdna3, fp16, 16, 16>(Words<2>{}, {}, Floats<4>{}); }),
                     {"race on LDS"}));
}

TEST(EmulatedLds, ReportsARaceWithBothLanesAndLines) {
    const std::string write = below(4);
    const std::string read = below(4);
    const auto kernel = [](unsigned lane) {
        lds_allocate<64>();
        if (workgroup_id() == 3 && lane == 5) lds_store(8, 1.0F);
        if (workgroup_id() == 3 && lane == 70) lds_load<float>(8);
    };
    EXPECT_EQ(run<128>(kernel, 5), read +
                                       ": block 3, lane 70: race on LDS: read of 4 bytes at address 8, with "
                                       "no barrier since lane 5 wrote there at " +
                                       write);
}

TEST(EmulatedLds, ReportsAReadOfUnwrittenBytes) {
    const std::string report = run<1>([](unsigned) {
        lds_allocate<16>();
        lds_store(0, Words<2>{});
        lds_store(8, uint16_t{});
        lds_load<Words<4>>(0);
    });
    EXPECT_TRUE(says(report, {below(-2), "read of unwritten LDS: 16 bytes at address 0", "byte 10"}));
}

TEST(EmulatedLds, KeepsNothingFromAnEarlierBlock) {
    const auto kernel = [](unsigned) {
        lds_allocate<4>();
        if (workgroup_id() < 999) lds_store(0, 1U);
        lds_load<unsigned>(0);
    };
    EXPECT_TRUE(says(run<1>(kernel, 1000), {"block 999", "unwritten LDS"}));
}

TEST(EmulatedLds, ReportsAnAddressOutOfRangeOrMisaligned) {
    const auto store_at = [](unsigned address) {
        return run<1>([=](unsigned) { lds_store(lds_allocate<72>() + address, Words<4>{}); });
    };
    EXPECT_EQ(store_at(48), "");
    EXPECT_TRUE(says(store_at(64), {"out of range: write of 16 bytes at address 64, and the block has 72"}));
    EXPECT_TRUE(says(store_at(0xfffffff0), {"out of range"}));
    EXPECT_TRUE(says(store_at(8), {"misaligned LDS access: write of 16 bytes at address 8"}));
}

TEST(EmulatedLds, HasTheSizeOfTheDevice) {
    const auto kernel = [](unsigned) { lds_allocate<65540>(); };
    ASSERT_EQ(set_devices("gfx942"), hipSuccess);
    EXPECT_TRUE(says(run<64>(kernel), {"too much LDS: 65540 bytes, and the device has 65536"}));
    ASSERT_EQ(set_devices("gfx950"), hipSuccess);
    EXPECT_EQ(run<64>(kernel), "");
    EXPECT_EQ(set_devices(nullptr), hipSuccess);
}

TEST(EmulatedLds, IsAllocatedOnce) {
    const auto kernel = [](unsigned) {
        lds_allocate<64>();
        lds_allocate<32>();
    };
    EXPECT_TRUE(says(run<64>(kernel), {"second LDS allocation"}));
}

/// A step of a random program, which every lane goes through.
struct Step {
    enum Kind { read, write, multiply, wave, block } kind;
    unsigned lane, address, bytes;
};

std::vector<Step> random_program(std::minstd_rand& random) {
    constexpr Step::Kind kinds[] = {Step::read,     Step::read, Step::read, Step::read, Step::write,
                                    Step::multiply, Step::wave, Step::wave, Step::block};
    std::vector<Step> steps(8);
    for (Step& step : steps) {
        const unsigned bytes = 1U << random() % 3 * 2;
        step = {kinds[random() % std::size(kinds)], static_cast<unsigned>(random() % 2 * 64 + random() % 2),
                static_cast<unsigned>(random() % 16 / bytes * bytes), bytes};
    }
    return steps;
}

/// The definition of a race, applied to every pair of accesses.
bool has_race(const std::vector<Step>& steps) {
    for (auto a = steps.begin(); a != steps.end(); ++a) {
        for (auto b = a + 1; b != steps.end(); ++b) {
            const auto between = [&](Step::Kind kind) {
                return std::ranges::count(a, b, kind, &Step::kind) != 0;
            };
            const bool accesses = std::max(a->kind, b->kind) == Step::write;
            const bool overlap = a->address < b->address + b->bytes && b->address < a->address + a->bytes;
            const bool ordered = a->lane == b->lane || between(Step::block) ||
                                 (a->lane / 64 == b->lane / 64 && between(Step::wave));
            if (accesses && overlap && !ordered) return true;
        }
    }
    return false;
}

template <class T>
void access(const Step& step) {
    if (step.bytes != sizeof(T)) return;
    if (step.kind == Step::read) lds_load<T>(step.address);
    if (step.kind == Step::write) lds_store(step.address, T{});
}

TEST(EmulatedLds, FindsExactlyTheRacesOfRandomPrograms) {
    constexpr int programs = 4000;
    int races = 0;
    for (int seed = 1; seed <= programs; ++seed) {
        std::minstd_rand random(seed);
        const std::vector<Step> steps = random_program(random);
        const std::string report = run<128>([&](unsigned lane) {
            lds_allocate<16>();
            if (lane == 0) lds_store(0, Words<4>{});
            workgroup_barrier();
            for (const Step& step : steps) {
                if (step.kind == Step::multiply)
                    matrix<Isa::cdna3, fp16, 16, 16>(Words<2>{}, {}, Floats<4>{});
                if (step.kind == Step::wave) wave_barrier();
                if (step.kind == Step::block) workgroup_barrier();
                if (step.lane != lane) continue;
                access<uint8_t>(step);
                access<unsigned>(step);
                access<Words<4>>(step);
            }
        });
        ASSERT_EQ(!report.empty(), has_race(steps)) << "seed " << seed << ": " << report;
        races += report.empty() ? 0 : 1;
    }
    EXPECT_GT(races, programs / 10);
    EXPECT_LT(races, programs * 9 / 10);
}

}  // namespace
}  // namespace tilecast::emulator::test
