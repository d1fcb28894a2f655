// Which of pipelines.yaml's instances the library chooses.
#include <string_view>
#include <utility>

#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

std::string_view chosen_layout(const char* precision, Size size, const char* orders) {
    const Problem problem = Gemm(find_precision("the type", precision), size, orders).problem();
    return find_instance(plan_of(problem).instance).value().layout;
}

TEST(Choice, AnInstanceForAColumnMajorCServesOneOfAnyAlignment) {
    for (const int64_t m : {256, 257, 260}) EXPECT_EQ(chosen_layout("int8", {m, 256, 32}, "rcc"), "rcc") << m;
}

TEST(Choice, AColumnMajorCRunsAsTheTransposedProduct) {
    // A's and B's orders change places.
    for (const auto& [orders, transposed] :
         {std::pair{"rrc", "ccr"}, {"ccc", "rrr"}, {"crc", "crr"}, {"rcc", "rcr"}}) {
        for (const int split_k : {1, 3}) {
            const Case what{.precision = &find_precision("the type", "fp16"),
                            .size = {137, 250, 515},
                            .orders = orders,
                            .split_k = split_k};
            EXPECT_EQ(chosen_layout("fp16", {136, 256, 512}, orders), transposed);
            EXPECT_TRUE(is_correct(what));
            EXPECT_TRUE(is_correct({.precision = what.precision,
                                    .size = what.size,
                                    .orders = orders,
                                    .a = Placement::odd,
                                    .c = Placement::shifted,
                                    .split_k = split_k}));
        }
    }
}

TEST(Choice, AnInstanceForTheOtherOrderOfCComesBeforeTheFallback) {
    EXPECT_EQ(chosen_layout("bf8", {256, 256, 4096}, "crr"), "crc");
}

}  // namespace
}  // namespace tilecast::support
