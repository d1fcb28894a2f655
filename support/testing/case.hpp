// What a test asks of the library: sizes, placements in memory, scales, an epilogue and a batch.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/library.hpp"
#include "support/matrix.hpp"

namespace tilecast::support {

/// The side of a block of TILECAST_SCALING_BLOCKS.
inline constexpr int64_t scale_block = 128;

enum class Placement {
    aligned,  ///< pointer and stride are multiples of 16 bytes, with padding after every line
    packed,   ///< an aligned pointer, and no padding
    shifted,  ///< the stride of `aligned`, from one element past an aligned address
    odd,      ///< an aligned pointer, and an odd stride: for int4, an odd count of bytes
    halfway,  ///< pointer and stride are 8 bytes past multiples of 16
    wide,     ///< as `aligned`, with three times the stride
};

enum class Values {
    integers,  ///< small, so that sums are exact and C must be their correct rounding
    random,    ///< uniform, so that C must be within the tolerance; sums of int8 must still be exact
};

/// Sets the elements of A, as M x K, and of B, as K x N, which are poison until then.
using Inputs = std::function<void(HostMatrix& a, HostMatrix& b)>;

enum class ScaleValues {
    coarse,      ///< of three bits and either sign, which keep sums exact; each differs from its neighbours
    with_zeros,  ///< the same, but a third are 0
    fine,        ///< with a full mantissa, so that a weight needs rounding
    repeated,    ///< fine, and the same in both halves of K
};

struct Scales {
    tilecast_scaling scaling = TILECAST_SCALING_NONE;
    int group_size = 0;
    bool zero_points = false;
    bool k_contiguous = true;
    Placement placement = Placement::packed;
    ScaleValues values = ScaleValues::coarse;  ///< with Values::random, coarse stands for fine
    std::function<uint8_t(int64_t row, int64_t group)> codes =
        nullptr;  ///< replace those, for one-byte scales

    bool vary_along_k() const {
        return scaling == TILECAST_SCALING_BLOCKS || scaling == TILECAST_SCALING_GROUPS;
    }
};

enum class Bias { none, of_c_type, of_fp32 };
enum class Residual { none, apart, in_place };

/// Those of tests/kernel/functors.hpp.
enum class Functor { none, stamp, tilt };

struct Epilogue {
    std::optional<float> alpha = std::nullopt;
    std::optional<float> beta = std::nullopt;
    Bias bias = Bias::none;
    Placement bias_placement = Placement::aligned;
    std::function<double(int64_t column)> bias_values = nullptr;  ///< replaces the usual ones
    tilecast_activation activation = TILECAST_ACTIVATION_NONE;
    Residual residual = Residual::none;
    Placement residual_placement = Placement::aligned;
};

struct Batch {
    int64_t count = 0;
    std::vector<int32_t> group_rows{};  ///< if there are any, they are the count too
    bool shares_a = false;
    bool shares_b = false;
    bool shares_the_rest = false;  ///< scales, bias and residual
    bool aligned = true;           ///< whether batch strides are multiples of 16 bytes
    bool masked = false;
    int typical_rows = 0;

    bool is_grouped() const { return !group_rows.empty(); }
    bool shares_rows() const { return is_grouped() && !masked; }
    int64_t products() const { return is_grouped() ? std::ssize(group_rows) : count > 0 ? count : 1; }
};

struct Case {
    const Precision* precision = built_precisions().front();
    Size size{};
    std::string orders = "rcr";
    Placement a = Placement::aligned, b = Placement::aligned, c = Placement::aligned;
    Values values = Values::integers;
    Inputs inputs = nullptr;  ///< replaces those of `values`, which still says how C is judged
    const char* instance = nullptr;
    int split_k = 0;
    tilecast_schedule schedule = TILECAST_SCHEDULE_AUTO;
    bool preshuffled = false;  ///< B, on the device, from the order and placement above
    Scales a_scales{}, b_scales{}, b_global_scales{};
    Epilogue epilogue{};
    Functor functor = Functor::none;
    Batch batch{};
    bool batch_invariant = false;

    bool is_gated() const {
        return epilogue.activation >= TILECAST_ACTIVATION_SWIGLU &&
               epilogue.activation <= TILECAST_ACTIVATION_SWIGLU_OAI;
    }
    int64_t c_columns() const { return is_gated() ? size.n / 2 : size.n; }
};

/// A case that names the instance, in its own types, layout and format of B, without split-K. It has the
/// block or group scales and the functor that the instance needs.
Case case_for(const Instance& instance, Size size);

/// The rows that the current device runs, less those whose functor the tests do not know.
std::vector<Instance> testable_instances();

/// As the config spells it; null for none.
const char* name_of(Functor functor);

/// All that the case has beyond a plain product, a line for each part.
std::string describe_features(const Case& what);

}  // namespace tilecast::support
