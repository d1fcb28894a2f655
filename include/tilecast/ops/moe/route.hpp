// Sorts a layer's slots by expert.
//
// There is a block for each expert, and one more for the slots without any. Each block reads all the ids, so
// it needs nothing from the others: no atomics, no second launch, and the same order on every run.
#pragma once

#include <tilecast/ops/moe/arguments.hpp>
#include <tilecast/warp/prefix_sum.hpp>

namespace tilecast {

struct RouteKernel {
    using Arguments = RouteArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        const int expert = arch::block_id();
        arch::grid_dependency_wait();

        Counts counts{};
        for_each_slot(arguments, [&](int /*slot*/, int chosen) TILECAST_INLINE {
            counts.earlier += chosen < expert ? 1 : 0;
            counts.own += chosen == expert ? 1 : 0;
        });
        const Share share = share_out(counts, shared);
        const bool is_expert = expert < arguments.experts;
        if (is_expert && arch::thread_id() == 0)
            arch::store_global(arguments.expert_rows + expert, share.expert_rows);
        if (counts.own == 0) return;

        int row = share.first_row;
        for_each_slot(arguments, [&](int slot, int chosen) TILECAST_INLINE {
            if (chosen != expert) return;
            arch::store_global(arguments.row_tokens + row, arguments.top_k.quotient(slot));
            arch::store_global(arguments.routes.rows + slot, row++);
            arch::store_global(arguments.routes.experts + slot, is_expert ? expert : Routes::no_expert);
        });
    }

private:
    /// Of the slots that go to the experts before the block's, and to the block's own.
    struct Counts {
        unsigned earlier, own;
    };
    struct Share {
        int first_row;  ///< of the thread's slots
        int expert_rows;
    };

    /// Calls `each(slot, expert)` for the thread's slots, with `experts` for no expert.
    template <class Each>
    static TILECAST_DEVICE void for_each_slot(const Arguments& arguments, Each each) {
        constexpr int in_flight = 8;
        const int slots = arguments.ids.columns;
        TILECAST_NO_UNROLL
        for (int first = arch::thread_id(); first < slots; first += in_flight * threads) {
            // As unsigned numbers, negative ids are out of range too.
            uint64_t ids[in_flight];
            const auto load = [&]<class Id>() TILECAST_INLINE {
                TILECAST_UNROLL
                for (int i = 0; i < in_flight; ++i) {
                    const int64_t slot = smaller(first + i * threads, slots - 1);
                    ids[i] = arch::load_global<Id>(arguments.ids.data + slot * sizeof(Id));
                }
            };
            arguments.ids.element_bytes == sizeof(uint32_t) ? load.template operator()<uint32_t>()
                                                            : load.template operator()<uint64_t>();
            if (arguments.expert_map != nullptr) {
                TILECAST_UNROLL
                for (uint64_t& id : ids) {
                    const bool is_listed = id < static_cast<unsigned>(arguments.expert_map_size);
                    const auto mapped =
                        arch::load_global<uint32_t>(arguments.expert_map + (is_listed ? id : 0));
                    id = is_listed ? mapped : UINT32_MAX;
                }
            }
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const int slot = first + i * threads;
                if (slot < slots) each(slot, static_cast<int>(smaller<uint64_t>(ids[i], arguments.experts)));
            }
        }
    }

    static TILECAST_DEVICE Share share_out(Counts counts, unsigned shared) {
        const Counts before{sum_before(counts.earlier), sum_before(counts.own)};
        if (lane_id() == arch::wave_size - 1) {
            arch::store_shared(shared + arch::thread_id() / arch::wave_size * sizeof(Counts),
                               Words<2>{before.earlier + counts.earlier, before.own + counts.own});
        }
        arch::barrier();  // every wave's counts are written

        unsigned first_row = before.own, expert_rows = 0;
        TILECAST_UNROLL
        for (int wave = 0; wave < threads / arch::wave_size; ++wave) {
            const auto other = bit_cast<Counts>(arch::load_shared<Words<2>>(shared + wave * sizeof(Counts)));
            first_row += other.earlier + (wave < arch::thread_id() / arch::wave_size ? other.own : 0);
            expert_rows += other.own;
        }
        return {static_cast<int>(first_row), static_cast<int>(expert_rows)};
    }
};

}  // namespace tilecast
