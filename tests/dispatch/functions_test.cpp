// Bad arguments to the functions beside the product and quantizing. A refused call writes to no output.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/preshuffled.hpp"
#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

const tilecast_library* handle() { return library().handle(); }

testing::AssertionResult fails(tilecast_status status, tilecast_status expected, const char* pattern) {
    const char* const message = tilecast_last_message(handle());
    return testing::AssertionResult(status == expected &&
                                    testing::Value(message, testing::ContainsRegex(pattern)))
           << tilecast_status_name(status) << ": " << message;
}

Problem small_problem() { return Gemm(*built_precisions().front(), {8, 8, 8}, "rcr").problem(); }

TEST(Functions, EachTakesANullLibrary) {
    const Problem problem = small_problem();
    const Weights weights;
    const Quantization quantization;
    Plan plan;
    Gpu gpu;
    Explanation explanation;
    Preshuffled descriptor;
    Instance instance;
    size_t bytes = 0;
    const std::vector<tilecast_status> statuses{
        tilecast_gemm(nullptr, &problem, nullptr),
        tilecast_get_workspace_bytes(nullptr, &problem, &bytes),
        tilecast_get_plan(nullptr, &problem, &plan),
        tilecast_get_device(nullptr, &gpu),
        tilecast_explain(nullptr, &problem, nullptr, &explanation, nullptr, 0),
        tilecast_load_tuning(nullptr, nullptr),
        tilecast_set_tuning(nullptr, "", 0),
        tilecast_get_preshuffled_bytes(nullptr, &weights, &bytes, &descriptor),
        tilecast_preshuffle(nullptr, &weights, nullptr, 0, &descriptor, nullptr),
        tilecast_preshuffle_on_host(nullptr, &weights, nullptr, 0, &descriptor),
        tilecast_quantize(nullptr, &quantization, nullptr),
        tilecast_convert_to_fnuz(nullptr, TILECAST_E4M3, nullptr, 0, nullptr, 0),
        tilecast_get_instance(nullptr, 0, &instance)};
    EXPECT_THAT(statuses, testing::Each(TILECAST_NULL_POINTER));
    EXPECT_STREQ(tilecast_last_message(nullptr), "library is NULL");
    EXPECT_EQ(tilecast_instance_count(nullptr), 0);
    EXPECT_EQ(tilecast_version(nullptr), 0);
    EXPECT_STREQ(tilecast_backend(nullptr), "");
    char warnings[] = "old";
    EXPECT_EQ(tilecast_get_tuning_warnings(nullptr, warnings, sizeof(warnings)), 0);
    EXPECT_STREQ(warnings, "");
}

TEST(Functions, TheLibraryHasTheHeadersVersion) { EXPECT_EQ(library().version(), TILECAST_VERSION); }

TEST(Functions, EachStatusHasItsOwnNameAndANewerOneHasNone) {
    std::set<std::string> names;
    for (int status = 0; status <= TILECAST_BAD_TUNING; ++status)
        names.insert(tilecast_status_name(static_cast<tilecast_status>(status)));
    EXPECT_THAT(names, testing::SizeIs(TILECAST_BAD_TUNING + 1));
    EXPECT_THAT(names, testing::Each(testing::StartsWith("TILECAST_")));
    EXPECT_THAT(tilecast_status_name(static_cast<tilecast_status>(1000)), testing::HasSubstr("unknown"));
}

TEST(Functions, TheQueriesNeedTheirStructs) {
    Plan plan;
    size_t bytes = 7;
    tilecast_device unsized{};
    EXPECT_TRUE(fails(tilecast_get_plan(handle(), nullptr, &plan), TILECAST_NULL_POINTER, "^problem"));
    EXPECT_TRUE(
        fails(tilecast_get_workspace_bytes(handle(), nullptr, &bytes), TILECAST_NULL_POINTER, "^problem"));
    EXPECT_TRUE(fails(tilecast_get_device(handle(), nullptr), TILECAST_NULL_POINTER, "^device"));
    EXPECT_TRUE(fails(tilecast_get_device(handle(), &unsized), TILECAST_BAD_STRUCT_SIZE, "^device"));
    Instance instance;
    EXPECT_TRUE(fails(tilecast_get_instance(handle(), SIZE_MAX, &instance), TILECAST_BAD_SIZE, "^index"));
    EXPECT_EQ(bytes, 7);
    EXPECT_EQ(plan.instance, nullptr);
    EXPECT_EQ(unsized.target, nullptr);
    EXPECT_EQ(instance.name, nullptr);
}

TEST(Functions, ARefusedExplanationWritesNeitherOutput) {
    const Problem problem = small_problem();
    Explanation out;
    Sized<tilecast_candidate> best;
    tilecast_explanation unsized{};
    tilecast_candidate unsized_best{};
    const auto explain = [&](const tilecast_device* gpu, tilecast_explanation* to, tilecast_candidate* list) {
        return tilecast_explain(handle(), &problem, gpu, to, list, 1);
    };
    EXPECT_TRUE(fails(tilecast_explain(handle(), nullptr, nullptr, &out, &best, 1), TILECAST_NULL_POINTER,
                      "^problem"));
    EXPECT_TRUE(fails(explain(nullptr, nullptr, &best), TILECAST_NULL_POINTER, "^explanation"));
    EXPECT_TRUE(fails(explain(nullptr, &unsized, &best), TILECAST_BAD_STRUCT_SIZE, "^explanation"));
    EXPECT_TRUE(fails(explain(nullptr, &out, nullptr), TILECAST_NULL_POINTER, "^candidates"));
    EXPECT_TRUE(fails(explain(nullptr, &out, &unsized_best), TILECAST_BAD_STRUCT_SIZE, "^candidates"));

    const auto explain_on = [&](tilecast_device gpu) { return explain(&gpu, &out, &best); };
    constexpr size_t sized = sizeof(tilecast_device);
    EXPECT_TRUE(fails(explain_on({}), TILECAST_BAD_STRUCT_SIZE, "^device"));
    EXPECT_TRUE(fails(explain_on({sized, nullptr, 0, 1}), TILECAST_BAD_STRUCT_SIZE, "reserved is 1"));
    EXPECT_TRUE(fails(explain_on({sized, nullptr, -1, 0}), TILECAST_BAD_SIZE, "^compute_units is -1"));
    EXPECT_TRUE(fails(explain_on({sized, nullptr, INT32_MAX, 0}), TILECAST_BAD_SIZE, "^compute_units"));
    EXPECT_TRUE(fails(explain_on({sized, "", 0, 0}), TILECAST_UNSUPPORTED_DEVICE, "no target"));
    EXPECT_EQ(out.target, nullptr);
    EXPECT_EQ(best.instance, nullptr);
}

TEST(Functions, ATuningTableNeedsItsText) {
    EXPECT_TRUE(fails(tilecast_set_tuning(handle(), nullptr, 1), TILECAST_NULL_POINTER, "^text"));
    EXPECT_TRUE(fails(tilecast_set_tuning(handle(), "", 0), TILECAST_BAD_TUNING, "<text>"));
    EXPECT_TRUE(fails(tilecast_set_tuning(handle(), "", SIZE_MAX), TILECAST_BAD_TUNING, "at most"));
    EXPECT_TRUE(fails(tilecast_load_tuning(handle(), ""), TILECAST_BAD_TUNING, "cannot read"));
    EXPECT_TRUE(fails(tilecast_load_tuning(handle(), "."), TILECAST_BAD_TUNING, "cannot read"));
}

struct BadWeights {
    void (*make)(Weights&);
    tilecast_status status;
    const char* message;  ///< a regular expression
};

// clang-format off
const BadWeights bad_weights[] = {
    {[](Weights& w) { w.struct_size = 0; }, TILECAST_BAD_STRUCT_SIZE, "^weights->struct_size is 0"},
    {[](Weights& w) { w.n = -1; }, TILECAST_BAD_SIZE, "^n is -1"},
    {[](Weights& w) { w.k += int64_t{1} << 32; }, TILECAST_BAD_SIZE, "^k is 4294967304"},
    {[](Weights& w) { w.n = w.k = max_size; }, TILECAST_BAD_STRIDE, "^b_stride.*overflow"},
    {[](Weights& w) { w.b_stride = 6; }, TILECAST_BAD_STRIDE, "^b_stride is 6.*8"},
    {[](Weights& w) { w.b_stride = -8; }, TILECAST_BAD_STRIDE, "^b_stride is -8"},
    {[](Weights& w) { w.b_stride = int64_t{1} << 62; }, TILECAST_BAD_STRIDE, "^b_stride.*overflow"},
    {[](Weights& w) { w.b_dtype = 0; }, TILECAST_BAD_ENUM, "^b_dtype is 0"},
    {[](Weights& w) { w.b_order = 3; }, TILECAST_BAD_ENUM, "^b_order is 3"},
    {[](Weights& w) { w.b_dtype = TILECAST_FP16; w.b = static_cast<const char*>(w.b) + 1; }, TILECAST_BAD_ALIGNMENT, "^b is at"},
    {[](Weights& w) { w.b_dtype = TILECAST_FP32; }, TILECAST_UNSUPPORTED_PROBLEM, "^b_dtype is fp32"},
    {[](Weights& w) { w.target = "gfx803"; }, TILECAST_UNSUPPORTED_DEVICE, "for gfx803"},
};
// clang-format on

/// All its memory is the host's, which a refused call never reaches.
class Shuffling : public testing::Test {
protected:
    void SetUp() override {
        const std::vector<Instance> table = runnable_instances();
        const auto instance = std::ranges::find_if(table, takes_preshuffled_b);
        if (instance == table.end()) GTEST_SKIP() << "the library takes no preshuffled B";
        weights.n = weights.k = 8;
        weights.b = plain.data();
        weights.b_dtype = instance->b_dtype;
        out.fill(poison);
    }
    void TearDown() override {
        if (IsSkipped()) return;
        EXPECT_EQ(std::ranges::count(out, poison), out.size());
        EXPECT_EQ(descriptor.version, 0);
    }

    void expect_both_fail(const tilecast_weights* from, void* to, size_t room,
                          tilecast_preshuffled* described, tilecast_status status,
                          const char* message) const {
        EXPECT_TRUE(
            fails(tilecast_preshuffle(handle(), from, to, room, described, nullptr), status, message));
        EXPECT_TRUE(fails(tilecast_preshuffle_on_host(handle(), from, to, room, described), status, message));
    }

    alignas(16) std::array<uint8_t, 256> plain{};
    alignas(16) std::array<uint8_t, size_t{16} * 512> out{};
    Weights weights;
    Preshuffled descriptor;
};

TEST_F(Shuffling, AllThreeFunctionsRefuseBadWeights) {
    size_t bytes = 7;
    const auto expect_all_fail = [&](const tilecast_weights* from, tilecast_status status,
                                     const char* message) {
        EXPECT_TRUE(
            fails(tilecast_get_preshuffled_bytes(handle(), from, &bytes, &descriptor), status, message));
        expect_both_fail(from, out.data(), out.size(), &descriptor, status, message);
    };
    expect_all_fail(nullptr, TILECAST_NULL_POINTER, "^weights");
    for (const BadWeights& mistake : bad_weights) {
        Weights bad = weights;
        mistake.make(bad);
        expect_all_fail(&bad, mistake.status, mistake.message);
    }
    EXPECT_EQ(bytes, 7);
}

TEST_F(Shuffling, BadMemoryIsRefused) {
    tilecast_preshuffled unsized{};
    size_t bytes = 7;
    EXPECT_TRUE(fails(tilecast_get_preshuffled_bytes(handle(), &weights, nullptr, &descriptor),
                      TILECAST_NULL_POINTER, "^bytes"));
    EXPECT_TRUE(fails(tilecast_get_preshuffled_bytes(handle(), &weights, &bytes, &unsized),
                      TILECAST_BAD_STRUCT_SIZE, "^descriptor"));
    EXPECT_EQ(bytes, 7);
    expect_both_fail(&weights, nullptr, out.size(), &descriptor, TILECAST_NULL_POINTER, "^out is NULL");
    expect_both_fail(&weights, out.data(), out.size() - 1, &descriptor, TILECAST_BAD_SIZE, "^out_bytes");
    expect_both_fail(&weights, out.data(), out.size(), nullptr, TILECAST_NULL_POINTER, "^descriptor");
    expect_both_fail(&weights, out.data(), out.size(), &unsized, TILECAST_BAD_STRUCT_SIZE, "^descriptor");
    weights.b = &out[out.size() / 2];
    expect_both_fail(&weights, out.data(), out.size(), &descriptor, TILECAST_OVERLAP, "^out overlaps b");
    weights.b = nullptr;
    expect_both_fail(&weights, out.data(), out.size(), &descriptor, TILECAST_NULL_POINTER, "^b is NULL");
}

}  // namespace
}  // namespace tilecast::support
