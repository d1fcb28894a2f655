// The block GEMM for decoding with a 4-bit B. B stays packed in shared memory, at a quarter of the traffic,
// and each lane converts its own share of it just before the MMAs.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/scale_queue.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>

namespace tilecast {

/// In each slice, a lane has one vector of a row of B. It takes A's values in the same order of K.
template <class Config>
class PackedGemm : public BlockGemm<Config> {
    using Base = BlockGemm<Config>;
    using Stored = typename Config::B;
    using Wide = typename Config::Instruction::Element;
    using Scale = GroupScale<Stored>;
    static constexpr int times = growth<Stored, Wide>, parts = groups_in_vector<Stored>;

public:
    using Instruction = typename Config::Instruction;
    using Base::across, Base::down, Base::slices;
    static constexpr int slice_reads = down * times + across;

    struct Slice {
        typename Base::Warp::A a[down];
        Words<4> b[across];
    };

    TILECAST_DEVICE PackedGemm(const GemmOperand& a, const GemmOperand& b, const Work& work)
        : Base(a, b, work), grid_(b.scales), queue_(work) {
        TILECAST_UNROLL
        for (int j = 0; j < across; ++j)
            scale_rows_[j] = grid_.row_index(b.row_map()(work.column + own_row() + j * Instruction::shape.n));
        queue_.start(*this);
    }

    TILECAST_DEVICE void read_a(Slice& slice, OperandStage<Config> stage, int index, int i) const {
        slice.a[i].template read_in_runs<4 * times>(stage.template tile<0>(), this->first_row,
                                                    i * Instruction::shape.m, this->k_warp * Base::warp_depth,
                                                    index);
    }
    TILECAST_DEVICE void read_b(Slice& slice, OperandStage<Config> stage, int index, int j) const {
        slice.b[j] = arch::load_shared<Words<4>>(stage.template tile<1>().at(
            own_row(), own_k(index) / values_in<Stored>, j * Instruction::shape.n));
    }

    TILECAST_DEVICE void multiply_burst(const Slice& slice, int index, int burst) {
        constexpr int count = Base::Warp::count / Base::Warp::bursts,
                      words = sizeof(typename Instruction::B) / 4;
        const auto [i, j, k] = Base::place_of(burst);
        // A whole burst is converted first, because an MMA in flight holds up CDNA's packed fp32
        // instructions.
        typename Instruction::B b[count];
        TILECAST_UNROLL
        for (int w = 0; w < count * words; ++w) {
            b[w / words][w % words] = word(slice.b[j], index, j, k * count * words + w);
        }
        TILECAST_UNROLL
        for (auto& operand : b) arch::settle(operand);
        arch::keep_order();
        TILECAST_UNROLL
        for (int mma = 0; mma < count; ++mma)
            Instruction::multiply(this->sums(i, j), slice.a[i].operands[k * count + mma], b[mma]);
        arch::keep_order();
    }

    TILECAST_DEVICE void prefetch(int slot = 0) { queue_.prefetch(*this, slot); }
    TILECAST_DEVICE void end_k_tile(int slot = 0) { queue_.end_k_tile(*this, slot); }

private:
    struct Groups {
        Scale each[slices * parts][across];
    };
    friend ScaleQueue<Config, Groups>;

    /// Word `at` of a lane's operands for a slice. On RDNA 3, both halves of the wave need all of a row, so
    /// each converts half of it for both.
    TILECAST_DEVICE unsigned word(const Words<4>& packed, int index, int j, int at) const {
        const auto& convert = convert_[index * parts + at / times % 4 * parts / 4][j];
        const unsigned own = convert.template operator()<Stored, Wide>(packed[at / times % 4], at % times);
        if constexpr (Instruction::lane_groups * Instruction::shape.n == arch::wave_size) return own;
        return arch::shuffle(own,
                             Instruction::operand_row(lane_id()) + at / times / 4 * Instruction::shape.n);
    }

    TILECAST_DEVICE int own_row() const { return this->first_column + Instruction::operand_row(lane_id()); }
    TILECAST_DEVICE unsigned own_k(int index) const {
        return this->k_warp * Base::warp_depth + index * Base::slice_depth +
               lane_id() / Instruction::shape.n * vector_bytes * values_in<Stored>;
    }

    TILECAST_DEVICE Groups load([[maybe_unused]] int k_tile) const {
        Groups groups{};
        if constexpr (has_group_scales<Config>) {
            unsigned k_index = 0;
            TILECAST_UNROLL
            for (int at = 0; at < slices * parts * across; ++at) {
                const int group = at / across, j = at % across;
                const int k = own_k(group / parts) + group % parts * scale_depth<Config>;
                if (j == 0) k_index = settled_k_index(grid_, k_tile * Config::block_tile.k + k);
                groups.each[group][j] = Scale::load(grid_, scale_rows_[j] + k_index);
            }
        }
        return groups;
    }

    /// The converters are settled before the registers that their scales came in are loaded again.
    TILECAST_DEVICE void take([[maybe_unused]] const Groups& groups) {
        if constexpr (has_group_scales<Config>) {
            TILECAST_UNROLL
            for (int at = 0; at < slices * parts * across; ++at) {
                auto& convert = convert_[at / across][at % across];
                convert = groups.each[at / across][at % across].template dequantizer<Wide>();
                convert.settle();
            }
        }
    }

    const ScaleGrid& grid_;
    ScaleQueue<Config, Groups> queue_;
    unsigned scale_rows_[across];
    Either<has_group_scales<Config>, Dequantizer<Stored, Wide>, Widen> convert_[slices * parts][across];
};

}  // namespace tilecast
