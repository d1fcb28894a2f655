// The main loop of Hopper's attention kernel.
//
// A warpgroup starts a tile's scores together with the output of the tile before, and then runs the softmax.
// The warpgroups take turns to start theirs, so one's softmax runs under the others' wgmmas. The loop runs
// on from one work into the next, so the same holds for the stores.
#pragma once

#include <tilecast/ops/attention/hopper/output.hpp>
#include <tilecast/ops/attention/hopper/products.hpp>
#include <tilecast/ops/attention/hopper/softmax.hpp>

namespace tilecast {

template <class Config>
class AttentionConsumer {
    using Rings = AttentionRings<Config>;
    using Products = AttentionProducts<Config>;
    using Scores = typename Products::Scores;
    using Softmax = LazySoftmax<Scores>;
    static constexpr int tile_keys = Config::tile_keys;

public:
    TILECAST_DEVICE AttentionConsumer(const AttentionArguments& arguments, Rings rings, int warp)
        : arguments_(arguments),
          works_(rings.works()),
          q_(rings.q()),
          k_(rings.k()),
          v_(rings.v()),
          staging_(rings.staging(warp)),
          group_(warp / arch::warpgroup_warps),
          first_row_(warp * Scores::Instruction::warp_rows),
          products_(rings, first_row_),
          softmax_(new_softmax()) {}

    TILECAST_DEVICE void run() {
        if (!await_work()) return;
        if (group_ + 1 == Config::warpgroups) pass_turn();
        do {
            const AttentionWork work = works_.stage().read();
            const KeyRange keys = uniform(work.range), interior = uniform(work.interior),
                           boxes = uniform(work.boxes);
            q_.wait_until_full();
            products_.take_q(q_.stage());
            if constexpr (Config::holds_q) release<true>(q_);
            int key = keys.begin;
            do {
                edge_step(key, keys, boxes);
                TILECAST_NO_UNROLL
                for (key += tile_keys; interior.covers(key, tile_keys); key += tile_keys) interior_step();
            } while (key < keys.end);
            works_.advance();
        } while (await_work());

        v_.wait_until_full();
        if (was_gathered_) Scores::Instruction::fence_stores();
        products_.start_output(v_.index(), accumulates_);
        products_.await_output();
        end_last_work();
    }

private:
    TILECAST_DEVICE void interior_step() {
        k_.wait_until_full();
        take_turn();
        products_.start_scores(k_.index());
        v_.wait_until_full();
        products_.start_output(v_.index(), accumulates_);
        pass_turn();
        accumulates_ = true;

        products_.await_scores();
        release(k_);
        const bool rescales = softmax_.is_outgrown(products_.scores);
        products_.await_output();
        release(v_);
        if (TILECAST_RARELY(rescales)) softmax_.renew(products_.scores, products_.output);
        softmax_.exponentiate(products_.scores);
        products_.round_weights();
    }

    /// The same for any tile. Before a work's first, the tile of V is the last work's.
    TILECAST_DEVICE void edge_step(int key, KeyRange keys, KeyRange boxes) {
        const bool is_first = key == keys.begin;
        k_.wait_until_full();
        const bool is_gathered = !boxes.covers(key, tile_keys);
        if (is_gathered || was_gathered_) {
            v_.wait_until_full();
            Scores::Instruction::fence_stores();
        }
        was_gathered_ = is_gathered;
        take_turn();
        products_.start_scores(k_.index());
        v_.wait_until_full();
        products_.start_output(v_.index(), accumulates_);  // without weights, the next overwrites the result
        pass_turn();
        accumulates_ = !is_first;

        products_.await_scores();
        release(k_);
        if (!Config::holds_q && key + tile_keys >= keys.end) release<true>(q_);
        products_.await_output();
        if (has_weights_) release(v_);
        if (is_first) {
            if (has_weights_) end_last_work();
            softmax_ = new_softmax();
        }
        has_weights_ = true;

        Scores& scores = products_.scores;
        const AttentionWork work = works_.stage().read();  // again, so that it holds no registers meanwhile
        const AttentionMask<Scores> mask(arguments_, work.queries, work.visible, first_row_);
        if (!keys.is_empty()) AttentionLogits<Scores>(arguments_, work.queries).apply(scores, mask, key);
        mask.apply(scores, key);
        if (is_first) {
            softmax_.renew(scores);
        } else if (softmax_.is_outgrown(scores)) {
            softmax_.renew(scores, products_.output);
        }
        softmax_.exponentiate(scores);
        products_.round_weights();
    }

    /// Returns false if there is none left.
    TILECAST_DEVICE bool await_work() const {
        works_.wait_until_full();
        return arch::uniform(works_.stage().read().queries.rows) > 0;
    }

    TILECAST_DEVICE void end_last_work() {
        const int slot = works_.previous_index();
        softmax_.finish();
        store_staged(arguments_, works_.stage(slot).read().queries, products_.output, softmax_, staging_);
        works_.template release<1, true>(slot);
    }

    TILECAST_DEVICE Softmax new_softmax() const { return {first_row_, arguments_.logits.remaining_scale()}; }

    static TILECAST_DEVICE KeyRange uniform(KeyRange keys) {
        return {arch::uniform(keys.begin), arch::uniform(keys.end)};
    }

    template <bool EachLane = false, class Ring>
    static TILECAST_DEVICE void release(Ring& ring) {
        ring.template release<1, EachLane>(ring.index());
        ring.advance();
    }

    TILECAST_DEVICE void take_turn() const {
        if constexpr (Config::warpgroups > 1) arch::await_signal<2 * arch::warpgroup_size>(group_);
    }
    TILECAST_DEVICE void pass_turn() const {
        if constexpr (Config::warpgroups > 1)
            arch::signal<2 * arch::warpgroup_size>(group_ + 1 == Config::warpgroups ? 0 : group_ + 1);
    }

    const AttentionArguments& arguments_;
    typename Rings::Works works_;
    typename Rings::RingOfQ q_;
    typename Rings::RingOfK k_;
    typename Rings::RingOfV v_;
    unsigned staging_;
    int group_, first_row_;
    Products products_;
    Softmax softmax_;
    bool has_weights_ = false;   ///< false only in the block's very first step
    bool was_gathered_ = false;  ///< whether their tile was
    bool accumulates_ = false;   ///< whether the weights are not their work's first
};

}  // namespace tilecast
