// The scales in a stage of the `stream` pipeline. They are copied asynchronously, as the operands are, since
// a wait for an ordinary load would also wait for the loads of later stages.
//
// Each kind has a thread's Copy, which starts the copies of a K tile, and finishes them once they have
// landed. That says whether any of them are outliers. `Regular` is
// GemmArguments::is_regular.
#pragma once

#include <tilecast/block/operand_stage.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/weights/register_operand.hpp>

namespace tilecast {

struct NoStreamScales {
    static constexpr int bytes = 0;

    unsigned base;

    struct Copy {
        TILECAST_DEVICE Copy(const GemmOperand& /*a*/, const GemmOperand& /*b*/, const Work& /*work*/) {}
        template <bool Regular>
        TILECAST_DEVICE void start(NoStreamScales /*table*/, int /*k_tile*/, bool /*wanted*/) const {}
        template <bool Regular>
        TILECAST_DEVICE bool finish(NoStreamScales /*table*/) const {
            return false;
        }
    };
};

/// Calls `each(pass, entry)` for the thread's entries of a table.
template <int Entries, int Threads, class Each>
TILECAST_DEVICE void for_own_entries(Each each) {
    TILECAST_UNROLL
    for (int pass = 0; pass * Threads < Entries; ++pass) {
        const unsigned entry = pass * Threads + arch::thread_id();
        if ((pass + 1) * Threads <= Entries || entry < Entries) each(pass, entry);
    }
}

/// For each block of K: a scale for each row of A, and then for each 16 rows of B the scales of the even and
/// the odd ones, which differ with SwiGLU.
template <class Config>
struct StreamBlockScales {
    static constexpr int rows = Config::block_tile.m, blocks = Config::block_tile.k / scale_block;
    static constexpr int block_entries = rows + Config::block_tile.n / 8, entries = blocks * block_entries;
    static constexpr int bytes = round_up<int>(entries * sizeof(float), vector_bytes);

    unsigned base;

    /// Of an even row and the next.
    TILECAST_DEVICE Floats<2> of_a(int block, int row) const {
        return arch::load_shared<Floats<2>>(at(block, row));
    }
    TILECAST_DEVICE float of_b(int block, int row) const {
        return arch::load_shared<float>(at(block, rows + row / 16 * 2 + row % 2));
    }
    TILECAST_DEVICE unsigned at(int block, int index) const {
        return base + (block * block_entries + index) * sizeof(float);
    }

    class Copy {
    public:
        TILECAST_DEVICE Copy(const GemmOperand& a, const GemmOperand& b, const Work& work)
            : last_block_((a.columns - 1) / scale_block) {
            for_own_entries<entries, threads>([&](int pass, unsigned entry) {
                const int index = entry / blocks, column = (index - rows) / 2 * 16 + index % 2;
                const auto line = [&](const ScaleGrid& grid, unsigned first) {
                    return Line{grid.data != nullptr ? grid.data + sizeof(float) * first : nullptr,
                                grid.column_stride};
                };
                lines_[pass] = index < rows ? line(a.scales, a.scales.row_index(work.row + index))
                                            : line(b.scales, b.block_scale_index(work.column + column));
            });
        }

        template <bool Regular>
        TILECAST_DEVICE void start(StreamBlockScales table, int k_tile, bool wanted) const {
            for_own_entries<entries, threads>([&](int pass, unsigned entry) {
                const Line& line = lines_[pass];
                const unsigned to = table.at(entry % blocks, entry / blocks);
                if (!Regular && line.first == nullptr) return arch::store_shared(to, 1.0F);
                const unsigned block = smaller<unsigned>(k_tile * blocks + entry % blocks, last_block_);
                arch::copy_async_if<sizeof(float)>(wanted, to,
                                                   line.first + sizeof(float) * (block * line.stride));
            });
        }
        template <bool Regular>
        TILECAST_DEVICE bool finish(StreamBlockScales /*table*/) const {
            return false;
        }

    private:
        static constexpr int threads = block_threads<Config>;

        /// The scales along K.
        struct Line {
            const char* first;
            unsigned stride;
        };

        Line lines_[ceil_div(entries, threads)];
        int last_block_;
    };
};

/// For each row of B, the WeightOperand's terms of each span of K that they cover.
template <class Config>
struct StreamGroupScales {
    using Weights = WeightOperand<Config>;
    using Scale = GroupScale<typename Config::B>;
    using Terms = typename Weights::Terms;
    static constexpr int depth = scale_depth<Config> * Weights::groups, groups = Config::block_tile.k / depth;
    static constexpr int word_bytes = 4, entry_bytes = 2 * word_bytes;
    static constexpr int entries = Config::block_tile.n * groups;
    /// One entry of padding puts the rows that a warp reads together in different banks.
    static constexpr int bytes = Config::block_tile.n * (groups + 1) * entry_bytes;

    unsigned base;

    TILECAST_DEVICE unsigned at(int row, int group) const {
        return base + (row * (groups + 1) + group) * entry_bytes;
    }
    TILECAST_DEVICE Terms read(int row, unsigned k) const {
        return Weights::of_group(arch::load_shared<Terms>(at(row, k / depth)), k / scale_depth<Config>);
    }

    /// The smallest copy is an aligned word. An entry first gets the words in which its scale ends, and its
    /// zero point or its second scale. Then it gets the terms that they give. A regular pair lies in one
    /// word.
    class Copy {
    public:
        TILECAST_DEVICE Copy(const GemmOperand& /*a*/, const GemmOperand& b, const Work& work)
            : grid_(b.scales) {
            for_own_entries<entries, threads>([&](int pass, unsigned entry) {
                rows_[pass] = arch::kept(grid_.row_index(b.row_map()(work.column + entry / groups)));
                depths_[pass] = arch::kept(entry % groups * depth);
                places_[pass] = arch::kept(StreamGroupScales{0}.at(entry / groups, entry % groups));
            });
        }

        template <bool Regular>
        TILECAST_DEVICE void start(StreamGroupScales table, int k_tile, bool wanted) {
            for_own_entries<entries, threads>([&](int pass, unsigned /*entry*/) {
                const int k = k_tile * Config::block_tile.k + depths_[pass];
                const unsigned index = (rows_[pass] + grid_.k_index(k)) & (Regular && paired ? ~1U : ~0U);
                const char* const scale = grid_.data + Scale::bytes * index;
                const unsigned to = table.base + places_[pass];
                offsets_[pass] = offsets_[pass] << 4 | in_word(scale);
                if constexpr (Regular) {
                    arch::copy_async_if<word_bytes>(wanted, to, word_of(scale));
                } else if (wanted) {
                    arch::copy_part_async<word_bytes>(to, word_of(scale), in_word(scale) + Scale::bytes);
                    if (!paired && grid_.zero_points == nullptr) return;
                    const char* const second =
                        paired ? grid_.data + (rows_[pass] + grid_.k_index(k + scale_depth<Config>))
                               : reinterpret_cast<const char*>(grid_.zero_points) + index;
                    offsets_[pass] |= in_word(second) << 2;
                    arch::copy_part_async<word_bytes>(to + word_bytes, word_of(second), in_word(second) + 1);
                }
            });
        }

        /// For the oldest K tile in flight.
        template <bool Regular>
        TILECAST_DEVICE bool finish(StreamGroupScales table) const {
            bool has_outlier = false;
            for_own_entries<entries, threads>([&](int pass, unsigned /*entry*/) {
                const unsigned at = table.base + places_[pass],
                               offsets = offsets_[pass] >> 4 * (Config::stages - 2);
                const Terms terms = Weights::terms_of(landed<Regular>(at, offsets));
                arch::store_shared(at, terms);
                if constexpr (Weights::has_outliers) has_outlier |= Weights::has_outlier(terms);
            });
            return has_outlier;
        }

    private:
        static constexpr int threads = block_threads<Config>, passes = ceil_div(entries, threads);
        static constexpr bool paired = Weights::groups == 2;
        static_assert(4 * (Config::stages - 1) <= 32);

        template <bool Regular>
        TILECAST_DEVICE typename Weights::Loaded landed(unsigned at, unsigned offsets) const {
            const unsigned first = at + offsets % word_bytes,
                           second = at + word_bytes + offsets / 4 % word_bytes;
            if constexpr (paired) {
                return Regular ? arch::load_shared<uint16_t>(first)
                               : arch::load_shared<uint8_t>(first) | arch::load_shared<uint8_t>(second) << 8;
            } else {
                Scale group{arch::load_shared<uint16_t>(first), 0, !Regular && grid_.zero_points != nullptr};
                if (group.has_zero != 0) group.loaded_zero = arch::load_shared<uint8_t>(second);
                return group;
            }
        }

        static TILECAST_DEVICE unsigned in_word(const char* address) {
            return reinterpret_cast<uintptr_t>(address) % word_bytes;
        }
        static TILECAST_DEVICE const char* word_of(const char* address) {
            return reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(address) / word_bytes *
                                                 word_bytes);
        }

        ScaleGrid grid_;
        unsigned rows_[passes], places_[passes], depths_[passes];
        /// A nibble for each K tile in flight, the latest lowest: where its two parts lie in their words.
        unsigned offsets_[passes] = {};
    };
};

template <class Config>
using StreamScales = Either<has_group_scales<Config>, StreamGroupScales<Config>,
                            Either<has_block_scales<Config>, StreamBlockScales<Config>, NoStreamScales>>;

}  // namespace tilecast
