// The forward pass of attention, for every target. Each warp both loads and multiplies.
//
// The block's warps divide the tile's rows. Warps may also share rows and divide V's columns: each of those
// computes the same scores, which costs decoding nothing, and none has to wait for another's softmax.
#pragma once

#include <tilecast/ops/attention/key_value_stream.hpp>
#include <tilecast/ops/attention/output.hpp>

namespace tilecast {

template <class Config>
class AttentionKernel {
public:
    using Arguments = AttentionArguments;
    static constexpr int threads = Config::row_warps * Config::column_warps * arch::wave_size;
    static constexpr int simd_waves = Config::simd_waves;

private:
    using Instruction = typename Config::Instruction;
    static constexpr int warp_rows = Config::tile_rows / Config::row_warps;
    static constexpr int warp_columns = Config::value_size / Config::column_warps;
    static constexpr int down = warp_rows / Instruction::shape.m;
    using Scores = AccumulatorTile<Instruction, down, Config::tile_keys / Instruction::shape.n>;
    using Output = AccumulatorTile<Instruction, down, warp_columns / Instruction::shape.n>;
    using Stream = KeyValueStream<Config, threads>;
    using TileOfQ = StripTile<Instruction, Config::tile_rows, Config::head_size>;

    /// A Q that the warps hold in registers only passes through the memory of K and V.
    static constexpr int q_offset = Config::holds_q ? 0 : Stream::Tiles::bytes;

public:
    static constexpr int shared_bytes = larger(q_offset + TileOfQ::bytes, Stream::Tiles::bytes);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        arch::grid_dependency_wait();
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        const QueryTile queries = AttentionSchedule<Config::tile_rows>::find(arguments, arch::block_id());
        if (queries.rows <= 0) return;
        const SequenceKeys keys = SequenceKeys::of(arguments.sequences, queries.sequence);

        const unsigned warp = warp_id();
        const int first_row = warp / Config::column_warps % Config::row_warps * warp_rows;
        const int first_column = warp % Config::column_warps * warp_columns;
        const VisibleKeys visible = VisibleKeys::of(arguments, queries, keys.count);
        const AttentionMask<Scores> mask(arguments, queries, visible, first_row);
        const AttentionLogits<Scores> logits(arguments, queries);
        OnlineSoftmax<Scores> softmax(first_row, arguments.logits.remaining_scale());
        Output output{first_row, first_column};

        const KeyRange range = visible.to_any.split<Config::tile_keys>(arguments.splits, queries.split);
        if (!range.is_empty()) {
            Stream stream(arguments, queries, keys, range, shared);
            const auto q = load_q(arguments, queries, first_row, TileOfQ{shared + q_offset});
            TILECAST_NO_UNROLL
            for (int first_key = range.begin; first_key < range.end; first_key += Config::tile_keys) {
                stream.advance();
                Scores scores{first_row, 0};
                wide_mma(scores, q, stream.k());
                logits.apply(scores, mask, first_key);
                mask.apply(scores, first_key);
                softmax.absorb(scores, output);
                // The softmax's sum carries a NaN to the output, so the weights need not.
                wide_mma(output, scores.template as_operand<Instruction, false>(), stream.v());
            }
        }
        softmax.finish();
        store_attention(arch::reread(arguments), queries, output, softmax);
    }

private:
    /// Zeros past the head size cancel the columns that K repeats there.
    static TILECAST_DEVICE auto load_q(const Arguments& arguments, const QueryTile& queries, int first_row,
                                       TileOfQ tile) {
        using Registers = RowPairs<Config::tile_rows, Config::head_size, threads>;
        Registers registers;
        TILECAST_UNROLL
        for (int i = 0; i < Registers::thread_rows; ++i) {
            const QueryRow row = queries.row(arguments, Registers::row(i));
            registers.load(i, arguments.q.at(row.batch, row.token, row.head), arguments.head_size);
        }
        registers.zero_from(arguments.head_size);
        registers.store(tile);
        const SharedOperand<Instruction, down, TileOfQ> operand{tile, first_row};
        if constexpr (Config::holds_q) {
            arch::barrier();  // Q is written
            return operand.read();
        } else {
            return operand;
        }
    }
};

}  // namespace tilecast
