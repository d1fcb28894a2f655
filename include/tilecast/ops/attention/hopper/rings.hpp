// What the producers of Hopper's attention kernel pass to its consumers, and where that lies in shared
// memory.
#pragma once

#include <tilecast/ops/attention/mask.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>
#include <tilecast/tile/panel_tile.hpp>

namespace tilecast {

/// A tile of queries and its keys. One without rows ends the block.
struct alignas(16) AttentionWork {
    QueryTile queries;
    SequenceKeys keys;
    VisibleKeys visible;
    KeyRange range;  ///< of this split. An empty one still passes one tile through the rings, unwritten.
    /// Tiles within it need no mask and no terms, come by TMA, and are not the last.
    KeyRange interior;
    KeyRange boxes;  ///< TMA loads the tiles within it, and the others are gathered
};

struct WorkSlot {
    static constexpr int bytes = sizeof(AttentionWork);

    unsigned base;

    TILECAST_DEVICE AttentionWork read() const { return arch::load_shared<AttentionWork>(base); }
    TILECAST_DEVICE void write(const AttentionWork& work) const { arch::store_shared(base, work); }
};

/// Each ring has one producer warp, whose lanes all arrive.
template <class Config>
struct AttentionRings {
    using T = typename Config::Instruction::Element;
    using TileOfQ = PanelTile<T, Config::tile_rows, Config::head_size, Major::k>;
    using TileOfK = PanelTile<T, Config::tile_keys, Config::head_size, Major::k>;
    using TileOfV = PanelTile<T, Config::value_size, Config::tile_keys, Major::mn>;
    using RingOfQ = MbarrierRing<TileOfQ, Config::q_stages>;
    using RingOfK = MbarrierRing<TileOfK, Config::stages>;
    using RingOfV = MbarrierRing<TileOfV, Config::stages>;
    using Works = MbarrierRing<WorkSlot, 4>;

    static constexpr int consumer_threads = Config::warpgroups * arch::warpgroup_size;
    static constexpr int consumer_warps = consumer_threads / arch::wave_size;
    static constexpr int staging_bytes =
        16 * box_row_bytes;  ///< through which each consumer warp stores its output

    static constexpr int k_offset = RingOfQ::stage_bytes, v_offset = k_offset + RingOfK::stage_bytes;
    static constexpr int staging_offset = v_offset + RingOfV::stage_bytes;
    static constexpr int works_offset = staging_offset + consumer_warps * staging_bytes;
    static constexpr int work_barriers = works_offset + Works::stage_bytes;
    static constexpr int q_barriers = work_barriers + Works::barrier_bytes;
    static constexpr int k_barriers = q_barriers + RingOfQ::barrier_bytes;
    static constexpr int v_barriers = k_barriers + RingOfK::barrier_bytes;
    static constexpr int bytes = v_barriers + RingOfV::barrier_bytes;

    unsigned shared;

    TILECAST_DEVICE Works works() const { return {shared + works_offset, shared + work_barriers}; }
    TILECAST_DEVICE RingOfQ q() const { return {shared, shared + q_barriers}; }
    TILECAST_DEVICE RingOfK k() const { return {shared + k_offset, shared + k_barriers}; }
    TILECAST_DEVICE RingOfV v() const { return {shared + v_offset, shared + v_barriers}; }
    TILECAST_DEVICE unsigned staging(int warp) const {
        return shared + staging_offset + warp * staging_bytes;
    }

    /// For one thread, before a barrier of the block.
    TILECAST_DEVICE void init() const {
        works().init(arch::wave_size,
                     consumer_threads + 2 * arch::wave_size);  // K's and V's warps read them too
        q().init(arch::wave_size, consumer_threads);
        k().init(arch::wave_size, consumer_warps);
        v().init(arch::wave_size, consumer_warps);
        arch::Mbarrier::publish_inits();
    }
};

}  // namespace tilecast
