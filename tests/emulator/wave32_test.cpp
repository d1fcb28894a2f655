// A target with waves of 32 lanes, linked into one program with the other tests' 64.
#define TEST_WAVE_SIZE 32
#include "harness.hpp"

namespace tilecast::emulator::test {
namespace {

TEST(EmulatedWave32, HasWavesOf32Lanes) {
    const auto read_from = [](unsigned distance) {
        return run<64>([=](unsigned lane) {
            lds_store(lds_allocate<256>() + lane * 4, read_first_lane(lane / 32));
            wave_barrier();
            if (lane >= 32) lds_load<unsigned>((lane ^ distance) * 4);
        });
    };
    EXPECT_EQ(read_from(16), "");
    EXPECT_TRUE(says(read_from(32), {"race on LDS"}));
}

}  // namespace
}  // namespace tilecast::emulator::test
