// Adding accumulators, and rounding them into C.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/ops/gemm/arguments.hpp>

namespace tilecast {

/// Integer accumulators wrap, as they do in the matrix instructions.
TILECAST_DEVICE int32 plus(int32 a, int32 b) { return static_cast<int32>(static_cast<unsigned>(a) + b); }
TILECAST_DEVICE fp32 plus(fp32 a, fp32 b) { return a + b; }

template <class Accumulators>
TILECAST_DEVICE void add_to(Accumulators& accumulators, const Accumulators& more) {
    TILECAST_UNROLL
    for (int i = 0; i < int{sizeof(Accumulators)} / accumulator_bytes; ++i)
        accumulators[i] = plus(accumulators[i], more[i]);
}

/// An fp32 that rounds to 16 bits as the sum itself would. Where an integer has more bits than fp32 holds,
/// one stands for its lowest eight.
TILECAST_DEVICE fp32 before_rounding(int32 sum) {
    const bool fits = sum > -(1 << 24) && sum < 1 << 24;
    return static_cast<fp32>(fits || (sum & 0xff) == 0 ? sum : (sum & ~0xff) | 0x80);
}

/// What C gets of a sum, before its rounding, under a Fusion of no more than the level `scalar`.
template <class C, class Accumulator>
TILECAST_DEVICE fp32 value_for(const Fusion& fusion, float factor, Accumulator sum) {
    if constexpr (same_type<Accumulator, int32> && sizeof(C) < accumulator_bytes) {
        if (fusion.level == FusionLevel::none) return before_rounding(sum);
    }
    return static_cast<fp32>(sum) * factor;
}

/// The same for a run. An int32 C takes its accumulators as they are.
template <class C, class Run>
TILECAST_DEVICE auto times(const Fusion& fusion, float factor, const Run& accumulators) {
    if constexpr (same_type<C, int32>) {
        return accumulators;
    } else {
        Floats<sizeof(Run) / accumulator_bytes> values;
        TILECAST_UNROLL
        for (int i = 0; i < int{sizeof(Run)} / accumulator_bytes; ++i)
            values[i] = value_for<C>(fusion, factor, accumulators[i]);
        return values;
    }
}

/// `Count` sums from a SharedTile.
template <int Count, class Tile>
TILECAST_DEVICE Vector<typename Tile::Element, Count> load_run(Tile tile, int row, int column) {
    using Accumulator = typename Tile::Element;
    Vector<Accumulator, Count> run;
    TILECAST_UNROLL
    for (int first = 0; first < Count; first += vector_accumulators) {
        const auto piece = arch::load_shared<Vector<Accumulator, vector_accumulators>>(
            tile.at(row, (column + first) * accumulator_bytes));
        TILECAST_UNROLL
        for (int i = 0; i < vector_accumulators; ++i) run[first + i] = piece[i];
    }
    return run;
}

/// Word `index` of `Count` values, as elements of type C.
template <class C, int Count, class Accumulators>
TILECAST_DEVICE unsigned rounded_word(const Accumulators& accumulators, int index) {
    if constexpr (sizeof(C) == accumulator_bytes) {
        return bit_cast<unsigned>(static_cast<C>(accumulators[index]));
    } else {
        return arch::pack<C>(accumulators[2 * index], accumulators[smaller(2 * index + 1, Count - 1)]);
    }
}

/// A run is accumulators of neighbouring columns, at most a vector of C's elements, that start on a multiple
/// of their count.
template <class C, class Run>
class RoundedRun {
    static constexpr int word_count = ceil_div<int>(sizeof(Run) / accumulator_bytes * sizeof(C), 4);

public:
    static constexpr int count = sizeof(Run) / accumulator_bytes;

    TILECAST_DEVICE explicit RoundedRun(const Run& accumulators) {
        TILECAST_UNROLL
        for (int w = 0; w < word_count; ++w) words_[w] = rounded_word<C, count>(accumulators, w);
    }

    TILECAST_DEVICE void store_whole(char* first) const {
        if constexpr (count == 1) {
            arch::store_global(first, element(0));
        } else {
            arch::store_global(first, words_);
        }
    }

    /// Stores up to `columns` elements, `stride` bytes apart.
    TILECAST_DEVICE void store_each(char* first, int64_t stride, int columns) const {
        TILECAST_UNROLL
        for (int i = 0; i < count; ++i) {
            if (i < columns) arch::store_global(first + i * stride, element(i));
        }
    }

private:
    TILECAST_DEVICE BitsOf<C> element(int i) const {
        constexpr int size = sizeof(C);
        return static_cast<BitsOf<C>>(words_[i * size / 4] >> i * size % 4 * 8);
    }

    Words<word_count> words_;
};

/// Stores a run from (row, column) on, or as much of it, if any, as that row has.
template <class C, class Run>
TILECAST_DEVICE void store_run(const Matrix& c, int batch, int row, int column, const Run& accumulators) {
    const RoundedRun<C, Run> run(accumulators);
    if (run.count > 1 && c.has_aligned_rows() && column + run.count <= c.columns) {
        run.store_whole(c.at(batch, row, column));
    } else {
        run.store_each(c.at(batch, row, column), c.column_stride, c.columns - column);
    }
}

/// The same for one product whose rows are whole, aligned vectors.
template <class C, class Run>
TILECAST_DEVICE void store_aligned_run(const Matrix& c, int row, int column, const Run& accumulators) {
    if (column < c.columns) RoundedRun<C, Run>(accumulators).store_whole(c.at(row, 0) + column * sizeof(C));
}

}  // namespace tilecast
