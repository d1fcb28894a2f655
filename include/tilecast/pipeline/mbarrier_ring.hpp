// The ring of stages between Hopper's producer and consumer warps.
#pragma once

#include <tilecast/block/stage.hpp>
#include <tilecast/tile/distribution.hpp>

namespace tilecast {

/// Each of the `Count` stages has two mbarriers. Producers complete a phase of `full` when they have filled
/// it, and consumers a phase of `empty` when they have read it. Each thread has its own position in the ring.
template <class StageType, int Count>
class MbarrierRing {
public:
    static constexpr int stage_bytes = Count * StageType::bytes;
    static constexpr int barrier_bytes = 2 * Count * arch::Mbarrier::bytes;

    TILECAST_DEVICE MbarrierRing(unsigned stages, unsigned barriers) : stages_(stages), barriers_(barriers) {}

    /// One thread calls it, with the number of arrivals from each side. Mbarrier::publish_inits() and a
    /// barrier must follow.
    TILECAST_DEVICE void init(int producers, int consumers) const {
        TILECAST_UNROLL
        for (int stage = 0; stage < Count; ++stage) {
            full(stage).init(producers);
            empty(stage).init(consumers);
        }
    }

    TILECAST_DEVICE int index() const { return Count == 1 ? 0 : index_; }
    /// Flips each time that the position goes round.
    TILECAST_DEVICE unsigned parity() const { return parity_; }
    TILECAST_DEVICE int previous_index() const { return (index() == 0 ? Count : index()) - 1; }
    TILECAST_DEVICE StageType stage(int index) const { return {stages_ + index * StageType::bytes}; }
    TILECAST_DEVICE StageType stage() const { return stage(index()); }
    TILECAST_DEVICE arch::Mbarrier full() const { return full(index()); }

    TILECAST_DEVICE void wait_until_empty() const { empty(index()).wait(parity_ ^ 1); }
    TILECAST_DEVICE void wait_until_full() const { full().wait(parity_); }
    /// If true, it stands for wait_until_full(). The answer's latency can hide behind other work.
    TILECAST_DEVICE bool is_full() const { return full().try_wait(parity_); }

    /// One arrival for the calling warp, which has finished reading `stage`. With multicast, the producers of
    /// `Blocks` neighbouring blocks all write to it, so each of them is told. `rank` is this block's.
    ///
    /// Where threads fill a stage with ordinary stores, `EachLane` arrives for itself in this block. That is
    /// no slower, and compute-sanitizer follows no other order.
    template <int Blocks = 1, bool EachLane = false>
    TILECAST_DEVICE void release(int stage, int rank = 0) const {
        if (EachLane || (Blocks == 1 && lane_id() == 0)) empty(stage).arrive();
        if constexpr (Blocks > 1) {
            const int other = rank - rank % Blocks + lane_id();
            if (lane_id() < Blocks && !(EachLane && other == rank)) empty(stage).arrive_in_block(other);
        }
    }

    /// By at most `Count` stages.
    TILECAST_DEVICE void advance(int stages = 1) {
        index_ = index() + stages;
        if (index_ >= Count) {
            index_ -= Count;
            parity_ ^= 1;
        }
    }

    /// A producer that multicasts ends with this. Its block must not exit while another can still arrive at
    /// its barriers.
    TILECAST_DEVICE void wait_until_all_empty() {
        TILECAST_NO_UNROLL
        for (int i = 0; i < Count; ++i) {
            wait_until_empty();
            advance();
        }
    }

private:
    TILECAST_DEVICE arch::Mbarrier full(int stage) const {
        return {barriers_ + stage * arch::Mbarrier::bytes};
    }
    TILECAST_DEVICE arch::Mbarrier empty(int stage) const { return full(Count + stage); }

    unsigned stages_, barriers_;
    int index_ = 0;
    unsigned parity_ = 0;
};

}  // namespace tilecast
