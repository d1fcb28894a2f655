// Which of pipelines.yaml's instances the library chooses.
#include <string_view>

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

TEST(Choice, AnInstanceForTheOtherOrderOfCComesBeforeTheFallback) {
    EXPECT_EQ(chosen_layout("bf8", {256, 256, 4096}, "crr"), "crc");
}

}  // namespace
}  // namespace tilecast::support
