// tilecast_moe's contract. tests/binding/test_moe.py checks its formats and activations.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "support/preshuffled.hpp"
#include "tests/kernel/recipes.hpp"

#ifdef TILECAST_SUPPORT_EMULATOR
#include <tilecast/emulator/testing.hpp>
#endif

namespace tilecast::support {
namespace {

/// Its sums are exact in any order, and in fp16.
class Mixture {
public:
    /// On a GPU, the tokens' K tiles go round a ring of stages.
    static constexpr int64_t hidden = emulated ? 40 : 600, intermediate = 136, experts = 5, top_k = 2;

    explicit Mixture(int64_t tokens = 9, const char* instance = nullptr, Placement of_x = Placement::aligned,
                     Placement of_w2 = Placement::aligned)
        : x_(stack(fp16, tokens, hidden, 1, of_x)),
          out_(stack(fp16, tokens, hidden)),
          ids_(stack(int32, 1, tokens * top_k)),
          weights_(stack(fp32, 1, tokens * top_k)),
          w1_(stack(fp16, intermediate, hidden, experts)),
          w2_(stack(fp16, hidden, intermediate, experts, of_w2)) {
        uint64_t seed = 0;
        for (Stack* filled : {&x_, &w1_, &w2_, &weights_}) {
            for (int64_t i = 0; i < filled->count(); ++i)
                (*filled)[i].fill([own = ++seed](int64_t at) { return round_to_whole(uniform(own, at)); });
            filled->upload();
        }
        route(0);
        layer.tokens = tokens, layer.hidden = hidden, layer.intermediate = intermediate;
        layer.experts = experts, layer.top_k = top_k;
        layer.x = x_.data(), layer.x_stride = x_.layout().stride;
        layer.out = out_.data(), layer.out_stride = out_.layout().stride;
        layer.dtype = TILECAST_FP16;
        layer.activation = TILECAST_ACTIVATION_RELU;
        layer.topk_ids = ids_.data(), layer.topk_weights = weights_.data();
        for (const auto& [described, w] : {std::pair{&layer.w1, &w1_}, {&layer.w2, &w2_}}) {
            described->w = w->data();
            described->stride = w->layout().stride, described->expert_stride = w->batch_stride();
            described->instance = instance;
        }
    }

    /// Some ids lie outside the experts, on either side.
    void route(uint64_t seed) {
        ids_[0].fill([=](int64_t i) { return 2 + uniform_whole(100 + seed, i, 4); });
        ids_.upload();
    }

    void provide_workspace(size_t offset = 0) {
        check(library().get_moe_workspace_bytes(layer, layer.workspace_bytes));
        layer.workspace = workspace_.emplace(stream, layer.workspace_bytes, offset).data();
    }

    Status run() const { return library().moe(layer, stream.get()); }
    bool out_is_untouched() const { return out_.is_unchanged(); }

    HostMatrix reference() const {
        HostMatrix expected(out_.layout());
        for (int64_t token = 0; token < layer.tokens; ++token) {
            const std::vector<double> row = expected_row(token);
            for (int64_t column = 0; column < hidden; ++column) expected.set(token, column, row[column]);
        }
        return expected;
    }

    testing::AssertionResult verify() const { return verify(reference()); }
    testing::AssertionResult verify(const HostMatrix& expected) const {
        if (!out_.holds({expected}))
            return testing::AssertionFailure() << "out or what is beside it is wrong";
        if (workspace_ && workspace_->guards_are_intact() && x_.is_unchanged())
            return testing::AssertionSuccess();
        return testing::AssertionFailure() << "other memory was overwritten";
    }

    Stream stream;
    MoeLayer layer;

private:
    Stack stack(const DataType& type, int64_t rows, int64_t columns, int64_t count = 1,
                Placement placement = Placement::aligned) const {
        return {stream, placed(Layout::packed(type, rows, columns), placement), placement, count, true};
    }

    std::vector<double> expected_row(int64_t token) const {
        std::vector<double> row(hidden);
        for (int64_t slot = token * top_k; slot < (token + 1) * top_k; ++slot) {
            const auto expert = static_cast<int64_t>(ids_[0].get(0, slot));
            for (int64_t i = 0; i < intermediate && expert >= 0 && expert < experts; ++i) {
                double sum = 0;
                for (int64_t k = 0; k < hidden; ++k) sum += x_[0].get(token, k) * w1_[expert].get(i, k);
                for (int64_t column = 0; column < hidden; ++column)
                    row[column] += weights_[0].get(0, slot) * std::max(sum, 0.0) * w2_[expert].get(column, i);
            }
        }
        return row;
    }

    Stack x_, out_, ids_, weights_, w1_, w2_;
    std::optional<GuardedBuffer> workspace_;
};

bool serves_the_mixture(const Instance& instance) {
    const std::string_view layout = instance.layout;
    return precision_of(instance).name == "fp16" && instance.functor == nullptr &&
           !takes_preshuffled_b(instance) && (layout == "rcr" || layout == "any");
}

class Moe : public testing::Test {
protected:
    void SetUp() override {
        if (able.empty()) GTEST_SKIP() << "the library has no fp16 instance that takes groups";
    }

    const std::vector<Instance> able = instances_where(serves_the_mixture);
};

TEST_F(Moe, IsExactWithEachInstanceThatTakesGroups) {
    const int64_t tokens = emulated ? 9 : 400;
    const HostMatrix expected = Mixture(tokens).reference();
    int tried = 0;
    for (const Instance& instance : able) {
        Mixture mixture(tokens, instance.name);
        mixture.layer.split_k = 1 + ++tried % 2;
        mixture.provide_workspace(tried);
        Plan first, second;
        ASSERT_TRUE(succeeds(library().get_moe_plans(mixture.layer, first, second)));
        EXPECT_EQ(std::pair(first.instance, first.split_k), std::pair(instance.name, 1));
        EXPECT_EQ(second.split_k, Mixture::intermediate > instance.block_tile[2] ? mixture.layer.split_k : 1);
        ASSERT_TRUE(succeeds(mixture.run())) << instance.name;
        EXPECT_TRUE(mixture.verify(expected)) << instance.name;
    }
}

// Some of the rows are aligned all the same, and so take the routing kernel's other way to copy them.
TEST_F(Moe, TakesUnalignedTokens) {
    const auto instance = std::ranges::find_if(able, [](const Instance& each) { return each.fallback == 0; });
    if (instance == able.end()) GTEST_SKIP() << "the fallback needs no copy";
    Mixture mixture(emulated ? 21 : 400, instance->name, Placement::odd);
    mixture.provide_workspace();
#ifdef TILECAST_SUPPORT_EMULATOR
    const emulator::LaunchLog log;
#endif
    ASSERT_TRUE(succeeds(mixture.run()));
#ifdef TILECAST_SUPPORT_EMULATOR
    EXPECT_THAT(log.streams(), testing::SizeIs(4));
#endif
    EXPECT_TRUE(mixture.verify());
}

// Their copy is made just before the GEMM, which therefore may not read them early.
TEST_F(Moe, TakesUnalignedWeights) {
    Mixture mixture(emulated ? 9 : 400, nullptr, Placement::aligned, Placement::odd);
    mixture.provide_workspace();
    ASSERT_TRUE(succeeds(mixture.run()));
    EXPECT_TRUE(mixture.verify());
}

TEST_F(Moe, ReplaysWithOtherRoutes) {
    Mixture mixture;
    mixture.provide_workspace();
    const Graph graph(mixture.stream, [&] { check(mixture.run()); });
    for (uint64_t seed = 0; seed < 3; ++seed) {
        mixture.route(seed);
        graph.replay();
        EXPECT_TRUE(mixture.verify());
    }
}

#ifdef TILECAST_SUPPORT_EMULATOR
TEST_F(Moe, TakesFourLaunchesEvenWithSplitK) {
    for (const int split_k : {0, 1, 2}) {
        Mixture mixture;
        mixture.layer.split_k = split_k;
        mixture.provide_workspace();
        const emulator::LaunchLog log;
        ASSERT_TRUE(succeeds(mixture.run()));
        EXPECT_THAT(log.streams(), testing::AllOf(testing::SizeIs(4), testing::Each(mixture.stream.get())));
    }
}
#endif

TEST_F(Moe, SplitsKOnlyWhereTilesAreFew) {
    Mixture mixture;
    MoeLayer& layer = mixture.layer;
    layer.top_k = 1, layer.intermediate = 1 << 14;
    layer.w2.stride = 0;
    for (const int64_t tokens : {1, 1 << 16}) {
        layer.tokens = tokens;
        Plan first, second;
        ASSERT_TRUE(succeeds(library().get_moe_plans(layer, first, second)));
        EXPECT_EQ(second.split_k > 1, tokens == 1);
    }
}

TEST_F(Moe, RefusesBadArgumentsAndWritesNothing) {
    struct Mistake {
        void (*make)(MoeLayer&);
        tilecast_status status;
        const char* pattern;
    };
    const Mistake mistakes[] = {
        {[](MoeLayer& l) { l.struct_size = 0; }, TILECAST_BAD_STRUCT_SIZE, "layer->struct_size"},
        {[](MoeLayer& l) { l.reserved = 1; }, TILECAST_BAD_STRUCT_SIZE, "newer"},
        {[](MoeLayer& l) { l.tokens = -1; }, TILECAST_BAD_SIZE, "tokens is -1"},
        {[](MoeLayer& l) { l.tokens = l.top_k = 1 << 16; }, TILECAST_BAD_SIZE, "top_k is 4294967296"},
        {[](MoeLayer& l) { l.intermediate = max_size, l.activation = TILECAST_ACTIVATION_SWIGLU; },
         TILECAST_BAD_SIZE, "n is .* w1"},
        {[](MoeLayer& l) { l.dtype = TILECAST_INT8; }, TILECAST_BAD_ENUM, "dtype is 5"},
        {[](MoeLayer& l) { l.activation = 99; }, TILECAST_BAD_ENUM, "activation is 99"},
        {[](MoeLayer& l) { l.id_bytes = 2; }, TILECAST_BAD_SIZE, "id_bytes is 2"},
        {[](MoeLayer& l) { l.expert_map_size = 3; }, TILECAST_BAD_SIZE, "expert_map is NULL"},
        {[](MoeLayer& l) { l.x_stride = 3; }, TILECAST_BAD_STRIDE, "x_stride is 3"},
        {[](MoeLayer& l) { l.w2.expert_stride = 0; }, TILECAST_BAD_STRIDE, "w2.expert_stride is 0"},
        {[](MoeLayer& l) { l.w1.input_dtype = TILECAST_INT4; }, TILECAST_BAD_ENUM, "w1.input_dtype"},
        {[](MoeLayer& l) { l.topk_ids = nullptr; }, TILECAST_NULL_POINTER, "topk_ids is NULL"},
        {[](MoeLayer& l) { l.w2.w = nullptr; }, TILECAST_NULL_POINTER, "b is NULL.* w2"},
        {[](MoeLayer& l) { l.workspace = nullptr; }, TILECAST_NULL_POINTER, "workspace is NULL"},
        {[](MoeLayer& l) { l.workspace_bytes -= 1; }, TILECAST_SHORT_WORKSPACE, "the layer needs"},
        {[](MoeLayer& l) { l.x = l.workspace; }, TILECAST_OVERLAP, "workspace overlaps x"},
        {[](MoeLayer& l) { l.topk_weights = l.out; }, TILECAST_OVERLAP, "out overlaps topk_weights"},
        {[](MoeLayer& l) { l.w2.bias = l.out; }, TILECAST_OVERLAP, "out overlaps bias.* w2"},
    };
    for (const auto& [make, expected, pattern] : mistakes) {
        Mixture mixture;
        mixture.provide_workspace();
        make(mixture.layer);
        const Status status = mixture.run();
        EXPECT_EQ(status.code, expected) << pattern;
        EXPECT_THAT(status.message, testing::ContainsRegex(pattern));
        EXPECT_TRUE(mixture.out_is_untouched()) << pattern;
    }
}

}  // namespace
}  // namespace tilecast::support
