// Brings K and V to shared memory a tile of keys at a time, through registers. V is transposed on the way.
#pragma once

#include <tilecast/block/stage.hpp>
#include <tilecast/ops/attention/schedule.hpp>
#include <tilecast/tile/row_pairs.hpp>
#include <tilecast/warp/wide_mma.hpp>

namespace tilecast {

/// While one tile is multiplied, the next is on its way to registers, and the pages of the one after it are
/// looked up. Each key has its own 64-bit address, so a page and the cache may have any size.
///
/// Past the end of the range, a tile repeats the last key. So a key that no row sees is never read, nor is
/// its entry of the block table. A mask alone would not do, since a weight of 0 times NaN is NaN.
template <class Config, int Threads>
class KeyValueStream {
    using Instruction = typename Config::Instruction;
    template <int Columns>
    using Registers = RowPairs<Config::tile_keys, Columns, Threads, interleaved_groups<Instruction>>;
    using KeyRegisters = Registers<Config::head_size>;
    static constexpr int thread_keys = KeyRegisters::thread_rows;

public:
    using Tiles = Stage<StripTile<Instruction, Config::tile_keys, Config::head_size>,
                        StripTile<Instruction, Config::value_size, Config::tile_keys, true>>;

    /// The range must not be empty.
    TILECAST_DEVICE KeyValueStream(const AttentionArguments& arguments, const QueryTile& queries,
                                   const SequenceKeys& keys, KeyRange range, unsigned shared)
        : tiles_{shared},
          pages_(arguments.sequences.block_table),
          page_size_(arguments.sequences.page_size),
          last_page_(arguments.sequences.cache_size - 1),
          next_token_(keys.first_token + range.begin),
          last_token_(keys.first_token + range.end - 1),
          k_(arguments.k, pages_ != nullptr ? 0 : keys.batch, queries.kv_head, arguments.head_size),
          v_(arguments.v, pages_ != nullptr ? 0 : keys.batch, queries.kv_head, arguments.value_size) {
        if (pages_ != nullptr) pages_ += queries.sequence * arguments.sequences.block_table_stride;
        look_up();
        load();
    }

    /// Puts the next tile in shared memory. The whole block calls it.
    TILECAST_DEVICE void advance() {
        arch::barrier();  // every warp has read the last tile, or Q
        k_registers_.store(k());
        v_registers_.store(v());
        arch::keep_order();
        load();
        arch::keep_order();
        arch::barrier();  // the tile is written
    }

    TILECAST_DEVICE auto k() const { return tiles_.template tile<0>(); }
    TILECAST_DEVICE auto v() const { return tiles_.template tile<1>(); }

private:
    /// One head of K or V. Without pages, every key is in page 0.
    struct Head {
        const char* data;
        unsigned page_stride, token_stride;
        int columns;

        TILECAST_DEVICE Head(const HeadTensor& tensor, int batch, int head, int size)
            : data(tensor.at(batch, 0, head)),
              page_stride(static_cast<unsigned>(tensor.batch_stride)),
              token_stride(static_cast<unsigned>(tensor.token_stride)),
              columns(size) {}

        TILECAST_DEVICE const char* at(unsigned page, unsigned slot) const {
            return data + uint64_t{page} * page_stride + uint64_t{slot} * token_stride;
        }
    };

    TILECAST_DEVICE void look_up() {
        TILECAST_UNROLL
        for (int i = 0; i < thread_keys; ++i)
            slots_[i] = smaller(next_token_ + KeyRegisters::row(i), last_token_);
        next_token_ += Config::tile_keys;
        if (pages_ == nullptr) return;
        TILECAST_UNROLL
        for (int i = 0; i < thread_keys; ++i) {
            page_ids_[i] = arch::load_global<unsigned>(pages_ + page_size_.quotient(slots_[i]));
            slots_[i] = page_size_.remainder(slots_[i]);
        }
    }

    TILECAST_DEVICE void load() {
        TILECAST_UNROLL
        for (int i = 0; i < thread_keys; ++i) {
            const unsigned page = smaller(page_ids_[i], last_page_);
            k_registers_.load(i, k_.at(page, slots_[i]), k_.columns);
            v_registers_.load(i, v_.at(page, slots_[i]), v_.columns);
        }
        look_up();
    }

    Tiles tiles_;
    const int32_t* pages_;
    Divisor page_size_;
    unsigned last_page_;
    int next_token_, last_token_;
    Head k_, v_;
    unsigned page_ids_[thread_keys] = {}, slots_[thread_keys];
    KeyRegisters k_registers_;
    Registers<Config::value_size> v_registers_;
};

}  // namespace tilecast
