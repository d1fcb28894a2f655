// Each bad scale, epilogue, functor or batch gets its status and a message that names it, and C stays as it
// was.
#include <algorithm>
#include <limits>

#include "support/text.hpp"
#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

constexpr Size size{24, 40, 136};

/// The correct call that a mistake spoils.
enum class Call { epilogue, swiglu, batch, groups, block_scales, group_scales, stamp, tilt };

std::optional<Case> correct(Call call) {
    for (const Instance& kind : one_of_each_kind()) {
        Case what = case_like(kind, size);
        if (what.preshuffled || !has_float_c(kind) || precision_of(kind).b.group != 0) continue;
        const Call special = what.functor == Functor::stamp                     ? Call::stamp
                             : what.functor == Functor::tilt                    ? Call::tilt
                             : what.b_scales.scaling == TILECAST_SCALING_BLOCKS ? Call::block_scales
                                                                                : Call::group_scales;
        if (is_plain(kind) ? call >= Call::block_scales : call != special) continue;
        if (call == Call::batch) what.batch.count = 2;
        if (call == Call::groups) what.batch.group_rows = {5, 11};
        return with(call == Call::swiglu ? Recipe::swiglu : Recipe::gelu, what);
    }
    return std::nullopt;
}

struct Mistake {
    const char* name;
    Call call;
    void (*make)(Problem&);
    tilecast_status status;
    const char* message;  ///< a regular expression
};

void PrintTo(const Mistake& mistake, std::ostream* out) { *out << mistake.name; }

template <class Pointer>
Pointer past(Pointer pointer, int64_t bytes) {
    return reinterpret_cast<Pointer>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

void use_as_workspace(Problem& problem, const void* memory) {
    problem.workspace = const_cast<void*>(memory);
    problem.workspace_bytes = 4;
}

constexpr int64_t huge = std::numeric_limits<int64_t>::max() / 2;
constexpr float one = 1;

using enum Call;

// clang-format off
const Mistake mistakes[] = {
    {"UnknownScalingOfA", epilogue, [](Problem& p) { p.a_scales.scaling = 5; }, TILECAST_BAD_ENUM, "a_scales.*5"},
    {"UnknownScalingOfB", epilogue, [](Problem& p) { p.b_scales.scaling = -1; }, TILECAST_BAD_ENUM, "b_scales.*-1"},
    {"UnknownActivation", epilogue, [](Problem& p) { p.activation = 10; }, TILECAST_BAD_ENUM, "activation is 10"},
    {"NegativeActivation", epilogue, [](Problem& p) { p.activation = -1; }, TILECAST_BAD_ENUM, "activation is -1"},
    {"UnknownTypeOfBias", epilogue, [](Problem& p) { p.bias_dtype = 99; }, TILECAST_BAD_ENUM, "bias_dtype"},
    {"IntegerBias", epilogue, [](Problem& p) { p.bias_dtype = TILECAST_INT8; }, TILECAST_UNSUPPORTED_PROBLEM, "bias_dtype"},
    {"BatchInvariantOfTwo", epilogue, [](Problem& p) { p.batch_invariant = 2; }, TILECAST_BAD_ENUM, "batch_invariant"},
    {"Reserved", epilogue, [](Problem& p) { p.reserved = 1; }, TILECAST_BAD_STRUCT_SIZE, "reserved"},

    {"NullScalesOfA", epilogue, [](Problem& p) { p.a_scales.data = nullptr; }, TILECAST_NULL_POINTER, "a_scales"},
    {"NullScalesOfB", epilogue, [](Problem& p) { p.b_scales.data = nullptr; }, TILECAST_NULL_POINTER, "b_scales"},
    {"ScalesWithoutScaling", epilogue, [](Problem& p) { p.a_scales.scaling = 0; }, TILECAST_BAD_ENUM, "a_scales"},
    {"NegativeStrideOfScales", epilogue, [](Problem& p) { p.a_scales.row_stride = -1; }, TILECAST_BAD_STRIDE, "a_scales"},
    {"HugeStrideOfScales", epilogue, [](Problem& p) { p.b_scales.row_stride = huge; }, TILECAST_BAD_STRIDE, "b_scales"},
    {"ShortStrideOfResidual", epilogue, [](Problem& p) { p.residual_stride = 39; }, TILECAST_BAD_STRIDE, "residual_stride is 39"},
    {"MisalignedScales", epilogue, [](Problem& p) { p.a_scales.data = past(p.a_scales.data, 2); }, TILECAST_BAD_ALIGNMENT, "a_scales"},
    {"MisalignedBias", epilogue, [](Problem& p) { p.bias = past(p.bias, 2); }, TILECAST_BAD_ALIGNMENT, "bias"},
    {"MisalignedResidual", epilogue, [](Problem& p) { p.residual = past(p.residual, 1); }, TILECAST_BAD_ALIGNMENT, "residual"},

    {"BiasInC", epilogue, [](Problem& p) { p.bias = p.c; }, TILECAST_OVERLAP, "c overlaps bias"},
    {"ScalesOfAInC", epilogue, [](Problem& p) { p.a_scales.data = p.c; }, TILECAST_OVERLAP, "c overlaps a_scales"},
    {"ScalesOfBInC", epilogue, [](Problem& p) { p.b_scales.data = past(p.c, 16); }, TILECAST_OVERLAP, "c overlaps b_scales"},
    {"ResidualAcrossC", epilogue, [](Problem& p) { p.residual = past(p.c, 16); }, TILECAST_OVERLAP, "c overlaps residual"},
    {"ResidualAtCWithAnotherStride", epilogue, [](Problem& p) { p.residual = p.c; p.residual_stride = p.n; }, TILECAST_OVERLAP, "c overlaps residual"},
    {"BiasInWorkspace", epilogue, [](Problem& p) { use_as_workspace(p, p.bias); }, TILECAST_OVERLAP, "workspace overlaps bias"},
    {"ResidualInWorkspace", epilogue, [](Problem& p) { use_as_workspace(p, p.residual); }, TILECAST_OVERLAP, "workspace overlaps residual"},

    {"ZeroPointsWithoutGroups", epilogue, [](Problem& p) { p.b_zero_points = static_cast<const uint8_t*>(p.a); }, TILECAST_UNSUPPORTED_PROBLEM, "b_zero_points"},
    {"GroupsOfA", epilogue, [](Problem& p) { p.a_scales.scaling = TILECAST_SCALING_GROUPS; p.a_scales.group_size = 256; }, TILECAST_UNSUPPORTED_PROBLEM, "a_scales"},
    {"UnknownFunctor", epilogue, [](Problem& p) { p.functor = "no::Such"; }, TILECAST_UNSUPPORTED_PROBLEM, "no::Such"},

    {"SwigluOfOddN", swiglu, [](Problem& p) { --p.n; }, TILECAST_BAD_SIZE, "n is 39"},
    {"SwigluWithBeta", swiglu, [](Problem& p) { p.beta = &one; }, TILECAST_UNSUPPORTED_PROBLEM, "beta"},
    {"SwigluWithShortStrideOfC", swiglu, [](Problem& p) { p.c_stride = 19; }, TILECAST_BAD_STRIDE, "c_stride is 19.*20"},

    {"NegativeBatch", batch, [](Problem& p) { p.batch_count = -1; }, TILECAST_BAD_SIZE, "batch_count is -1"},
    {"HugeBatch", batch, [](Problem& p) { p.batch_count = huge; }, TILECAST_BAD_SIZE, "batch_count"},
    {"NegativeBatchStride", batch, [](Problem& p) { p.a_batch_stride = -8; }, TILECAST_BAD_STRIDE, "a_batch_stride"},
    {"HugeBatchStride", batch, [](Problem& p) { p.b_batch_stride = huge - 1; }, TILECAST_BAD_STRIDE, "b_batch_stride"},
    {"NegativeBatchStrideOfBias", batch, [](Problem& p) { p.bias_batch_stride = -8; }, TILECAST_BAD_STRIDE, "bias_batch_stride"},
    {"HugeBatchStrideOfBias", batch, [](Problem& p) { p.bias_batch_stride = huge; }, TILECAST_BAD_STRIDE, "bias_batch_stride"},
    {"HugeBatchStrideOfResidual", batch, [](Problem& p) { p.residual_batch_stride = huge; }, TILECAST_BAD_STRIDE, "residual_batch_stride"},
    {"NegativeBatchStrideOfScales", batch, [](Problem& p) { p.b_scales.batch_stride = -8; }, TILECAST_BAD_STRIDE, "b_scales"},
    {"OneCForAll", batch, [](Problem& p) { p.c_batch_stride = 0; }, TILECAST_OVERLAP, "c_batch_stride"},
    {"CsThatShareARow", batch, [](Problem& p) { p.c_batch_stride = (p.m - 1) * p.c_stride; }, TILECAST_OVERLAP, "c_batch_stride"},
    {"CsThatShareAColumn", batch, [](Problem& p) { p.c_batch_stride = p.n - 1; }, TILECAST_OVERLAP, "c_batch_stride"},
    {"BiasInTheSecondC", batch, [](Problem& p) { p.bias = past(p.c, p.c_batch_stride * (p.c_dtype == TILECAST_FP32 ? 4 : 2)); }, TILECAST_OVERLAP, "c overlaps bias"},
    {"TheFirstCAsEveryResidual", batch, [](Problem& p) { p.residual = p.c; p.residual_batch_stride = 0; }, TILECAST_OVERLAP, "c overlaps residual"},

    {"GroupsWithABatchStrideOfA", groups, [](Problem& p) { p.a_batch_stride = 8; }, TILECAST_BAD_STRIDE, "a_batch_stride"},
    {"GroupsWithABatchStrideOfC", groups, [](Problem& p) { p.c_batch_stride = 4096; }, TILECAST_BAD_STRIDE, "c_batch_stride"},
    {"GroupsWithABatchStrideOfResidual", groups, [](Problem& p) { p.residual_batch_stride = 8; }, TILECAST_BAD_STRIDE, "residual_batch_stride"},
    {"GroupsWithoutACount", groups, [](Problem& p) { p.batch_count = 0; }, TILECAST_BAD_SIZE, "batch_count"},
    {"TooManyGroups", groups, [](Problem& p) { p.batch_count = (1 << 29) + 1; }, TILECAST_BAD_SIZE, "batch_count is 536870913"},
    {"MisalignedCounts", groups, [](Problem& p) { p.group_rows = past(p.group_rows, 2); }, TILECAST_BAD_ALIGNMENT, "group_rows"},
    {"ZeroingOfTwo", groups, [](Problem& p) { p.zero_ungrouped_rows = 2; }, TILECAST_BAD_ENUM, "zero_ungrouped_rows"},
    {"ZeroingWithoutGroups", groups, [](Problem& p) { p.zero_ungrouped_rows = 1; p.group_rows = nullptr; }, TILECAST_BAD_ENUM, "with group_rows"},
    {"CountsInC", groups, [](Problem& p) { p.group_rows = static_cast<const int32_t*>(p.c); }, TILECAST_OVERLAP, "c overlaps group_rows"},

    {"NullBlockScales", block_scales, [](Problem& p) { p.b_scales.data = nullptr; }, TILECAST_NULL_POINTER, "b_scales"},
    {"NegativeKStride", block_scales, [](Problem& p) { p.a_scales.row_stride = 2; p.a_scales.k_stride = -1; }, TILECAST_BAD_STRIDE, "a_scales"},
    {"OneStrideOfTwo", block_scales, [](Problem& p) { p.a_scales.row_stride = 2; }, TILECAST_BAD_STRIDE, "a_scales.*k_stride"},
    {"GroupSizeOfBlocks", block_scales, [](Problem& p) { p.a_scales.group_size = 64; }, TILECAST_BAD_SIZE, "a_scales.group_size is 64"},
    {"GroupsOfAn8BitB", block_scales, [](Problem& p) { p.b_scales.scaling = TILECAST_SCALING_GROUPS; p.b_scales.group_size = 128; }, TILECAST_UNSUPPORTED_PROBLEM, "4-bit B"},

    {"GroupSizeOfZero", group_scales, [](Problem& p) { p.b_scales.group_size = 0; }, TILECAST_BAD_SIZE, "group_size is 0"},
    {"NegativeGroupSize", group_scales, [](Problem& p) { p.b_scales.group_size = -128; }, TILECAST_BAD_SIZE, "group_size is -128"},
    {"GroupSizeOf48", group_scales, [](Problem& p) { p.b_scales.group_size = 48; }, TILECAST_BAD_SIZE, "group_size is 48"},
    {"MisalignedGroupScales", group_scales, [](Problem& p) { p.b_scales.data = past(p.b_scales.data, 1); }, TILECAST_BAD_ALIGNMENT, "b_scales"},
    {"ZeroPointsInC", group_scales, [](Problem& p) { p.b_zero_points = static_cast<const uint8_t*>(p.c); }, TILECAST_OVERLAP, "c overlaps b_zero_points"},
    {"BlocksOfA16BitA", group_scales, [](Problem& p) { p.a_scales.scaling = TILECAST_SCALING_BLOCKS; }, TILECAST_UNSUPPORTED_PROBLEM, "8-bit"},
    {"OddBatchStrideOfInt4", group_scales, [](Problem& p) { p.m = 1; p.batch_count = 2; p.c_batch_stride = p.c_stride; p.b_batch_stride = 1; }, TILECAST_BAD_STRIDE, "b_batch_stride"},

    {"ShortArguments", stamp, [](Problem& p) { p.functor_arguments_bytes = 12; }, TILECAST_BAD_SIZE, "functor_arguments_bytes is 12"},
    {"LongArguments", stamp, [](Problem& p) { p.functor_arguments_bytes = 4096; }, TILECAST_BAD_SIZE, "functor_arguments_bytes is 4096"},
    {"NullArguments", stamp, [](Problem& p) { p.functor_arguments = nullptr; }, TILECAST_NULL_POINTER, "functor_arguments"},
    {"FunctorWithoutItsNamespace", stamp, [](Problem& p) { p.functor = "Stamp"; }, TILECAST_UNSUPPORTED_PROBLEM, "Stamp"},
    {"ArgumentsWithoutAFunctor", stamp, [](Problem& p) { p.functor = nullptr; }, TILECAST_NULL_POINTER, "functor"},
    {"ArgumentsOfAnEmptyFunctor", tilt, [](Problem& p) { p.functor_arguments = &one; p.functor_arguments_bytes = 4; }, TILECAST_BAD_SIZE, "functor_arguments_bytes is 4"},
};
// clang-format on

class Refusal : public testing::TestWithParam<Mistake> {};

TEST_P(Refusal, NamesTheMistakeAndLeavesCAlone) {
    const std::optional<Case> what = correct(GetParam().call);
    if (!what) GTEST_SKIP() << "the library has no instance for this call";
    Choosing trial(*what);
    const Problem right = trial.problem;
    GetParam().make(trial.problem);
    EXPECT_TRUE(is_refused(trial, GetParam().status, GetParam().message));
    trial.problem = right;
    trial.restore_c();
    EXPECT_TRUE(trial.run_and_verify());
}

INSTANTIATE_TEST_SUITE_P(Features, Refusal, testing::ValuesIn(mistakes), testing::PrintToStringParamName());

TEST(Refusals, AlphaLeavesRoomForTheRangeOfE8m0) {
    const std::vector<Instance> able = instances_where([](const Instance& instance) {
        return precision_of(instance).b.has_e8m0_scales() && precision_of(instance).a.group == 0;
    });
    if (able.empty()) GTEST_SKIP() << "the library has no MX weights with a 16-bit A";
    Case what = case_for(able.front(), size);
    what.epilogue.alpha = -0x1p126F;
    EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "alpha is -8.5"));
}

TEST(Refusals, AnIntegerCTakesNoPartOfAnEpilogue) {
    const std::vector<Instance> able =
        instances_where([](const Instance& instance) { return !has_float_c(instance); });
    if (able.empty()) GTEST_SKIP() << "the library has no int32 C";
    std::vector<Case> cases(7, case_for(able.front(), size));
    cases[0].a_scales.scaling = TILECAST_SCALING_TENSOR;
    cases[1].b_scales.scaling = TILECAST_SCALING_ROWS;
    cases[2].epilogue.alpha = 2.0F;
    cases[3].epilogue.beta = 1.0F;
    cases[4].epilogue.bias = Bias::of_fp32;
    cases[5].epilogue.activation = TILECAST_ACTIVATION_RELU;
    cases[6].epilogue.residual = Residual::apart;
    for (const Case& what : cases)
        EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "int32"))
            << describe_features(what);
}

TEST(Refusals, Int8StopsAtTheKPastWhichItsSumsCouldOverflow) {
    for (const Instance& kind : one_of_each_kind()) {
        if (kind.a_dtype != TILECAST_INT8) continue;
        Problem problem = Trial(case_for(kind, {1, 1, 128})).problem;
        if (problem.b_preshuffled != nullptr) continue;
        problem.instance = nullptr;
        problem.a_stride = problem.b_stride = 0;
        const int64_t deepest = kind.b_dtype == TILECAST_INT4 ? 2'097'151 : 131'071;
        Plan plan;
        problem.k = deepest;
        EXPECT_TRUE(succeeds(library().get_plan(problem, plan))) << kind.name;
        problem.k = deepest + 1;
        // Block scales bring each block's sum to fp32.
        EXPECT_EQ(library().get_plan(problem, plan).code,
                  kind.scale_depth != 0 ? TILECAST_SUCCESS : TILECAST_UNSUPPORTED_PROBLEM)
            << kind.name;
    }
}

/// Whether some instance for these types has scales that divide `depth`.
bool has_scales(const Precision& precision, int depth) {
    return std::ranges::any_of(instances(), [&](const Instance& instance) {
        return precision.matches(instance) && instance.scale_depth != 0 && depth % instance.scale_depth == 0;
    });
}

TEST(Refusals, AScalingThatTheConfigLacksGetsTheEntryThatWouldServe) {
    int refusals = 0;
    const auto check = [&](const Precision& precision, const Scales& scales, int depth,
                           const std::string& entry) {
        if (has_scales(precision, depth)) return;
        const Trial trial({.precision = &precision, .size = size, .b_scales = scales});
        // Or on gfx942 the conversion, where the library has these scales for the FNUZ format.
        EXPECT_TRUE(is_refused(
            trial, TILECAST_UNSUPPORTED_PROBLEM,
            concat("c: ", precision.c.name, "}.*scales: ", entry, "|convert_to_fnuz [a-z ]*scales$")))
            << precision.name;
        ++refusals;
    };
    for (const Precision& precision : precisions()) {
        if (precision.b.format.bits() == 8 && precision.b.group == 0 && precision.c != int32)
            check(precision, {.scaling = TILECAST_SCALING_BLOCKS}, scale_block, "block");
        if (precision.b != int4 || precision.a.format.bits() != 16) continue;
        for (const int depth : {32, 64, 128})
            check(precision, {.scaling = TILECAST_SCALING_GROUPS, .group_size = depth}, depth,
                  concat("group", depth));
    }
    EXPECT_GT(refusals, 0);
}

TEST(Refusals, AnInstanceTakesOnlyItsOwnScalesAndFunctor) {
    for (const Instance& instance : testable_instances()) {
        if (!has_float_c(instance)) continue;
        SCOPED_TRACE(instance.name);
        Case what = case_for(instance, {3, 5, 136});
        what.functor = what.functor == Functor::none ? Functor::tilt : Functor::none;
        EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "functor"));
        if (!is_plain(instance)) continue;

        what.functor = Functor::none;
        if (what.precision->b.format.bits() == 8) {
            what.b_scales = {.scaling = TILECAST_SCALING_BLOCKS};
        } else if (what.precision->b == int4 && what.precision->a.format.bits() == 16) {
            what.b_scales = {.scaling = TILECAST_SCALING_GROUPS, .group_size = 128};
        } else {
            continue;
        }
        EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "scal"));
    }
}

TEST(Refusals, PreshuffledCopiesOfBLieWholeVectorsApart) {
    const std::vector<Instance> able =
        instances_where([](const Instance& instance) { return case_for(instance, {}).preshuffled; });
    if (able.empty()) GTEST_SKIP() << "the library takes no preshuffled B";
    Case what = case_for(able.front(), size);
    what.batch.count = 2;
    Trial trial(what);
    trial.problem.b_batch_stride -= 2;
    EXPECT_TRUE(is_refused(trial, TILECAST_BAD_STRIDE, "b_batch_stride"));
}

}  // namespace
}  // namespace tilecast::support
