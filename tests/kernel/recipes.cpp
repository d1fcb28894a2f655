#include "tests/kernel/recipes.hpp"

#include <gmock/gmock.h>

#include <set>
#include <tuple>

#include "support/preshuffled.hpp"

namespace tilecast::support {

Case with(Recipe recipe, Case what) {
    if (what.precision->c == int32) return what;
    constexpr tilecast_scaling none = TILECAST_SCALING_NONE, tensor = TILECAST_SCALING_TENSOR,
                               rows = TILECAST_SCALING_ROWS;
    const auto set = [&](tilecast_scaling a, tilecast_scaling b, const Epilogue& epilogue) {
        if (!what.a_scales.vary_along_k()) what.a_scales.scaling = a;
        if (!what.b_scales.vary_along_k()) what.b_scales.scaling = b;
        what.epilogue = epilogue;
    };
    switch (recipe) {
        case Recipe::factors:
            set(tensor, tensor, {.alpha = small_alpha});
            break;
        case Recipe::linear:
            set(rows, rows, {.bias = Bias::of_c_type});
            break;
        case Recipe::relu:
            set(none, rows, {.bias = Bias::of_fp32, .activation = TILECAST_ACTIVATION_RELU});
            break;
        case Recipe::silu:
            set(rows, tensor,
                {.alpha = small_alpha, .bias = Bias::of_c_type, .activation = TILECAST_ACTIVATION_SILU});
            break;
        case Recipe::gelu:
            set(rows, rows,
                {.alpha = small_alpha,
                 .beta = 0.5F,
                 .bias = Bias::of_fp32,
                 .activation = TILECAST_ACTIVATION_GELU,
                 .residual = Residual::apart});
            break;
        case Recipe::gelu_tanh:
            set(tensor, rows,
                {.alpha = small_alpha,
                 .beta = -0.75F,
                 .bias = Bias::of_c_type,
                 .activation = TILECAST_ACTIVATION_GELU_TANH,
                 .residual = Residual::in_place});
            break;
        case Recipe::residual:
            set(rows, none, {.alpha = 0.25F, .beta = -2.0F, .residual = Residual::apart});
            break;
        case Recipe::swiglu: {
            set(rows, rows,
                {.alpha = small_alpha,
                 .bias = Bias::of_c_type,
                 .activation = TILECAST_ACTIVATION_SWIGLU,
                 .residual = Residual::apart});
            const int64_t unit = what.b_scales.scaling == TILECAST_SCALING_BLOCKS ? 2 * scale_block : 2;
            what.size.n = (what.size.n + unit - 1) / unit * unit;
        }
    }
    return what;
}

bool takes_swiglu(const Instance& instance) {
    const bool staged = std::string_view(instance.name).find("_direct") == std::string_view::npos;
    constexpr int wgmma_rows = 64, streaming_rows = 8;
    if (std::string_view(instance.pipeline) == "preshuffle" &&
        (instance.warp_tile[0] == wgmma_rows || instance.warp_tile[0] == streaming_rows))
        return false;
    return instance.fallback != 0 || (staged && std::string_view(instance.layout).ends_with("cr"));
}

std::vector<Instance> instances_where(bool (*keep)(const Instance&)) {
    std::vector<Instance> table = testable_instances();
    std::erase_if(table, std::not_fn(keep));
    return table;
}

std::vector<Instance> one_of_each_kind() {
    std::set<std::tuple<const Precision*, int, Functor, bool>> seen;
    std::vector<Instance> kinds;
    for (const Instance& instance : testable_instances()) {
        const Case what = case_for(instance, {});
        if (seen.emplace(what.precision, instance.scale_depth, what.functor, what.preshuffled).second)
            kinds.push_back(instance);
    }
    return kinds;
}

Case case_like(const Instance& instance, Size size) {
    Case what = case_for(instance, size);
    what.orders = "rcr";
    what.split_k = 0;
    return what;
}

testing::AssertionResult is_refused(const Trial& trial, tilecast_status code, const std::string& pattern) {
    const Status status = trial.run();
    if (status.code != code || !testing::Value(status.message, testing::ContainsRegex(pattern))) {
        return testing::AssertionFailure()
               << "expected " << tilecast_status_name(code) << " with /" << pattern << "/, and got "
               << tilecast_status_name(status.code) << ": " << status.message;
    }
    if (!trial.c_is_untouched()) return testing::AssertionFailure() << "C was written by a call that failed";
    return testing::AssertionSuccess();
}

}  // namespace tilecast::support
