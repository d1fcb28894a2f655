// Sorts a layer's slots by expert.
//
// There is a block for each expert, and one more for the slots without any. Each block reads all the ids, so
// it needs nothing from the others: no atomics, no second launch, and the same order on every run.
//
// It also copies the tokens to their rows, for a GEMM that cannot gather them or would lose more by it.
#pragma once

#include <tilecast/ops/moe/arguments.hpp>
#include <tilecast/tile/loader.hpp>
#include <tilecast/warp/prefix_sum.hpp>

namespace tilecast {

struct RouteKernel {
    using Arguments = RouteArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;
    static constexpr int resident = 2;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        const auto expert = static_cast<int>(arguments.expert_blocks.quotient(arch::block_id()));
        const unsigned part = arguments.expert_blocks.remainder(arch::block_id());
        arch::grid_dependency_wait();

        Counts counts{};
        for_each_slot(arguments, [&](int /*slot*/, int chosen) TILECAST_INLINE {
            counts.earlier += chosen < expert ? 1 : 0;
            counts.own += chosen == expert ? 1 : 0;
        });
        const Share share = share_out(counts, shared);
        const bool is_expert = expert < arguments.experts;
        if (is_expert && part == 0 && arch::thread_id() == 0)
            arch::store_global(arguments.expert_rows + expert, share.expert_rows);

        const auto start_of = [&](unsigned index) TILECAST_INLINE {
            const Divisor& parts = arguments.expert_blocks;
            return static_cast<int>(share.expert_start + index * parts.quotient(share.expert_rows) +
                                    smaller(index, parts.remainder(share.expert_rows)));
        };
        const int end = start_of(part + 1);
        const bool copies = arguments.copies.data != nullptr && is_expert;
        TILECAST_NO_UNROLL
        for (int top = start_of(part); top < end;) {
            const int rows = copies ? smaller(end - top, Arguments::listed_rows) : end - top;
            const auto listed = [&](int row) TILECAST_INLINE {
                return shared + Arguments::counts_bytes + (row - top) * unsigned{sizeof(int32_t)};
            };
            int next = share.first_row;
            const auto place = [&](int slot, int chosen) TILECAST_INLINE {
                if (chosen != expert) return;
                const int row = next++;
                if (row < top || row >= top + rows) return;
                const unsigned token = arguments.top_k.quotient(slot);
                copies ? arch::store_shared(listed(row), token)
                       : arch::store_global(arguments.row_tokens + row, token);
                arch::store_global(arguments.routes.rows + slot, row);
                arch::store_global(arguments.routes.experts + slot, is_expert ? expert : Routes::no_expert);
            };
            if (counts.own > 0) for_each_slot(arguments, place);
            if (!copies) return;

            arch::barrier();  // the list is written
            TILECAST_NO_UNROLL
            for (int row = top + warp_id(); row < top + rows; row += threads / arch::wave_size)
                copy_token(arguments, arch::load_shared<unsigned>(listed(row)), row);
            top += rows;
            if (top < end) arch::barrier();  // the list is read
        }
    }

private:
    /// Of the slots that go to the experts before the block's, and to the block's own.
    struct Counts {
        unsigned earlier, own;
    };
    struct Share {
        int first_row;  ///< of the thread's slots
        int expert_start, expert_rows;
    };

    /// By one wave. The last vector of a row is filled up with zeros.
    static TILECAST_DEVICE void copy_token(const Arguments& arguments, unsigned token, int row) {
        constexpr int in_flight = 6, step = arch::wave_size * vector_bytes;
        const Matrix& tokens = arguments.tokens;
        const char* const from = tokens.at(token, 0);
        char* const to = arguments.copies.at(row, 0);
        const int64_t length = int64_t{tokens.columns} * tokens.element_bytes;
        const int64_t in_vectors =
            reinterpret_cast<uintptr_t>(from) % vector_bytes == 0 ? length & -vector_bytes : 0;
        const int64_t own = lane_id() * vector_bytes;
        TILECAST_NO_UNROLL
        for (int64_t first = own; first < in_vectors; first += in_flight * step) {
            Words<4> vectors[in_flight];
            const auto byte = [&](int i) TILECAST_INLINE { return first + i * step; };
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i)
                vectors[i] = arch::load_global<Words<4>>(from + (byte(i) < in_vectors ? byte(i) : first));
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                if (byte(i) < in_vectors) arch::store_global(to + byte(i), vectors[i]);
            }
        }
        TILECAST_NO_UNROLL
        for (int64_t byte = in_vectors + own; byte < length; byte += step) {
            const auto halves = static_cast<int>(smaller<int64_t>(length - byte, vector_bytes) / 2);
            arch::store_global(to + byte, gather<uint16_t>(from + byte, 2, halves));
        }
    }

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

        unsigned expert_start = 0, in_expert = before.own, expert_rows = 0;
        TILECAST_UNROLL
        for (int wave = 0; wave < threads / arch::wave_size; ++wave) {
            const auto other = bit_cast<Counts>(arch::load_shared<Words<2>>(shared + wave * sizeof(Counts)));
            expert_start += other.earlier;
            in_expert += wave < arch::thread_id() / arch::wave_size ? other.own : 0;
            expert_rows += other.own;
        }
        return {static_cast<int>(expert_start + in_expert), static_cast<int>(expert_start),
                static_cast<int>(expert_rows)};
    }
};

}  // namespace tilecast
