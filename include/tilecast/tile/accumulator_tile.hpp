// A warp's accumulators, with the same operations for MFMA, WMMA, mma.sync and wgmma.
#pragma once

#include <tilecast/tile/distribution.hpp>

namespace tilecast {

/// A value for each row of an AccumulatorTile. All lanes that hold part of a row have a copy of its value.
template <class Instruction, int Down, class T>
struct RowVector {
    static constexpr int size = Down * Instruction::lane_rows;

    int first_row;
    T values[size];

    TILECAST_DEVICE RowVector(int first, T fill) : first_row(first) {
        TILECAST_UNROLL
        for (int at = 0; at < size; ++at) values[at] = fill;
    }

    /// The value for the row in which `tile.sums(i, j)[value]` lies.
    TILECAST_DEVICE T& of(int i, int value) { return values[index(i, value)]; }
    TILECAST_DEVICE const T& of(int i, int value) const { return values[index(i, value)]; }

    /// The row to which `values[at]` belongs in this lane.
    TILECAST_DEVICE int row(int at) const {
        int value = 0;
        TILECAST_UNROLL
        for (int each = Instruction::values - 1; each >= 0; --each)
            value = Instruction::lane_row(each) == at % Instruction::lane_rows ? each : value;
        return first_row + at / Instruction::lane_rows * Instruction::shape.m +
               Instruction::sum_row(lane_id(), value);
    }

    /// Combines the values that the lanes of each row have, with the commutative `combine(a, b)`. The whole
    /// warp calls this together.
    template <class Combine>
    TILECAST_DEVICE void combine_lanes(Combine combine) {
        TILECAST_UNROLL
        for (T& x : values) {
            TILECAST_UNROLL
            for (int bit = 1; bit < arch::wave_size; bit *= 2) {
                if ((Instruction::row_lanes & bit) != 0) x = combine(x, arch::shuffle(x, lane_id() ^ bit));
            }
        }
    }

    /// Calls `visit(row, value)` for each row, in just one of the lanes that have it.
    template <class Visit>
    TILECAST_DEVICE void for_each_row(Visit visit) const {
        const int lane = lane_id();
        if ((lane & Instruction::row_lanes) != 0) return;
        TILECAST_UNROLL
        for (int at = 0; at < Down * Instruction::values; ++at) {
            const int i = at / Instruction::values, value = at % Instruction::values;
            // Of a row's values, the one in the first column stands for all.
            if (Instruction::sum_column(0, value) == 0)
                visit(first_row + i * Instruction::shape.m + Instruction::sum_row(lane, value), of(i, value));
        }
    }

private:
    static TILECAST_DEVICE int index(int i, int value) {
        return i * Instruction::lane_rows + Instruction::lane_row(value);
    }
};

/// The A operand of `Down` x `Slices` MMAs in registers. warp/warp_gemm.hpp multiplies it.
template <class Instruction, int Down, int Slices>
struct RegisterOperand {
    typename Instruction::A fragments[Down][Slices];
};

/// The results of `Down` x `Across` MMAs. Rows and columns count from the corner of the block's tile.
template <class Mma, int Down, int Across, class T = AccumulatorOf<typename Mma::Element>>
struct AccumulatorTile {
    using Instruction = Mma;
    using Accumulator = T;
    using Fragment = Vector<T, Instruction::values>;  ///< a lane's share of one MMA
    using Rows = RowVector<Instruction, Down, T>;
    static constexpr int down = Down, across = Across;
    static constexpr int lane_values = Down * Across * Instruction::values;

    int first_row, first_column;  ///< the warp's corner
    Fragment fragments[Down][Across] = {};

    TILECAST_DEVICE Fragment& sums(int i, int j) { return fragments[i][j]; }
    TILECAST_DEVICE const Fragment& sums(int i, int j) const { return fragments[i][j]; }

    /// Where `sums(i, j)[value]` of this lane lies.
    TILECAST_DEVICE int row(int lane, int i, int value) const {
        return first_row + i * Instruction::shape.m + Instruction::sum_row(lane, value);
    }
    TILECAST_DEVICE int column(int lane, int j, int value) const {
        return first_column + j * Instruction::shape.n + Instruction::sum_column(lane, value);
    }

    TILECAST_DEVICE void clear() {
        TILECAST_UNROLL
        for (int at = 0; at < Down * Across; ++at) fragments[at / Across][at % Across] = Fragment{};
    }

    /// Replaces each accumulator x with `function(x)`, or with `function(x, row, column)`.
    template <class Function>
    TILECAST_DEVICE void map(Function function) {
        for_each_index([&](int i, int j, int value) TILECAST_INLINE {
            const T x = fragments[i][j][value];
            if constexpr (requires { function(x); }) {
                fragments[i][j][value] = function(x);
            } else {
                fragments[i][j][value] = function(x, row(lane_id(), i, value), column(lane_id(), j, value));
            }
        });
    }

    /// Replaces each accumulator x with `function(x, r)`, where r is its row's value in `rows`.
    template <class Function>
    TILECAST_DEVICE void map_rows(const Rows& rows, Function function) {
        for_each_index([&](int i, int j, int value) TILECAST_INLINE {
            fragments[i][j][value] = function(T{fragments[i][j][value]}, rows.of(i, value));
        });
    }

    /// The first column that this lane holds of any row.
    TILECAST_DEVICE int lane_column() const { return column(lane_id(), 0, 0); }

    /// Replaces each x that this lane holds of the row of `Rows::values[at]` with `function(x, further)`. Its
    /// column is `lane_column() + further`, and `further` is known at compile time.
    template <class Function>
    TILECAST_DEVICE void map_row(int at, Function function) {
        for_each_in_row<1>(at, [&](int i, int j, int value, int further) TILECAST_INLINE {
            fragments[i][j][value] = function(T{fragments[i][j][value]}, further);
        });
    }

    /// Likewise calls `visit(run, further)` for each Vector of `Instruction::run` neighbours in that row.
    template <class Visit>
    TILECAST_DEVICE void for_each_run(int at, Visit visit) const {
        for_each_in_row<Instruction::run>(at, [&](int i, int j, int value, int further) TILECAST_INLINE {
            Vector<T, Instruction::run> run;
            TILECAST_UNROLL
            for (int e = 0; e < Instruction::run; ++e) run[e] = fragments[i][j][value + e];
            visit(run, further);
        });
    }

    TILECAST_DEVICE void scale_rows(const Rows& factors) {
        map_rows(factors, [](T x, T factor) TILECAST_INLINE { return x * factor; });
    }

    /// Combines each value of `rows` with all the warp's accumulators in that row. `combine(a, b)` must be
    /// commutative, so that all lanes get the same bits. The order of the values depends on the target. The
    /// whole warp calls this together.
    template <class Combine>
    TILECAST_DEVICE void reduce_rows(Rows& rows, Combine combine) const {
        Rows own = rows;
        for_each_index([&](int i, int j, int value) TILECAST_INLINE {
            const T x = fragments[i][j][value];
            const bool is_first = j == 0 && Instruction::sum_column(0, value) == 0;
            own.of(i, value) = is_first ? x : combine(own.of(i, value), x);
        });
        own.combine_lanes(combine);
        TILECAST_UNROLL
        for (int at = 0; at < Rows::size; ++at) rows.values[at] = combine(rows.values[at], own.values[at]);
    }

    /// The accumulators, rounded to 16 bits, as the A operand of `Next`, whose K runs along their columns.
    /// `Next` is of the same family and has the same M.
    ///
    /// A lane keeps its own values, except on RDNA 3. That may permute K within an MMA: the lane groups get
    /// `Next::operand_run` elements each, in turn. So B must be read in the same order, as mma() does.
    ///
    /// Without `KeepsNan`, a NaN may become any value.
    template <class Next = Instruction, bool KeepsNan = true>
    TILECAST_DEVICE auto as_operand() const {
        using Element = typename Next::Element;
        static_assert(sizeof(Element) == 2 && same_type<T, fp32> && Next::shape.m == Instruction::shape.m);
        static_assert(Across * Instruction::shape.n % Next::shape.k == 0);
        constexpr int slices = Across * Instruction::shape.n / Next::shape.k;
        constexpr int words = Across * Instruction::values / slices / 2;
        RegisterOperand<Next, Down, slices> operand;
        TILECAST_UNROLL
        for (int at = 0; at < Down * slices; ++at) {
            Words<words> pairs;
            TILECAST_UNROLL
            for (int w = 0; w < words; ++w) {
                const int first = 2 * (at % slices * words + w), value = first % Instruction::values;
                const Fragment& fragment = fragments[at / slices][first / Instruction::values];
                pairs[w] = KeepsNan ? arch::pack<Element>(fragment[value], fragment[value + 1])
                                    : arch::pack_numbers<Element>(fragment[value], fragment[value + 1]);
            }
            operand.fragments[at / slices][at % slices] = Next::as_operand(pairs);
        }
        return operand;
    }

private:
    template <class Each>
    static TILECAST_DEVICE void for_each_index(Each each) {
        constexpr int values = Instruction::values;
        TILECAST_UNROLL
        for (int at = 0; at < lane_values; ++at)
            each(at / values / Across, at / values % Across, at % values);
    }

    template <int Step, class Each>
    static TILECAST_DEVICE void for_each_in_row(int at, Each each) {
        TILECAST_UNROLL
        for (int index = 0; index < Across * Instruction::values; index += Step) {
            const int j = index / Instruction::values, value = index % Instruction::values;
            if (Instruction::lane_row(value) != at % Instruction::lane_rows) continue;
            each(at / Instruction::lane_rows, j, value,
                 j * Instruction::shape.n + Instruction::sum_column(0, value));
        }
    }
};

}  // namespace tilecast
