// The judges themselves: number formats, the two references, and that validation can fail.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/device_reference.hpp"
#include "support/host_reference.hpp"
#include "support/testing/trial.hpp"
#include "support/validate.hpp"

namespace tilecast::support {
namespace {

using testing::HasSubstr;

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST(Numbers, HaveTheirStandardCodes) {
    EXPECT_EQ(fp16.format.decode(0x3c00), 1);
    EXPECT_EQ(fp16.format.decode(0xc500), -5);
    EXPECT_EQ(fp16.format.decode(0x7bff), 65504);
    EXPECT_EQ(fp16.format.decode(0x0001), 0x1p-24);
    EXPECT_EQ(fp16.format.decode(0xfc00), -infinity);
    EXPECT_EQ(fp16.format.encode(65519.9), 0x7bff);
    EXPECT_EQ(fp16.format.encode(65520), 0x7c00);
    EXPECT_EQ(fp16.format.encode(-1e300), 0xfc00);
    for (uint32_t code = 0; code <= 0xffff; ++code) {
        const auto upper_half = __builtin_bit_cast(float, code << 16);
        ASSERT_THAT(bf16.format.decode(code), testing::NanSensitiveDoubleEq(upper_half)) << code;
    }
}

TEST(Numbers, RoundToNearestEven) {
    for (const Format format : {fp16.format, bf16.format}) {
        for (uint32_t code = 0; code < format.largest_code(); ++code) {
            const double middle = (format.decode(code) + format.decode(code + 1)) / 2;
            ASSERT_EQ(format.encode(format.decode(code)), code);
            ASSERT_EQ(format.encode(std::nextafter(middle, 0)), code);
            ASSERT_EQ(format.encode(middle), code + code % 2);
            ASSERT_EQ(format.encode(-std::nextafter(middle, infinity)), format.sign() | (code + 1));
        }
        EXPECT_TRUE(std::isnan(format.round(std::nan(""))));
    }
}

TEST(References, TheHostsGivesAKnownProduct) {
    const Gemm gemm(precisions()[0], {2, 2, 3}, "rcr");
    HostMatrix a(gemm.a);
    HostMatrix b(gemm.b);
    a.fill([](int64_t i) { return static_cast<double>(1 + i); });
    b.fill([](int64_t i) { return static_cast<double>(7 + i); });
    EXPECT_THAT(host_reference(a, b), testing::ElementsAre(50, 68, 122, 167));
}

TEST(References, TheDevicesAgreesWithTheHosts) {
    for (const char* orders : {"rcr", "rrr", "crr", "ccr"}) {
        const Trial trial(
            {.size = {67, 133, 41}, .orders = orders, .a = Placement::odd, .values = Values::random});
        DeviceReference reference(trial.stream(), DeviceReference::bytes_for(trial.gemm().size()));
        reference.compute(trial.gemm(), trial.problem.a, trial.problem.b);
        EXPECT_THAT(reference.download(),
                    testing::Pointwise(testing::DoubleNear(1e-12), host_reference(trial.a(), trial.b())));
    }
}

/// A product that is right to begin with: the reference, rounded.
class Validation : public testing::Test {
protected:
    const Trial trial{{.size = {50, 60, 256}, .values = Values::random}};
    const std::vector<double> reference = host_reference(trial.a(), trial.b());
    const Tolerance tolerance = default_tolerance(trial.a(), trial.b(), trial.gemm().c.type, reference);
    HostMatrix c{trial.gemm().c};

    void SetUp() override {
        c.fill([&](int64_t i) { return reference[i]; });
        ASSERT_EQ(validate(c, reference, tolerance).message, "");
    }

    double error_on_device() const {
        trial.stream().upload(trial.problem.c, c.bytes().data(), c.bytes().size());
        DeviceReference on_device(trial.stream(), DeviceReference::bytes_for(trial.gemm().size()));
        on_device.compute(trial.gemm(), trial.problem.a, trial.problem.b);
        return on_device.relative_error(trial.problem.c);
    }
};

TEST_F(Validation, RejectsOneElementThatIsTwoUnitsInTheLastPlaceOff) {
    const auto largest = std::max_element(reference.begin(), reference.end()) - reference.begin();
    const Format& format = c.layout().type.format;
    c.set(largest / 60, largest % 60, format.decode(format.encode(reference[largest]) + 2));
    EXPECT_EQ(validate(c, reference, tolerance).wrong_elements, 1);
}

TEST_F(Validation, NamesTheFirstWrongElement) {
    c.set(49, 59, c.get(49, 59) + 1);
    EXPECT_THAT(validate(c, reference, tolerance).message,
                HasSubstr("1 of 3000 elements are wrong; the first, C[49,59]"));
}

TEST_F(Validation, RejectsNanAndInfinityWhateverTheTolerance) {
    c.set(3, 4, std::nan(""));
    c.set(5, 6, infinity);
    EXPECT_EQ(validate(c, reference, {1, 1000}).wrong_elements, 2);
}

TEST_F(Validation, RejectsAWriteToThePadding) {
    c.bytes()[c.layout().bytes_of(c.layout().columns)] = 0;
    EXPECT_THAT(validate(c, reference, tolerance).message, HasSubstr("padding"));
}

TEST_F(Validation, OnTheDeviceMeasuresTheNormOfTheError) {
    EXPECT_LT(error_on_device(), relative_error_bound(trial.gemm()));

    double squares = 0;
    for (const double value : reference) squares += value * value;
    c.set(49, 59, 1024);
    EXPECT_NEAR(error_on_device(), std::abs(1024 - reference.back()) / std::sqrt(squares), 1e-4);

    c.set(0, 0, std::nan(""));
    EXPECT_TRUE(std::isnan(error_on_device()));
}

TEST(Trials, FailIfNothingRanOrMemoryBesideCWasWritten) {
    const Trial trial({.size = {5, 6, 7}});
    EXPECT_FALSE(trial.verify());
    ASSERT_TRUE(trial.run_and_verify());
    trial.stream().fill(static_cast<std::byte*>(trial.problem.c) + trial.gemm().c.bytes(), 0, 1);
    EXPECT_THAT(trial.verify().message(), HasSubstr("beside C"));
}

}  // namespace
}  // namespace tilecast::support
