// The format of preshuffled B, in bytes. Both sides compile this file, and docs/preshuffle.md draws it.
#pragma once

#include <tilecast/core/matrix.hpp>

namespace tilecast {

/// How a target's lanes share a chunk of B, which is 64 bytes of each row of a panel.
enum class LaneOrder {
    vectors,  ///< lane l holds vector l / 16 of row l % 16, as MFMA and WMMA take it
    words,    ///< lane l holds word l % 4 of each vector of row l / 4, as mma.sync takes it
};

template <class Config>
inline constexpr bool reads_preshuffled_b = requires { Config::lane_order; };

/// B's rows are cut into panels, which follow each other. A panel is its chunks in the order of K.
struct PreshuffledFormat {
    static constexpr int version = 1;
    static constexpr int chunk_row_bytes = 64;
    static constexpr int row_multiple = 16;
    /// Every K tile divides this, so the last one ends inside the padding.
    static constexpr int row_bytes_multiple = 512;

    /// The four words of a vector lie in one row of plain B.
    struct Source {
        int row;
        int64_t first_byte;
        int word_stride;
    };

    LaneOrder order;

    TILECAST_HOST_DEVICE constexpr int panel_rows() const { return order == LaneOrder::vectors ? 16 : 8; }

    /// B with its padding. It covers the same bytes as the panels, and a panel starts where its first row
    /// does.
    static Matrix padded(const void* data, int n, int k, int element_bytes) {
        const int columns = round_up(k, row_bytes_multiple / element_bytes);
        return {static_cast<char*>(const_cast<void*>(data)),
                int64_t{columns} * element_bytes,
                element_bytes,
                round_up(n, row_multiple),
                columns,
                element_bytes};
    }

    /// Where the vector at `index` comes from, given the length of a padded row.
    TILECAST_HOST_DEVICE Source source(int64_t index, int64_t row_bytes) const {
        constexpr int words = vector_bytes / 4;
        const int rows = panel_rows(), lanes = rows * chunk_row_bytes / vector_bytes;
        const int64_t chunk = index / lanes, panel_chunks = row_bytes / chunk_row_bytes;
        const auto lane = static_cast<int>(index % lanes);
        const int first_row = static_cast<int>(chunk / panel_chunks) * rows;
        const int64_t first_byte = chunk % panel_chunks * chunk_row_bytes;
        if (order == LaneOrder::vectors)
            return {first_row + lane % rows, first_byte + int64_t{lane / rows} * vector_bytes, 4};
        return {first_row + lane / words, first_byte + int64_t{lane % words} * 4, vector_bytes};
    }
};

struct PreshuffleArguments {
    static constexpr int threads = 256;

    Matrix b;
    Matrix padded;  ///< the destination
    PreshuffledFormat format;

    TILECAST_HOST_DEVICE int64_t vectors() const { return padded.rows * padded.row_stride / vector_bytes; }

    template <class Visit>
    void for_each_region(Visit visit) const {
        b.describe(visit, "B", false);
        padded.describe(visit, "preshuffled B", true);
    }
};

}  // namespace tilecast
