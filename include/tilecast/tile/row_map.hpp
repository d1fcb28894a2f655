// Row maps, which tell a loader where in memory each row of an operand lies. core/input.hpp has the identity.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/divisor.hpp>
#include <tilecast/core/input.hpp>

namespace tilecast {

/// Row i is row `indices[i]` in memory.
struct GatheredRows {
    static constexpr bool is_linear = false;

    const int32_t* indices;

    TILECAST_DEVICE int operator()(int row) const { return arch::load_global<int32_t>(indices + row); }
};

/// The same, or the identity if `indices` is NULL.
struct OptionallyGatheredRows {
    const int32_t* indices;
    bool is_linear = indices == nullptr;

    TILECAST_DEVICE int operator()(int row) const { return is_linear ? row : GatheredRows{indices}(row); }
};

/// Memory is cut into pages of `page_rows` rows, and `pages` lists the operand's pages in order.
struct PagedRows {
    static constexpr bool is_linear = false;

    const int32_t* pages;
    Divisor page_rows;

    TILECAST_DEVICE int operator()(int row) const {
        const auto page = arch::load_global<unsigned>(pages + page_rows.quotient(row));
        return static_cast<int>(page * page_rows.value + page_rows.remainder(row));
    }
};

template <class RowMap>
struct MappedInput : Input {
    RowMap map;

    TILECAST_DEVICE RowMap row_map() const { return map; }
};

/// An operand of `rows` rows, which `map` takes from `input`. The map is called only for rows below `rows`.
template <class RowMap>
TILECAST_DEVICE MappedInput<RowMap> map_rows(Input input, RowMap map, int rows) {
    input.rows = rows;
    return {input, map};
}

template <class Source>
inline constexpr bool has_row_map = !same_type<decltype(Source{}.row_map()), IdentityRows>;

/// The `Rows` rows of an operand from `first` on. Loaders address them by 32-bit offsets from base(). So with
/// a linear map these rows must span less than 2 GiB, and with any other map the whole matrix must.
template <class Source, int Rows>
class TileRows {
public:
    TILECAST_DEVICE TileRows(const Source& source, int first) : source_(source), first_(first) {}

    /// How many of the rows lie inside the operand.
    TILECAST_DEVICE int count() const { return smaller(source_.rows - first_, Rows); }
    TILECAST_DEVICE int columns() const { return source_.columns; }

    /// For a row below count().
    TILECAST_DEVICE const char* at(int row, int column) const {
        return source_.at(source_.row_map()(first_ + row), column);
    }

    TILECAST_DEVICE const char* base() const {
        const auto map = source_.row_map();
        return source_.at(map.is_linear ? map(first_) : 0, 0);
    }

    /// Those of the rows `row_of(i)`. Rows past the edge repeat the last one. They reach only accumulators
    /// that are never stored.
    template <int Count, class RowOf>
    TILECAST_DEVICE void find_offsets(unsigned (&offsets)[Count], RowOf row_of) const {
        const auto map = source_.row_map();
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) offsets[i] = smaller(row_of(i), count() - 1);
        const auto map_from = [&](int first) TILECAST_INLINE {
            TILECAST_UNROLL
            for (int i = 0; i < Count; ++i) offsets[i] = map(first + static_cast<int>(offsets[i]));
        };
        // One branch for all, so that a map's loads are in flight together.
        map.is_linear ? map_from(0) : map_from(first_);
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) offsets[i] *= static_cast<unsigned>(source_.row_stride);
    }

private:
    Source source_;  ///< through a reference, clang may leave the operand in scratch memory
    int first_;
};

}  // namespace tilecast
