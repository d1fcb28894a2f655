// Preshuffled B through the public API, on the library of pipelines.yaml.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "support/preshuffled.hpp"
#include "support/testing/trial.hpp"
#include "support/text.hpp"

namespace tilecast::support {
namespace {

Case plain(Size size, const Precision* precision = parse_precision("fp16")) {
    return {.precision = precision, .size = size};
}

Case preshuffled(Size size, const Precision* precision = parse_precision("fp16")) {
    Case what = plain(size, precision);
    what.preshuffled = true;
    return what;
}

std::vector<const Precision*> preshuffled_precisions() {
    std::vector<Instance> table = runnable_instances();
    std::erase_if(table, [](const Instance& instance) {
        return !takes_preshuffled_b(instance) || !is_plain(instance);
    });
    return precisions_in(table);
}

void expect_refusal(Status status, tilecast_status code, const std::string& words) {
    EXPECT_STREQ(tilecast_status_name(status.code), tilecast_status_name(code)) << words;
    EXPECT_THAT(status.message, testing::HasSubstr(words));
}

std::vector<uint8_t> shuffle_on_host(const Trial& trial, Preshuffled& descriptor) {
    Weights weights = weights_of(trial.problem);
    weights.b = trial.b().bytes().data();
    std::vector<uint8_t> bytes(preshuffled_bytes(weights, descriptor), poison);
    check(library().preshuffle_on_host(weights, bytes.data(), bytes.size(), descriptor));
    return bytes;
}

class PreshuffledType : public testing::TestWithParam<const Precision*> {};

TEST_P(PreshuffledType, OneBServesEveryMAndEveryInstance) {
    const Trial first(preshuffled({1, 72, 136}, GetParam()));
    std::set<std::string> chosen;
    for (const int64_t m : {1, 17, 300, 4096}) {
        Trial trial(plain({m, 72, 136}, GetParam()));
        use_preshuffled(trial.problem, *first.problem.b_preshuffled, first.problem.b);
        first.stream().synchronize();
        trial.provide_workspace();
        chosen.insert(plan_of(trial.problem).instance);
        EXPECT_TRUE(trial.run_and_verify());
        if (m != 17) continue;

        const std::vector<Instance> able = instances_for(trial.problem);
        EXPECT_GE(able.size(), GetParam()->name == "fp16" ? 3 : 1);
        for (const Instance& instance : able) {
            EXPECT_TRUE(takes_preshuffled_b(instance)) << instance.name;
            trial.problem.instance = instance.name;
            trial.provide_workspace();
            trial.poison_c();
            EXPECT_TRUE(trial.run_and_verify());
        }
    }
    EXPECT_THAT(chosen, testing::Each(testing::HasSubstr("preshuffle")));
}

TEST_P(PreshuffledType, AnyAGetsAnAnswerWithoutWorkspace) {
    for (const char* orders : {"rcr", "ccc"}) {
        Case what = preshuffled({35, 41, 77}, GetParam());
        what.orders = orders;
        what.a = Placement::shifted;
        EXPECT_TRUE(Trial(what).run_and_verify());
    }
}

TEST_P(PreshuffledType, TheHostAndTheGpuWriteTheSameBytesFromAnyB) {
    using enum Placement;
    for (const Size size : {Size{1, 1, 1}, {1, 32, 256}, {1, 37, 301}}) {
        for (const char* orders : {"rcr", "rrr"}) {
            if (GetParam()->b.is_packed() && orders[1] == 'r') continue;
            for (const Placement placement : {aligned, packed, shifted, odd}) {
                Case what = plain(size, GetParam());
                what.orders = orders;
                what.b = placement;
                const Trial trial(what);
                Preshuffled from_host, from_gpu;
                const std::vector<uint8_t> expected = shuffle_on_host(trial, from_host);
                const GuardedBuffer out(trial.stream(), expected.size());
                check(library().preshuffle(weights_of(trial.problem), out.data(), out.size(), from_gpu,
                                           trial.stream().get()));
                EXPECT_EQ(out.read(), expected) << size.text() << " " << orders;
                EXPECT_TRUE(out.guards_are_intact());
                EXPECT_EQ(std::memcmp(&from_host, &from_gpu, sizeof(from_gpu)), 0);
            }
        }
    }
}

// Users store these bytes, so they change only with the format's version.
TEST_P(PreshuffledType, TheBytesAreThoseOfTheDocs) {
    constexpr int64_t n = 37, k = 301, padded_n = 48;
    Case what = plain({1, n, k}, GetParam());
    what.values = Values::random;
    what.b = Placement::packed;
    const Trial trial(what);
    Preshuffled descriptor;
    const std::vector<uint8_t> bytes = shuffle_on_host(trial, descriptor);
    EXPECT_EQ(descriptor.version, 1);

    const auto plain_bytes = static_cast<int64_t>(trial.gemm().b.bytes_of(k));
    const int64_t row_bytes = (plain_bytes + 511) / 512 * 512;
    const bool nvidia = std::string_view(descriptor.target).starts_with("sm_");
    std::vector<uint8_t> expected(padded_n * row_bytes);
    for (int64_t r = 0; r < n; ++r) {
        for (int64_t b = 0; b < plain_bytes; ++b) {
            const int64_t at = nvidia ? r / 8 * 8 * row_bytes + b / 64 * 512 + r % 8 * 64 + b / 4 % 4 * 16 +
                                            b / 16 % 4 * 4 + b % 4
                                      : r / 16 * 16 * row_bytes + b / 16 * 256 + r % 16 * 16 + b % 16;
            expected[at] = trial.b().bytes()[r * plain_bytes + b];
        }
    }
    EXPECT_EQ(bytes, expected);
}

INSTANTIATE_TEST_SUITE_P(Built, PreshuffledType, testing::ValuesIn(preshuffled_precisions()),
                         testing::PrintToStringParamName());

TEST(Preshuffle, ADescriptorOfAnotherBIsRefused) {
    Trial trial(preshuffled({9, 40, 56}));
    const tilecast_preshuffled right = *trial.problem.b_preshuffled;
    const auto expect = [&](auto change, tilecast_status code, const char* words) {
        tilecast_preshuffled changed = right;
        change(changed);
        trial.problem.b_preshuffled = &changed;
        expect_refusal(trial.run(), code, words);
        trial.problem.b_preshuffled = &right;
    };
    constexpr tilecast_status mismatch = TILECAST_PRESHUFFLE_MISMATCH;
    expect([](auto& d) { ++d.version; }, mismatch, "version 2");
    expect([](auto& d) { d.dtype = TILECAST_BF16; }, mismatch, "as bf16");
    expect([](auto& d) { d.dtype = -1; }, mismatch, "unknown type");
    expect([](auto& d) { ++d.n; }, mismatch, "n = 41");
    expect([](auto& d) { --d.k; }, mismatch, "k = 55");
    expect([](auto& d) { std::memcpy(d.target, "gfx90a", sizeof("gfx90a")); }, mismatch, "for gfx90a");
    expect([](auto& d) { std::memset(d.target, 'x', sizeof(d.target)); }, mismatch, "no target's name");
    expect([](auto& d) { d.target[0] = '\0'; }, mismatch, "no target's name");
    expect([](auto& d) { d.struct_size = 0; }, TILECAST_BAD_STRUCT_SIZE, "b_preshuffled");
    EXPECT_TRUE(trial.c_is_untouched());
    EXPECT_TRUE(trial.run_and_verify());
}

TEST(Preshuffle, WhatOnlyAPlainBHasIsRefused) {
    Trial trial(preshuffled({9, 40, 56}));
    const Problem right = trial.problem;
    trial.problem.b_stride = 64;
    expect_refusal(trial.run(), TILECAST_BAD_STRIDE, "b_stride is 64");
    trial.problem = right;
    trial.problem.b_order = TILECAST_ROW_MAJOR;
    expect_refusal(trial.run(), TILECAST_BAD_ENUM, "b_order is 1");
    trial.problem = right;
    trial.problem.b = static_cast<const char*>(right.b) + 2;
    expect_refusal(trial.run(), TILECAST_BAD_ALIGNMENT, "multiple of 16");
    EXPECT_TRUE(trial.c_is_untouched());
}

TEST(Preshuffle, AnInstanceTakesOnlyItsOwnFormat) {
    Trial shuffled(preshuffled({9, 40, 56})), unshuffled(plain({9, 40, 56}));
    const char* const for_shuffled = plan_of(shuffled.problem).instance;
    shuffled.problem.instance = plan_of(unshuffled.problem).instance;
    unshuffled.problem.instance = for_shuffled;
    expect_refusal(shuffled.run(), TILECAST_UNSUPPORTED_PROBLEM, "does not take a preshuffled B");
    expect_refusal(unshuffled.run(), TILECAST_UNSUPPORTED_PROBLEM, "does not take a plain B");
}

TEST(Preshuffle, ATypeWithoutAnInstanceIsRefusedWithTheEntryThatWouldServe) {
    std::vector<Instance> table = instances();
    std::erase_if(table, std::not_fn(takes_preshuffled_b));
    const std::vector<const Precision*> built = precisions_in(table);
    const auto lacking = std::ranges::find_if(precisions(), [&](const Precision& one) {
        return one.a == one.b &&
               std::ranges::none_of(built, [&](const Precision* other) { return other->b == one.b; });
    });
    ASSERT_NE(lacking, precisions().end());
    Trial trial(plain({9, 40, 56}, &*lacking));
    size_t bytes = 0;
    expect_refusal(library().get_preshuffled_bytes(weights_of(trial.problem), bytes),
                   TILECAST_UNSUPPORTED_PROBLEM,
                   concat("{dtype: ", lacking->name, ", pipeline: preshuffle, block_tile: "));

    Preshuffled descriptor;
    preshuffled_bytes(weights_of(Trial(plain({9, 40, 56})).problem), descriptor);
    descriptor.dtype = lacking->b.id;
    use_preshuffled(trial.problem, descriptor);
    expect_refusal(library().get_workspace_bytes(trial.problem, bytes), TILECAST_UNSUPPORTED_PROBLEM,
                   concat("c: ", lacking->c.name, "}, pipeline: preshuffle, block_tile: "));
}

TEST(Preshuffle, PanelsBeyond32BitOffsetsGoToTheFallback) {
    Problem problem = Gemm(*parse_precision("fp16"), {16, 64, int64_t{1} << 26}, "rcr").problem();
    Preshuffled descriptor;
    EXPECT_EQ(preshuffled_bytes(weights_of(problem), descriptor), size_t{1} << 33);
    use_preshuffled(problem, descriptor);
    EXPECT_THAT(plan_of(problem).instance, testing::EndsWith("preshuffle_fallback"));
}

TEST(Preshuffle, BadArgumentsOfTheShuffleAreRefusedAndNothingIsWritten) {
    const Trial trial(plain({1, 40, 56}));
    Weights weights = weights_of(trial.problem);
    Preshuffled descriptor;
    const size_t bytes = preshuffled_bytes(weights, descriptor);
    const GuardedBuffer out(trial.stream(), bytes + 2);
    const auto shuffle = [&](void* to, size_t room) {
        return library().preshuffle(weights, to, room, descriptor, trial.stream().get());
    };
    expect_refusal(shuffle(out.data(), bytes - 1), TILECAST_BAD_SIZE, "out_bytes");
    expect_refusal(shuffle(nullptr, bytes), TILECAST_NULL_POINTER, "out is NULL");
    expect_refusal(shuffle(out.data() + 2, bytes), TILECAST_BAD_ALIGNMENT, "out is at");
    expect_refusal(shuffle(const_cast<void*>(weights.b), bytes), TILECAST_OVERLAP, "out overlaps b");
    EXPECT_EQ(
        tilecast_preshuffle(library().handle(), &weights, out.data(), bytes, nullptr, trial.stream().get()),
        TILECAST_NULL_POINTER);
    weights.target = "gfx803";
    expect_refusal(shuffle(out.data(), bytes), TILECAST_UNSUPPORTED_DEVICE, "for gfx803");
    weights.b_stride = 55;
    expect_refusal(shuffle(out.data(), bytes), TILECAST_BAD_STRIDE, "b_stride is 55");
    weights = weights_of(trial.problem);
    weights.b_dtype = TILECAST_INT4;
    weights.b_stride = 57;
    expect_refusal(shuffle(out.data(), bytes), TILECAST_BAD_STRIDE, "b_stride is 57; for int4");
    weights.b_order = TILECAST_ROW_MAJOR;
    expect_refusal(shuffle(out.data(), bytes), TILECAST_UNSUPPORTED_PROBLEM, "K contiguous");
    EXPECT_TRUE(out.is_untouched());
}

}  // namespace
}  // namespace tilecast::support
