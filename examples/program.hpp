// Which types and instances a program runs.
#pragma once

#include <tilecast/tilecast.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "support/dtype.hpp"

namespace tilecast::examples {

/// The example of CK Tile whose flags and lines a program has.
enum class Example { gemm, batched_gemm, flatmm, mixed_prec_flatmm, mx_flatmm };

enum class BForm { plain, preshuffled, preshuffled_if_built };

/// A demand for a warp tile of side x side x k.
struct WarpTile {
    int side;
    int k;             ///< 0: any
    std::string flag;  ///< that made the demand

    bool matches(const Instance& instance) const {
        const auto& tile = instance.warp_tile;
        return tile[0] == side && tile[1] == side && (k == 0 || tile[2] == k);
    }
    std::string text() const;
};

struct Program {
    std::string_view name;
    Example example = Example::gemm;
    BForm b_form = BForm::plain;
    std::string_view pipeline = {};  ///< empty: any, as the library chooses

    bool is_flatmm() const { return example != Example::gemm && example != Example::batched_gemm; }

    /// Without its dash.
    const char* precision_flag() const;
    /// CK's values of that flag, such as fp4xfp4. None if it takes every precision.
    std::vector<std::string> type_pairs() const;
    /// Those of them that tilecast has, as a list for a message.
    std::string supported_pairs() const;
    /// A config's name for a value of that flag. Throws for a pair that only CK has.
    std::string precision_named(const std::string& value) const;
    /// The reverse.
    std::string name_of(const support::Precision& precision) const;

    bool runs(const Instance& instance) const;

    /// The name to put in `problem`, or null to leave the choice to the library. `wanted` may be empty.
    const char* choose_instance(const Problem& problem, const std::string& wanted) const;
    /// Of the instances with this warp tile that take `problem`, the fastest by the library's estimate.
    static const char* choose_by_warp_tile(const Problem& problem, const WarpTile& tile);

    bool preshuffles(const Problem& problem) const;

    void print_instances() const;
};

}  // namespace tilecast::examples
