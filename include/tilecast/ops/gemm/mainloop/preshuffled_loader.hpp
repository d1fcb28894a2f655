// Loading a warp's share of preshuffled B from global memory, straight into the instruction's operands.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/traffic.hpp>
#include <tilecast/ops/gemm/preshuffled.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>

namespace tilecast {

/// A fast instance adds 32-bit offsets, so a tile's panels must span less than 2 GiB. The fallback's have 64.
template <class Config>
class PreshuffledLoader {
    using Gemm = BlockGemm<Config>;
    using Instruction = typename Gemm::Instruction;
    using Offset = Either<Config::fallback, int64_t, unsigned>;

    static constexpr int panel_rows = PreshuffledFormat{Config::lane_order}.panel_rows();
    using Stored = typename Config::B;
    using Wide = typename Instruction::Element;
    static constexpr int times = growth<Stored, Wide>;
    static constexpr int tile_row_bytes = Config::block_tile.k * sizeof(Wide) / times;
    static constexpr int operand_words = sizeof(typename Instruction::B) / 4;
    static constexpr int slice_words = Gemm::Warp::count * operand_words;
    static constexpr int loads =
        Gemm::slices * slice_words / times / 4;  ///< in a K tile, for one instruction's rows
    static constexpr int k_tile_bytes = tile_row_bytes * panel_rows;  ///< of a panel
    static constexpr int k_warp_bytes = k_tile_bytes / Config::warps.k;
    /// A load is one vector of the row. In mma.sync's order it is the same word of four neighbouring vectors.
    static constexpr int vector_depth = 2 * vector_bytes, word_depth = vector_depth / 4;
    static constexpr int load_groups = has_group_scales<Config> && Instruction::loads_by_matrix
                                           ? 4 * vector_depth / larger(vector_depth, scale_depth<Config>)
                                           : groups_in_vector<Stored>;
    static constexpr int group_step = (Instruction::loads_by_matrix ? 4 : 1) * vector_depth / load_groups;

    static_assert(Instruction::loads_by_matrix == (Config::lane_order == LaneOrder::words));
    static_assert(PreshuffledFormat::row_bytes_multiple % tile_row_bytes == 0);
    static_assert(Gemm::slices * slice_words % (4 * times) == 0);

public:
    /// How many neighbouring words of a row a lane holds, once they are widened. A must be read likewise.
    static constexpr int run_words = (Config::lane_order == LaneOrder::words ? 1 : 4) * times;

    /// One K tile.
    struct Registers {
        Words<4> vectors[Gemm::across][loads];
        GroupScale<Stored> groups[Gemm::across][loads][load_groups];

        TILECAST_DEVICE void copy_slice(int index, typename Gemm::Slice& slice) const {
            TILECAST_UNROLL
            for (int j = 0; j < Gemm::across; ++j) {
                TILECAST_UNROLL
                for (int w = 0; w < slice_words; ++w) {
                    slice.b[j].operands[w / operand_words][w % operand_words] =
                        word(j, index * slice_words + w);
                }
            }
        }

    private:
        TILECAST_DEVICE unsigned word(int j, int at) const {
            const int i = at / times / 4, w = at / times % 4;
            if constexpr (has_group_scales<Config>) {
                return groups[j][i][w * load_groups / 4].template dequantizer<Wide>().template
                operator()<Stored, Wide>(vectors[j][i][w], at % times);
            } else {
                return widen<Stored, Wide>(vectors[j][i][w], at % times);
            }
        }
    };

    TILECAST_DEVICE PreshuffledLoader(const GemmOperand& padded, int first_row, const Gemm& gemm)
        : scales_(padded.scales) {
        const int first_panel = padded.row_map()(first_row) / panel_rows;
        const Offset panel_bytes = static_cast<Offset>(padded.row_stride) * panel_rows;
        const int lane = lane_id(), group = Instruction::operand_group(lane);
        first_panel_ = padded.at(first_panel * panel_rows, 0);
        first_k_ = gemm.k_warp * Gemm::warp_depth +
                   group * (Instruction::loads_by_matrix ? word_depth : vector_depth);
        TILECAST_UNROLL
        for (int j = 0; j < Gemm::across; ++j) {
            // Rows past the edge repeat the last one. They reach only accumulators that are never stored.
            const int own =
                first_row + gemm.first_column + j * Instruction::shape.n + Instruction::operand_row(lane);
            const unsigned row = smaller(padded.row_map()(own), padded.rows - 1), line = row % panel_rows;
            const int vector = Instruction::loads_by_matrix ? line * Instruction::lane_groups + group
                                                            : group * panel_rows + line;
            offsets_[j] = (row / panel_rows - first_panel) * panel_bytes + gemm.k_warp * k_warp_bytes +
                          vector * vector_bytes;
            scale_rows_[j] = scales_.row_index(row);
        }
    }

    /// Fills the vectors whose last words belong to slice `index`. If the K tile is not `wanted`, nothing is
    /// read.
    TILECAST_DEVICE void load(Registers& registers, int index, int k_tile, bool wanted) const {
        TILECAST_UNROLL
        for (int i = 0; i < loads; ++i) {
            if ((4 * (i + 1) * times - 1) / slice_words != index) continue;
            TILECAST_UNROLL
            for (int j = 0; j < Gemm::across; ++j) {
                registers.vectors[j][i] =
                    load_vector(offsets_[j] + i * (k_warp_bytes / loads), k_tile, wanted);
                if constexpr (has_group_scales<Config>) load_scales(registers, i, j, wanted ? k_tile : 0);
            }
        }
    }

    TILECAST_DEVICE void load(Registers& registers, int k_tile, bool wanted) const {
        TILECAST_UNROLL
        for (int index = 0; index < Gemm::slices; ++index) load(registers, index, k_tile, wanted);
    }

private:
    TILECAST_DEVICE void load_scales(Registers& registers, int i, int j, int k_tile) const {
        const int k = k_tile * Config::block_tile.k + first_k_ + i * (Gemm::warp_depth / loads);
        TILECAST_UNROLL
        for (int g = 0; g < load_groups; ++g)
            registers.groups[j][i][g] = GroupScale<Stored>::load(
                scales_, scale_rows_[j] + settled_k_index(scales_, k + g * group_step));
    }

    TILECAST_DEVICE Words<4> load_vector(Offset offset, int k_tile, bool wanted) const {
        const Offset k_offset = static_cast<Offset>(k_tile) * k_tile_bytes;
        if constexpr (Config::fallback) {
            return wanted ? arch::load_global<Words<4>>(first_panel_ + k_offset + offset) : Words<4>{};
        } else {
            return arch::BufferResource{first_panel_, wanted}.load<reads_b_once<Config>>(offset, k_offset);
        }
    }

    const char* first_panel_;
    Offset offsets_[Gemm::across];
    const ScaleGrid& scales_;
    unsigned scale_rows_[Gemm::across];
    int first_k_;  ///< of the lane's first load in a K tile
};

}  // namespace tilecast
