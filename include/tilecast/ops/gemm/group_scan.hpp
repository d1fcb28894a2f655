// Finding a tile's group with a whole warp. One thread takes 80 ns for each group that it passes.
#pragma once

#include <tilecast/ops/gemm/schedule.hpp>
#include <tilecast/warp/prefix_sum.hpp>

namespace tilecast {

template <int Each>
struct ScannedGroup : Group {
    /// As Group::seek(). A lane takes `Each` neighbouring groups, and prefix sums place them.
    template <class Items>
    TILECAST_DEVICE bool seek(const Batch& batch, int all_rows, unsigned& item, Items items) {
        constexpr int last_lane = arch::wave_size - 1;
        const auto add_rows = [&](unsigned a, unsigned b) { return smaller<unsigned>(a + b, all_rows); };
        constexpr unsigned few_groups = 4;  // which are passed sooner one by one
        if (Each == 1 && item < few_groups * items(rows)) return Group::seek(batch, all_rows, item, items);
        TILECAST_NO_UNROLL
        for (; index < batch.count; index += Each * arch::wave_size) {
            const int first = index + Each * lane_id();
            unsigned counts[Each], total = 0;
            TILECAST_UNROLL
            for (int i = 0; i < Each; ++i) {
                counts[i] = first + i < batch.count
                                ? larger(0, arch::load_global<int>(batch.group_rows + first + i))
                                : 0;
                total = batch.is_masked ? 0 : add_rows(total, counts[i]);
            }
            unsigned starts[Each + 1] = {add_rows(first_row, sum_before(total, add_rows))}, own_items = 0;
            TILECAST_UNROLL
            for (int i = 0; i < Each; ++i) {
                const unsigned end = add_rows(starts[i], counts[i]);
                counts[i] = end - starts[i];
                starts[i + 1] = batch.is_masked ? 0 : end;
                own_items += items(counts[i]);
            }

            // It wraps round in the lanes past the item's.
            unsigned left = item - sum_before(own_items);
            const int owner = arch::first_lane_with(left < own_items);
            if (owner < 0) {
                item = arch::shuffle(left - own_items, last_lane);
                first_row = static_cast<int>(arch::shuffle(starts[Each], last_lane));
                continue;
            }
            Group own{first, static_cast<int>(starts[0]), static_cast<int>(counts[0])};
            TILECAST_UNROLL
            for (int i = 1; i < Each; ++i) {
                if (own.index == first + i - 1 && left >= items(own.rows)) {
                    left -= items(own.rows);
                    own = {first + i, static_cast<int>(starts[i]), static_cast<int>(counts[i])};
                }
            }
            index = arch::shuffle(own.index, owner);
            first_row = arch::shuffle(own.first_row, owner);
            rows = arch::shuffle(own.rows, owner);
            item = arch::shuffle(left, owner);
            return true;
        }
        return false;
    }
};

}  // namespace tilecast
