// The emulator's clean verdict means something only if it would notice a missing barrier, and a barrier that
// it does not miss only costs time.
#include <gmock/gmock.h>
#include <tilecast/emulator/testing.hpp>

#include <set>

#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

/// Enough steps to go round any ring, and more tiles than a persistent grid has blocks.
Case reaching_every_barrier(const Instance& instance) {
    const int64_t tiles = 32 * device().compute_units + 1;
    Case what = case_for(instance, {1, tiles * instance.block_tile[1], int64_t{11} * instance.block_tile[2]});
    what.schedule = TILECAST_SCHEDULE_PERSISTENT;
    return what;
}

/// Those of several waves, less the large tiles, which are slow to emulate and have no other barriers.
/// A strip 16 columns wide can be the very kilobyte of a row-major A that its wave copies next, and then the
/// barrier between two tiles happens to order nothing.
bool is_tried(const Instance& instance) {
    const bool strips_may_be_private =
        instance.layout[0] == 'r' && instance.block_tile[1] == 16 * instance.warps[1];
    return instance.fallback == 0 && !strips_may_be_private &&
           instance.warps[0] * instance.warps[1] * instance.warps[2] > 1 &&
           instance.block_tile[0] * instance.block_tile[1] <= 64 * 64;
}

TEST(Barriers, SkippingAnyOneIsReported) {
    std::set<std::string> files;
    std::set<std::string> expected{"staged.hpp", "gemm.hpp"};
    for (const Instance& instance : instances()) {
        const std::string pipeline = instance.pipeline;
        expected.insert(pipeline == "async" ? "async_ring.hpp" : pipeline + ".hpp");
        if (!is_tried(instance)) continue;
        SCOPED_TRACE(instance.name);
        const Trial trial(reaching_every_barrier(instance));
        for (size_t n = 0;; ++n) {
            const emulator::SkippedBarrier skip(n);
            const testing::AssertionResult result = succeeds(trial.run());
            if (!skip.skipped()) {
                EXPECT_TRUE(result);
                EXPECT_GE(n, 2);
                break;
            }
            const std::string place = skip.location();
            EXPECT_THAT(result.message(),
                        testing::ContainsRegex("race on LDS|read of unwritten LDS|before its wait"))
                << place;
            const size_t name = place.rfind('/') + 1;
            files.insert(place.substr(name, place.rfind(':') - name));
        }
    }
    EXPECT_EQ(files, expected);
}

}  // namespace
}  // namespace tilecast::support
