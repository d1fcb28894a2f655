// Reading a warp's share of preshuffled B from global memory, straight into the instruction's operands.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/core/preshuffled.hpp>

namespace tilecast {

/// A fast instance adds 32-bit offsets, so a tile's panels must span less than 2 GiB. The fallback's have 64.
template <class Config>
class PreshuffledReader {
    using Gemm = BlockGemm<Config>;
    using Instruction = typename Gemm::Instruction;
    using Offset = Either<Config::fallback, int64_t, unsigned>;

    static constexpr int panel_rows = PreshuffledFormat{Config::lane_order}.panel_rows();
    using Stored = typename Config::B;
    using Wide = typename Instruction::Element;
    static constexpr int times = growth<Stored, Wide>;
    static constexpr int step_row_bytes = Config::block_tile.k * sizeof(Wide) / times;
    static constexpr int operand_words = sizeof(typename Instruction::B) / 4;
    static constexpr int slice_words = Gemm::Warp::count * operand_words;
    static constexpr int loads =
        Gemm::slices * slice_words / times / 4;                     ///< in a step, for one instruction's rows
    static constexpr int step_bytes = step_row_bytes * panel_rows;  ///< of a panel
    static constexpr int layer_bytes = step_bytes / Config::warps.k;

    static_assert(Instruction::loads_by_matrix == (Config::lane_order == LaneOrder::words));
    static_assert(PreshuffledFormat::row_bytes_multiple % step_row_bytes == 0);
    static_assert(Gemm::slices * slice_words % (4 * times) == 0);

public:
    /// How many neighbouring words of a row a lane holds, once they are widened. A must be read likewise.
    static constexpr int run_words = (Config::lane_order == LaneOrder::words ? 1 : 4) * times;

    /// One step.
    struct Registers {
        Words<4> vectors[Gemm::across][loads];

        TILECAST_DEVICE void copy_slice(int index, typename Gemm::Slice& slice) const {
            TILECAST_UNROLL
            for (int j = 0; j < Gemm::across; ++j) {
                TILECAST_UNROLL
                for (int w = 0; w < slice_words; ++w) {
                    const int at = index * slice_words + w;
                    slice.b[j].operands[w / operand_words][w % operand_words] =
                        widen<Stored, Wide>(vectors[j][at / times / 4][at / times % 4], at % times);
                }
            }
        }
    };

    TILECAST_DEVICE PreshuffledReader(const Matrix& padded, int first_row, const Gemm& gemm)
        : first_panel_(padded.at(first_row, 0)) {
        // Panels past the edge repeat the last one. They only reach sums that are never stored.
        const int last_panel = (padded.rows - first_row) / panel_rows - 1;
        const Offset panel_bytes = static_cast<Offset>(padded.row_stride) * panel_rows;
        const int lane = lane_id();
        int row = gemm.first_column, vector = lane;
        if constexpr (!Instruction::loads_by_matrix) {
            row += Instruction::operand_row(lane);
            vector = Instruction::operand_group(lane) * panel_rows + row % panel_rows;
        }
        TILECAST_UNROLL
        for (int j = 0; j < Gemm::across; ++j) {
            const int panel = smaller((row + j * Instruction::shape.n) / panel_rows, last_panel);
            offsets_[j] = panel * panel_bytes + gemm.layer * layer_bytes + vector * vector_bytes;
        }
    }

    /// Fills the vectors whose last words belong to slice `index`. If the step is not `wanted`, nothing is
    /// read.
    TILECAST_DEVICE void read(Registers& registers, int index, int step, bool wanted) const {
        TILECAST_UNROLL
        for (int i = 0; i < loads; ++i) {
            if ((4 * (i + 1) * times - 1) / slice_words != index) continue;
            TILECAST_UNROLL
            for (int j = 0; j < Gemm::across; ++j)
                registers.vectors[j][i] = load(offsets_[j] + i * (layer_bytes / loads), step, wanted);
        }
    }

    TILECAST_DEVICE void read(Registers& registers, int step, bool wanted) const {
        TILECAST_UNROLL
        for (int index = 0; index < Gemm::slices; ++index) read(registers, index, step, wanted);
    }

private:
    TILECAST_DEVICE Words<4> load(Offset offset, int step, bool wanted) const {
        const Offset step_offset = static_cast<Offset>(step) * step_bytes;
        if constexpr (Config::fallback) {
            return wanted ? arch::load_global<Words<4>>(first_panel_ + step_offset + offset) : Words<4>{};
        } else {
            return arch::Window{first_panel_, wanted}.load(offset, step_offset);
        }
    }

    const char* first_panel_;
    Offset offsets_[Gemm::across];
};

}  // namespace tilecast
