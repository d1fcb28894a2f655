// The outline of cost.cpp's model, without branches, for a vector of instances at once. It decides only which
// plans that model sees. tests/dispatch/search_test.cpp measures what is lost, and fails if the two drift
// apart.
#pragma once

#include "dispatch/cost_constants.hpp"
#include "dispatch/sketch.hpp"

/// So that a caller that is compiled for wider vectors takes the code with it.
#define TILECAST_LANES [[gnu::always_inline]] inline

namespace tilecast::TILECAST_BACKEND {

template <class Floats>
TILECAST_LANES Floats lane_min(const Floats& one, const Floats& other) {
    return one < other ? one : other;
}

template <class Floats>
TILECAST_LANES Floats lane_max(const Floats& one, const Floats& other) {
    return one > other ? one : other;
}

/// Of numbers from 0 to 2^31.
template <class Floats>
TILECAST_LANES Floats lane_floor(const Floats& x) {
    return __builtin_convertvector(__builtin_convertvector(x, decltype(x < x)), Floats);
}

/// ceil(count / divisor) of whole numbers. The half keeps the reciprocal's rounding from deciding.
template <class Count, class Floats>
TILECAST_LANES Floats lane_ceil_div(const Count& count, const Floats& per_divisor) {
    return lane_floor((count - 0.5F) * per_divisor) + 1;
}

template <class Floats>
class RoughEstimate {
public:
    TILECAST_LANES RoughEstimate(const RoughProblem& problem, const Sketch<Floats>& sketch)
        : p_(problem), s_(sketch) {
        const bool grouped = p_.group_rows > 0;
        tiles_m_ =
            grouped ? lane_max(p_.group_rows * s_.per_rows + 0.5F, one()) : lane_ceil_div(p_.m, s_.per_rows);
        tiles_n_ = lane_ceil_div(p_.n, s_.per_columns);
        tiles_ = tiles_m_ * tiles_n_ * p_.copies;
        steps_ = lane_ceil_div(p_.k, s_.per_k);
        const Floats rows = grouped ? s_.tile_m : lane_min(s_.tile_m, all(p_.m));
        const Floats columns = lane_min(s_.tile_n, all(p_.n));
        sums_ = rows * columns;
        lines_a_ = rows * s_.depth * s_.per_cluster_n * p_.a_weight;
        lines_b_ = columns * s_.depth * s_.per_cluster_m * p_.b_weight;
        launch_ = f(c.launch) + (rows + columns) * s_.depth * ns(c.fill_per_line);
    }

    TILECAST_LANES Floats steps() const { return steps_; }

    /// About the least that any split takes: memory's time, or an even share of the matrix work and the
    /// fetches.
    TILECAST_LANES Floats floor_us() const {
        const Floats step = lane_max(s_.multiply_us, (lines_a_ + lines_b_) * ns(c.fetch_per_line));
        const Floats memory = (s_.memory_weight - f(c.spread_read_slowdown)) * (p_.a_us + p_.b_us);
        return launch_ + f(c.tile) + lane_max(steps_ * step * tiles_ * s_.per_running, memory);
    }

    TILECAST_LANES Floats exchange_us(const Floats& pieces) const {
        return f(c.exchange) + pieces * f(c.exchange_per_piece) + sums_ * ns(c.exchange_per_sum);
    }

    /// The parts that fill the device, as Splits has them.
    TILECAST_LANES Floats filling_parts() const {
        return lane_min(lane_floor(s_.running[0] / tiles_), steps_);
    }

    /// Rougher still, and a third of the work: the better of no split, and about as many pieces as fill one
    /// wave.
    TILECAST_LANES Floats glance_us() const {
        const Floats lines = lines_a_ + lines_b_;
        const Floats alone = steps_ * lane_max(lane_max(s_.multiply_us, s_.latency_us),
                                               lines * ns(c.fetch_per_line) + s_.multicast_us);
        const Floats cache =
            steps_ * lines * tiles_ * s_.cluster_blocks * ns(c.cache_per_line * c.cache_interference);
        const Floats memory = (s_.memory_weight - f(c.spread_read_slowdown / 2)) * (p_.a_us + p_.b_us);
        const Floats waves = lane_ceil_div(tiles_, s_.per_running);
        const Floats tile = f(c.tile) + sums_ * (ns(c.tile_per_sum) + p_.scatter_us);
        const Floats launch = launch_ + (s_.cluster_blocks > 1 ? all(f(c.cluster_launch)) : Floats{});
        const Floats whole =
            launch + interfering(waves * alone + cache, memory) + waves * tile + sums_ * p_.store_us;
        if (!p_.splits_in_workspace) return whole;

        // Past the point where memory is the limit, further pieces only cost.
        const Floats most = lane_min(1.5F + alone * (1 / (p_.a_us + p_.b_us + 1)),
                                     p_.splits_in_cluster ? s_.most_pieces : steps_);
        const Floats pieces = lane_max(lane_floor(lane_min(s_.running[0] / tiles_, most)), one());
        const Floats meeting = p_.splits_in_cluster ? exchange_us(pieces) : f(c.reduce) + pieces * p_.part_us;
        const Floats split =
            launch_ + f(c.cluster_launch) + interfering(alone / pieces + cache, memory) + tile + meeting;
        return pieces > 1 ? lane_min(whole, split) : whole;
    }

    TILECAST_LANES Floats in_cluster_us(const Floats& pieces, const Floats& running) const {
        return microseconds(pieces, s_.cluster_blocks * pieces, tiles_, running,
                            pieces > 1 ? exchange_us(pieces) : Floats{});
    }

    TILECAST_LANES Floats in_workspace_us(const Floats& parts) const {
        const auto split = parts > 1;
        return (split ? f(c.reduce) + parts * p_.part_us : Floats{}) +
               microseconds(parts, s_.cluster_blocks, tiles_ * parts, s_.running[0],
                            split ? sums_ * ns(c.partial_per_sum) : Floats{});
    }

private:
    static constexpr CostConstants c{};

    static constexpr float f(double value) { return static_cast<float>(value); }
    static constexpr float ns(double nanoseconds) { return f(nanoseconds * 1e-3); }
    TILECAST_LANES static Floats all(float value) { return value - Floats{}; }
    TILECAST_LANES static Floats one() { return all(1); }

    /// Straight pieces in place of the model's curves.
    TILECAST_LANES static Floats overlapped(const Floats& one, const Floats& other) {
        return lane_max(lane_max(one, other), (one + other) * 0.52F);
    }
    TILECAST_LANES static Floats interfering(const Floats& one, const Floats& other) {
        const Floats longer = lane_max(one, other), shorter = lane_min(one, other);
        return longer + lane_max(shorter * f(0.15 * c.interference),
                                 shorter * f(2.2 * c.interference) - longer * f(1.25 * c.interference));
    }

    TILECAST_LANES Floats microseconds(const Floats& pieces, const Floats& cluster_blocks,
                                       const Floats& clusters, const Floats& running,
                                       const Floats& exchange) const {
        const Floats waves = lane_ceil_div(clusters, 1 / running), last = clusters - (waves - 1) * running;
        const Floats steps = lane_ceil_div(steps_, 1 / pieces);
        const Floats per_together = 1 / lane_min(s_.resident, waves);
        const auto clustered = cluster_blocks > 1;

        const auto shares_b = ~clustered & (tiles_m_ > 1), shares_a = ~clustered & ~shares_b & (tiles_n_ > 1);
        const Floats lines = lines_a_ + lines_b_;
        const Floats distinct = lines - (shares_b   ? lines_b_
                                         : shares_a ? lines_a_
                                                    : Floats{}) *
                                            f(1 - c.shared_line_weight);
        const Floats fetch = lane_max(lines * ns(c.fetch_per_line), distinct * ns(c.paired_fetch_per_line));
        const Floats multiply = waves > 1 ? s_.multiply_us : s_.lone_multiply_us;
        const Floats step =
            overlapped(overlapped(multiply, s_.latency_us * per_together), fetch + s_.multicast_us);
        const Floats cache = distinct * cluster_blocks * ns(c.cache_per_line);

        const Floats a_alone = lane_min((shares_a ? all(2) : one()) / tiles_n_, one());
        const Floats b_alone = lane_min((shares_b ? all(2) : one()) / tiles_m_, one());
        const Floats reads = s_.memory_weight * (p_.a_us + p_.b_us) -
                             (a_alone * p_.a_us + b_alone * p_.b_us) * f(c.spread_read_slowdown);
        const Floats memory = reads / clusters + sums_ * cluster_blocks * p_.sum_write_us;

        const Floats tile =
            (f(c.tile) + sums_ * ns(c.tile_per_sum) + exchange) * per_together + sums_ * p_.scatter_us;
        return launch_ + (clustered ? all(f(c.cluster_launch)) : Floats{}) +
               (2 * clusters > running * s_.resident ? all(f(c.crowded_launch)) : Floats{}) +
               (pieces > 1 ? Floats{} : sums_ * p_.store_us) + waves * tile +
               (waves - 1) * loop(steps, step, cache * running, memory * running) +
               loop(steps, step, cache * last, memory * last);
    }

    TILECAST_LANES static Floats loop(const Floats& steps, const Floats& step, const Floats& cache,
                                      const Floats& memory) {
        return interfering(steps * (lane_max(step, cache) + cache * f(c.cache_interference)), memory);
    }

    const RoughProblem& p_;
    const Sketch<Floats>& s_;
    Floats tiles_m_, tiles_n_, tiles_, steps_, sums_, lines_a_, lines_b_, launch_;
};

}  // namespace tilecast::TILECAST_BACKEND
