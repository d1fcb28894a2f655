// The loader of a 4-bit B with group scales. tile/loader.hpp says how a loader is used.
#pragma once

#include <tilecast/block/operand_stage.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>
#include <tilecast/tile/loader.hpp>

namespace tilecast {

/// It scales the weights as it stores them to shared memory.
template <class Tile, int Threads, class Source, bool Fallback>
class DequantizingLoader {
    using Vectors = RegisterTile<Tile, Threads>;
    using Elements = ElementLoader<Tile, Threads, Source>;
    using Packed = Either<Fallback, Elements, VectorLoader<Tile, Threads, Source>>;
    using B = typename Tile::Element;
    static constexpr int parts = groups_in_vector<B>;

public:
    struct Registers {
        static constexpr int pieces = Vectors::pieces;

        Vectors packed;
        GroupScale<B> groups[Vectors::count * parts];

        TILECAST_DEVICE void store(Tile tile, int piece) const {
            packed.store(tile, piece,
                         groups[piece * parts / Tile::times].template dequantizer<typename Tile::Wide>());
        }
    };

    TILECAST_DEVICE DequantizingLoader(const Source& input, int first_row)
        : input_(input), first_row_(first_row), packed_(input, first_row) {
        TILECAST_UNROLL
        for (int i = 0; i < Vectors::down; ++i)
            rows_[i] = input.scales.row_index(input.row_map()(first_row + Vectors::row(i)));
    }

    TILECAST_DEVICE void refill(Registers& registers, int piece, int k_tile, bool wanted) const {
        packed_.refill(registers.packed, piece, k_tile, wanted);
        if (Vectors::frees(piece)) load_groups(registers, Vectors::vector_of(piece), wanted ? k_tile : 0);
    }

    TILECAST_DEVICE void load_edge(Registers& registers, int k_tile) const {
        if (Fallback || input_.columns % vector_bytes == 0) {
            packed_.load_edge(registers.packed, k_tile);
        } else {
            Elements(input_, first_row_).load_edge(registers.packed, k_tile);
        }
        TILECAST_UNROLL
        for (int at = 0; at < Vectors::count; ++at) load_groups(registers, at, k_tile);
    }

    TILECAST_DEVICE void store_edge(const Registers& registers, Tile tile, int /*k_tile*/) const {
        store_whole(registers, tile);
    }

private:
    TILECAST_DEVICE void load_groups(Registers& registers, int vector, int k_tile) const {
        const int first = k_tile * Tile::columns + Vectors::column(vector % Vectors::across);
        TILECAST_UNROLL
        for (int part = 0; part < parts; ++part) {
            const int k = (first + part * vector_bytes / parts) * values_in<B>;
            registers.groups[vector * parts + part] = GroupScale<B>::load(
                input_.scales, rows_[vector / Vectors::across] + settled_k_index(input_.scales, k));
        }
    }

    const Source& input_;
    int first_row_;
    Packed packed_;
    unsigned rows_[Vectors::down];
};

/// The type by which a pipeline knows to take that loader.
template <class Source>
struct GroupScaledOperand : Source {
    template <class Config, class Tile>
    using Loader = DequantizingLoader<Tile, block_threads<Config>, Source, Config::fallback>;
};

}  // namespace tilecast
