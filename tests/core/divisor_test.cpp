#include <gtest/gtest.h>
#include <tilecast/core/divisor.hpp>

namespace tilecast {
namespace {

constexpr unsigned largest = (1U << 31) - 1;

// The multiplier errs upwards, so a wrong one shows first just below the largest multiple of the divisor.
void check(unsigned value) {
    const Divisor divisor = Divisor::of(value);
    const unsigned multiple = largest / value * value;
    for (const unsigned dividend : {0U, value - 1, value, multiple - 1, multiple, largest}) {
        ASSERT_EQ(divisor.quotient(dividend), dividend / value) << dividend << " / " << value;
        ASSERT_EQ(divisor.remainder(dividend), dividend % value) << dividend << " % " << value;
    }
}

TEST(Divisor, IsExactForSmallDivisors) {
    for (unsigned value = 1; value <= 100000; ++value) check(value);
}

TEST(Divisor, IsExactAroundPowersOfTwo) {
    for (unsigned power = 2; power <= 1U << 30; power *= 2) {
        for (const unsigned value : {power - 1, power, power + 1}) check(value);
    }
    check(largest);
}

}  // namespace
}  // namespace tilecast
