// What only C can ask of attention, and what only the emulator can see of its kernels.
#include <attention_kernels.h>
#include <gmock/gmock.h>
#include <tilecast/emulator/testing.hpp>
#include <tilecast/tilecast.hpp>

#include <functional>
#include <string>
#include <vector>

namespace tilecast {
namespace {

using testing::HasSubstr;

const Library library(attention_kernels_library());

/// One sequence with heads of 64, whose tensors are zeros.
struct Call : AttentionProblem {
    static constexpr int size = 64;

    Call(int query_count, int key_count, const char* name = nullptr)
        : inputs(size * std::max(query_count, key_count)), output(size * query_count) {
        batch = heads = 1, queries = query_count, keys = key_count, head_size = size;
        q = k = v = inputs.data(), out = output.data();
        instance = name;
        dtype = name != nullptr && std::string(name).find("fp16") != std::string::npos ? TILECAST_FP16
                                                                                       : TILECAST_BF16;
    }

    Plan plan() const {
        Plan found;
        EXPECT_TRUE(library.get_attention_plan(*this, found).ok());
        return found;
    }

    std::vector<uint16_t> inputs, output;
};

std::vector<const char*> instances() {
    std::vector<const char*> names;
    while (const char* const name = library.attention_instance(names.size())) names.push_back(name);
    return names;
}

class EachInstance : public testing::TestWithParam<const char*> {
protected:
    const Call call{16, 260, GetParam()};
};

TEST_P(EachInstance, HasNoBankConflict) {
    const emulator::AccessCounter counter;
    ASSERT_TRUE(library.attention(call).ok());
    uint64_t loop_phases = 0, conflicts = 0;
    for (const emulator::AccessCount& count : counter.counts()) {
        if (count.in_loop) loop_phases += count.cost.phases;
        conflicts += count.cost.conflicts;
    }
    EXPECT_GT(loop_phases, 0);
    EXPECT_EQ(conflicts, 0) << emulator::table_of(counter.counts());
}

TEST_P(EachInstance, NeedsEachOfItsBarriers) {
    for (size_t n = 0;; ++n) {
        const emulator::SkippedBarrier skip(n);
        const Status status = library.attention(call);
        if (!skip.skipped()) {
            EXPECT_TRUE(status.ok());
            EXPECT_GE(n, 2);
            break;
        }
        EXPECT_THAT(status.message, testing::ContainsRegex("race on LDS|read of unwritten LDS"))
            << skip.location();
    }
}

INSTANTIATE_TEST_SUITE_P(Table, EachInstance, testing::ValuesIn(instances()),
                         [](const auto& each) { return std::string(each.param); });

TEST(Plan, TakesATallTileForPrefillAndAShortOneForDecoding) {
    EXPECT_THAT(Call(2048, 2048).plan().instance, HasSubstr("gfx942_attention_bf16_d128_128x64"));
    EXPECT_THAT(Call(1, 2048).plan().instance, HasSubstr("gfx942_attention_bf16_d128_16x64"));
    EXPECT_EQ(Call(0, 2048).plan().instance, nullptr);
}

TEST(Plan, SplitsTheKeysAsFarAsTheWorkspaceAllows) {
    Call call(1, 2048);
    size_t wanted = 0;
    ASSERT_TRUE(library.get_attention_workspace_bytes(call, wanted).ok());
    std::vector<char> workspace(wanted + 1);
    call.workspace = workspace.data() + 1;
    for (const auto& [bytes, splits] : {std::pair{wanted, 8}, {wanted - 1, 7}, {0, 1}}) {
        call.workspace_bytes = bytes;
        EXPECT_EQ(call.plan().split_k, splits);
        const emulator::LaunchLog log;
        EXPECT_TRUE(library.attention(call, &call).ok());
        EXPECT_THAT(log.streams(), testing::SizeIs(splits > 1 ? 2 : 1));
        EXPECT_THAT(log.streams(), testing::Each(static_cast<void*>(&call)));
    }
}

TEST(Problem, IsRefusedWithTheFieldAtFault) {
    struct Refusal {
        std::function<void(Call&)> change;
        tilecast_status code;
        const char* message;
    };
    static constexpr int32_t zeros[4] = {};
    const Refusal refusals[] = {
        {[](Call& p) { p.struct_size = 8; }, TILECAST_BAD_STRUCT_SIZE, "struct_size is 8"},
        {[](Call& p) { p.dtype = TILECAST_E4M3; }, TILECAST_UNSUPPORTED_PROBLEM,
         "e4m3; attention takes fp16 or bf16"},
        {[](Call& p) { p.dtype = 0; }, TILECAST_BAD_ENUM, "dtype is 0"},
        {[](Call& p) { p.keys = -1; }, TILECAST_BAD_SIZE, "keys is -1"},
        {[](Call& p) { p.batch = p.queries = 1 << 20; }, TILECAST_BAD_SIZE, "the count of all queries"},
        {[](Call& p) { p.kv_heads = 2; }, TILECAST_BAD_SIZE, "no multiple of the 2 kv_heads"},
        {[](Call& p) { p.value_size = 12; }, TILECAST_BAD_SIZE, "value_size is 12"},
        {[](Call& p) { p.head_size = 200; }, TILECAST_UNSUPPORTED_PROBLEM,
         "add to its config: {op: attention, dtype: bf16, head_size: 256, value_size: 256}"},
        {[](Call& p) { p.instance = instances()[0]; }, TILECAST_UNSUPPORTED_PROBLEM, "is for another dtype"},
        {[](Call& p) { p.v = nullptr; }, TILECAST_NULL_POINTER, "v is NULL"},
        {[](Call& p) { p.k = p.inputs.data() + 4; }, TILECAST_BAD_ALIGNMENT, "k is at"},
        {[](Call& p) { p.q_strides.token = 68; }, TILECAST_BAD_STRIDE, "q_strides.token is 68"},
        {[](Call& p) { p.q_strides.token = -64; }, TILECAST_BAD_STRIDE, "must not be negative"},
        {[](Call& p) { p.k_strides.token = int64_t{1} << 31; }, TILECAST_BAD_STRIDE, "tokens of k lie 4 GiB"},
        {[](Call& p) { p.out_strides.token = 32; }, TILECAST_BAD_STRIDE, "rows of out overlap"},
        {[](Call& p) { p.lse = static_cast<float*>(p.out); }, TILECAST_OVERLAP, "out overlaps lse"},
        {[](Call& p) { p.seqused_k = static_cast<int32_t*>(p.out); }, TILECAST_OVERLAP,
         "out overlaps seqused_k"},
        {[](Call& p) { p.causal = 2; }, TILECAST_BAD_ENUM, "causal is 2"},
        {[](Call& p) { p.window_left = 5; }, TILECAST_UNSUPPORTED_PROBLEM,
         "window_left is set, and windowed is not"},
        {[](Call& p) { p.page_size = 16; }, TILECAST_UNSUPPORTED_PROBLEM,
         "page_size is set, and block_table is not"},
        {[](Call& p) { p.block_table = zeros; }, TILECAST_BAD_SIZE, "cache_size is 0"},
        {[](Call& p) { p.sinks = zeros, p.sinks_dtype = TILECAST_FP16; }, TILECAST_BAD_ENUM,
         "sinks_dtype is 1"},
        {[](Call& p) { p.num_splits = 2; }, TILECAST_SHORT_WORKSPACE, "2 splits need"},
        {[](Call& p) { p.workspace_bytes = 64; }, TILECAST_NULL_POINTER, "workspace is NULL"},
    };
    for (const auto& [change, code, message] : refusals) {
        Call call(4, 8);
        change(call);
        const Status status = library.attention(call);
        EXPECT_EQ(status.code, code) << message;
        EXPECT_THAT(status.message, HasSubstr(message));
    }
}

}  // namespace
}  // namespace tilecast
