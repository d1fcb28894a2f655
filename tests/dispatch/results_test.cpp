// Problems that break GEMM libraries, with the choice of instance left to the library unless it says
// otherwise.
#include <algorithm>
#include <utility>

#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

class Results : public testing::TestWithParam<const Precision*> {
protected:
    static Case of_size(Size size, Placement placement = Placement::packed) {
        return {.precision = GetParam(), .size = size, .a = placement, .b = placement, .c = placement};
    }

    static void expect_correct_with_and_without_workspace(const Case& what) {
        Trial trial(what);
        EXPECT_TRUE(trial.run_and_verify());
        trial.poison_c();
        trial.provide_workspace();
        EXPECT_TRUE(trial.run_and_verify());
    }
};

/// Three lines of a packed matrix, so far apart that offsets pass 4 GiB: 2^30 + 8 elements of 16 bits.
class FarLines {
public:
    FarLines(const Stream& stream, const Layout& packed)
        : stream_(&stream),
          line_bytes_(packed.bytes_of(packed.line_length())),
          stride_(static_cast<int64_t>(far_bytes) * 8 / packed.type.format.bits()),
          memory_(2 * far_bytes + line_bytes_, "far lines") {}

    int64_t stride() const { return stride_; }
    void* data() const { return memory_.data(); }
    void copy_from(const void* packed) const {
        copy(static_cast<const std::byte*>(packed), line_bytes_, memory_.data(), far_bytes);
    }
    void copy_to(void* packed) const {
        copy(memory_.data(), far_bytes, static_cast<std::byte*>(packed), line_bytes_);
    }

private:
    static constexpr size_t far_bytes = (size_t{1} << 31) + 16;

    void copy(const std::byte* from, size_t from_pitch, std::byte* to, size_t to_pitch) const {
        std::vector<std::byte> line(line_bytes_);
        for (size_t i = 0; i < 3; ++i) {
            stream_->download(line.data(), from + i * from_pitch, line_bytes_);
            stream_->upload(to + i * to_pitch, line.data(), line_bytes_);
        }
    }

    const Stream* stream_;
    size_t line_bytes_;
    int64_t stride_;
    DeviceBuffer memory_;
};

/// Null, for the library's choice, and then the name of each instance that takes the problem.
std::vector<const char*> every_choice(const Problem& problem) {
    std::vector<const char*> names{nullptr};
    for (const Instance& instance : instances_for(problem)) names.push_back(instance.name);
    return names;
}

void expect_correct_on_every_instance(Trial& trial) {
    for (const char* name : every_choice(trial.problem)) {
        trial.problem.instance = name;
        trial.poison_c();
        trial.provide_workspace();
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_P(Results, KIsNoMultipleOfAnyTile) {
    expect_correct_with_and_without_workspace(of_size({128, 128, 40}));
}

TEST_P(Results, EveryMatrixStartsOneElementPastAnAlignedAddress) {
    expect_correct_with_and_without_workspace(of_size({1, 105, 107}, Placement::shifted));
}

TEST_P(Results, AStrideOfZeroMeansPacked) {
    Trial trial(of_size({5, 6, 7}));  // an int4 B's odd K is rounded up
    trial.problem.a_stride = trial.problem.b_stride = trial.problem.c_stride = 0;
    EXPECT_TRUE(trial.run_and_verify());
}

TEST_P(Results, OffsetsInAPass4GiB) {
    Trial trial(of_size({3, 16, 64}));
    const FarLines a(trial.stream(), trial.gemm().a);
    a.copy_from(trial.problem.a);
    trial.problem.a = a.data();
    trial.problem.a_stride = a.stride();
    expect_correct_on_every_instance(trial);
}

TEST_P(Results, OffsetsInBPass4GiB) {
    Trial trial(of_size({16, 3, 64}));
    const FarLines b(trial.stream(), trial.gemm().b);
    b.copy_from(trial.problem.b);
    trial.problem.b = b.data();
    trial.problem.b_stride = b.stride();
    expect_correct_on_every_instance(trial);
}

TEST_P(Results, OffsetsInCPass4GiB) {
    Trial trial(of_size({3, 16, 300}));
    const FarLines c(trial.stream(), trial.gemm().c);
    void* const packed = std::exchange(trial.problem.c, c.data());
    trial.problem.c_stride = c.stride();
    for (const char* name : every_choice(trial.problem)) {
        for (const int split_k : {1, 2}) {
            trial.problem.instance = name;
            trial.problem.split_k = split_k;
            trial.provide_workspace();
            trial.poison_c();
            c.copy_from(packed);
            ASSERT_TRUE(succeeds(trial.run()));
            c.copy_to(packed);
            EXPECT_TRUE(trial.verify());
        }
    }
}

TEST_P(Results, NothingRunsIfMOrNIsZero) {
    for (const auto side : {&Problem::m, &Problem::n}) {
        Trial trial(of_size({16, 24, 32}));
        trial.problem.*side = 0;
        EXPECT_TRUE(succeeds(trial.run()));
        EXPECT_TRUE(trial.c_is_untouched());
        EXPECT_EQ(plan_of(trial.problem).instance, nullptr);
        EXPECT_EQ(workspace_bytes(trial.problem), 0);

        // An allocator gives null for an empty matrix.
        (side == &Problem::m ? trial.problem.a : trial.problem.b) = trial.problem.c = nullptr;
        EXPECT_TRUE(succeeds(trial.run()));
    }
}

TEST_P(Results, CIsZeroIfKIsZero) {
    for (const int split_k : {0, 1, 4}) {
        Trial trial(of_size({130, 70, 0}, Placement::odd));
        trial.problem.split_k = split_k;
        trial.problem.a = trial.problem.b = nullptr;
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_P(Results, SplitKGivesTheSameBitsEveryTime) {
    Case what = of_size(emulated ? Size{16, 24, 8192 / GetParam()->a.format.bits()} : Size{500, 520, 4096});
    what.values = Values::random;
    what.split_k = 4;
    Trial trial(what);
    trial.provide_workspace();
    ASSERT_EQ(plan_of(trial.problem).split_k, 4);
    ASSERT_TRUE(trial.run_and_verify());
    const std::vector<uint8_t> first = trial.c_bytes();
    for (int run = 1; run < 100; ++run) {
        trial.poison_c();
        ASSERT_TRUE(succeeds(trial.run()));
        ASSERT_TRUE(trial.c_bytes() == first) << "run " << run;
    }
}

TEST_P(Results, ADemandedSplitIsRunOrRefusedButNeverDropped) {
    Trial trial(of_size({40, 40, 1024}));
    trial.problem.split_k = 3;
    for (const char* name : every_choice(trial.problem)) {
        trial.problem.instance = name;
        trial.provide_workspace(0);
        Plan plan;
        const Status status = library().get_plan(trial.problem, plan);
        EXPECT_TRUE(status.ok() ? plan.split_k == 3 : status.code == TILECAST_SHORT_WORKSPACE)
            << status.message;
        trial.provide_workspace();
        EXPECT_EQ(plan_of(trial.problem).split_k, 3);
    }
}

TEST_P(Results, EveryLayoutIsCorrect) {
    for (const char* orders : {"rcr", "rrr", "crr", "ccr", "rcc", "rrc", "crc", "ccc"}) {
        if (GetParam()->b.is_packed() && orders[1] == 'r') continue;
        for (const Placement placement : {Placement::aligned, Placement::packed, Placement::shifted}) {
            Case what = of_size(emulated ? Size{133, 75, 70} : Size{533, 375, 470}, placement);
            what.orders = orders;
            expect_correct_with_and_without_workspace(what);
        }
    }
}

TEST_P(Results, WhatTheWorkspaceHeldDoesNotMatter) {
    Case what = of_size({70, 90, 1001}, Placement::odd);
    what.split_k = 3;
    Trial trial(what);
    trial.provide_workspace();
    for (const uint8_t garbage : {0x00, 0x01, 0x7b, 0xff}) {
        trial.stream().fill(trial.problem.workspace, garbage, trial.problem.workspace_bytes);
        trial.poison_c();
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_P(Results, AnyWorkspaceServesIfNothingIsDemanded) {
    Trial trial(of_size({33, 47, emulated ? 2049 : 65537}, Placement::odd));
    const size_t best = workspace_bytes(trial.problem);
    for (const size_t bytes : {size_t{1}, best / 2, best - std::min<size_t>(best, 1), best, 2 * best + 1}) {
        trial.provide_workspace(bytes);
        trial.poison_c();
        EXPECT_LE(plan_of(trial.problem).workspace_bytes, bytes);
        EXPECT_TRUE(trial.run_and_verify());
    }
}

INSTANTIATE_TEST_SUITE_P(Built, Results, testing::ValuesIn(built_precisions()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilecast::support
