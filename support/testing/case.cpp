#include "support/testing/case.hpp"

#include <string_view>

#include "support/preshuffled.hpp"
#include "support/text.hpp"

namespace tilecast::support {
namespace {

std::optional<Functor> functor_of(const Instance& instance) {
    if (instance.functor == nullptr) return Functor::none;
    for (const Functor functor : {Functor::stamp, Functor::tilt}) {
        if (std::string_view(instance.functor) == name_of(functor)) return functor;
    }
    return std::nullopt;
}

const char* name_of(Placement placement) {
    constexpr const char* names[] = {"aligned", "packed", "shifted", "odd", "halfway", "wide"};
    return names[static_cast<int>(placement)];
}

std::string describe(const char* side, const Scales& scales) {
    constexpr const char* scalings[] = {"", "tensor", "rows", "blocks", "groups of "};
    constexpr const char* values[] = {"", ", some 0", ", fine", ", repeated"};
    if (scales.scaling == TILECAST_SCALING_NONE) return "";
    return concat("\n  scales of ", side, ": ", scalings[scales.scaling],
                  scales.group_size > 0 ? concat(scales.group_size) : "",
                  scales.zero_points ? ", zero points" : "", scales.k_contiguous ? ", K" : ", rows",
                  " contiguous, ", name_of(scales.placement), values[static_cast<int>(scales.values)]);
}

std::string describe(const Epilogue& epilogue) {
    constexpr const char* activations[] = {"",        " relu",  " gelu",       " gelu_tanh",  " silu",
                                           " swiglu", " geglu", " geglu_tanh", " swiglu_oai", " relu2"};
    std::string text;
    if (epilogue.alpha) text += concat(" alpha(", *epilogue.alpha, ")");
    if (epilogue.beta) text += concat(" beta(", *epilogue.beta, ")");
    if (epilogue.bias != Bias::none)
        text += concat(" bias(", epilogue.bias == Bias::of_fp32 ? "fp32, " : "",
                       name_of(epilogue.bias_placement), ")");
    text += activations[epilogue.activation];
    if (epilogue.residual != Residual::none)
        text += concat(
            " residual(",
            epilogue.residual == Residual::in_place ? "in place" : name_of(epilogue.residual_placement), ")");
    return text.empty() ? text : "\n  epilogue:" + text;
}

std::string describe(const Batch& batch) {
    if (batch.count == 0 && !batch.is_grouped()) return "";
    std::string text = batch.is_grouped() ? concat("\n  ", batch.masked ? "masked " : "", "groups of")
                                          : concat("\n  a batch of ", batch.count);
    for (const int32_t rows : batch.group_rows) text += concat(" ", rows);
    return concat(text, batch.shares_a ? ", one A" : "", batch.shares_b ? ", one B" : "",
                  batch.shares_the_rest ? ", one set of scales, bias and residual" : "",
                  batch.aligned ? "" : ", unaligned batch strides");
}

}  // namespace

Case case_for(const Instance& instance, Size size) {
    Case what{.precision = &precision_of(instance),
              .size = size,
              .orders = orders_of(instance),
              .instance = instance.name,
              .split_k = 1,
              .preshuffled = takes_preshuffled_b(instance),
              .functor = functor_of(instance).value_or(Functor::none)};
    if (instance.scale_depth == 0) return what;
    const Precision& types = *what.precision;
    if (types.a.group != 0) what.a_scales.scaling = TILECAST_SCALING_GROUPS;
    if (types.b.is_packed() || types.b.group != 0) {
        what.b_scales = {.scaling = TILECAST_SCALING_GROUPS,
                         .group_size = instance.scale_depth,
                         .zero_points = types.b == int4};
    } else {
        what.b_scales.scaling = TILECAST_SCALING_BLOCKS;
        if (types.a == types.b) what.a_scales.scaling = TILECAST_SCALING_BLOCKS;
    }
    return what;
}

std::vector<Instance> testable_instances() {
    std::vector<Instance> table = runnable_instances();
    std::erase_if(table, [](const Instance& instance) { return !functor_of(instance); });
    return table;
}

const char* name_of(Functor functor) {
    constexpr const char* names[] = {nullptr, "tests::Stamp", "tests::Tilt"};
    return names[static_cast<int>(functor)];
}

std::string describe_features(const Case& what) {
    return concat(what.preshuffled ? "\n  B is preshuffled" : "", describe("A", what.a_scales),
                  describe("B", what.b_scales), describe("all of B", what.b_global_scales),
                  describe(what.epilogue),
                  what.functor != Functor::none ? concat("\n  ", name_of(what.functor)) : "",
                  describe(what.batch), what.batch_invariant ? "\n  batch-invariant" : "");
}

}  // namespace tilecast::support
