#include "engine/formats.hpp"

#include <tilecast/arch/emulator/engine.hpp>

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace tilecast::emulator {
namespace {

TEST(EmulatedFormats, HaveTheirLandmarkValues) {
    const struct {
        Format format;
        int bits;
        float value;
    } landmarks[] = {
        {Format::f16, 0x3c00, 1},        {Format::f16, 0x0001, 0x1p-24F}, {Format::f16, 0xfbff, -65504},
        {Format::f16, 0x7c00, INFINITY}, {Format::e4m3fnuz, 0x38, 0.5F},  {Format::e4m3fnuz, 0x01, 0x1p-10F},
        {Format::e4m3fnuz, 0xff, -240},  {Format::e5m2fnuz, 0x40, 1},     {Format::e5m2fnuz, 0x01, 0x1p-17F},
        {Format::e5m2fnuz, 0x7f, 57344}, {Format::i8, 0x7f, 127},         {Format::i8, 0x80, -128},
        {Format::e4m3, 0x38, 1},         {Format::e4m3, 0x01, 0x1p-9F},   {Format::e4m3, 0xfe, -448},
        {Format::e5m2, 0x3c, 1},         {Format::e5m2, 0x7b, 57344},     {Format::e5m2, 0xfc, -INFINITY},
    };
    for (const auto& [format, bits, value] : landmarks) EXPECT_EQ(values_of(format)[bits], value) << bits;
    EXPECT_TRUE(std::isnan(values_of(Format::f16)[0x7c01]));
    EXPECT_TRUE(std::isnan(values_of(Format::e4m3)[0x7f]));
    EXPECT_TRUE(std::isnan(values_of(Format::e5m2)[0x7d]));
    EXPECT_TRUE(std::isnan(values_of(Format::e4m3fnuz)[0x80]));
    EXPECT_TRUE(std::isnan(values_of(Format::e5m2fnuz)[0x80]));
}

TEST(EmulatedFormats, Bf16IsTheTopHalfOfFp32) {
    for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
        const float value = values_of(Format::bf16)[bits];
        ASSERT_EQ(std::isnan(value), std::isnan(std::bit_cast<float>(bits << 16))) << bits;
        ASSERT_TRUE(std::isnan(value) || std::bit_cast<uint32_t>(value) == bits << 16) << bits;
    }
}

TEST(EmulatedFormats, Fp16RoundsToNearestEvenAtEveryBoundary) {
    const auto values = values_of(Format::f16);
    for (int bits = 0; bits < 0x7c00; ++bits) {
        const float middle = (values[bits] + (bits == 0x7bff ? 65536 : values[bits + 1])) / 2;
        ASSERT_EQ(to_fp16(values[bits]), bits);
        ASSERT_EQ(to_fp16(-values[bits]), bits | 0x8000);
        ASSERT_EQ(to_fp16(std::nextafter(middle, 0.0F)), bits);
        ASSERT_EQ(to_fp16(middle), bits + bits % 2);
        ASSERT_EQ(to_fp16(std::nextafter(middle, INFINITY)), bits + 1);
    }
    EXPECT_EQ(to_fp16(1e-40F), 0);
    EXPECT_EQ(to_fp16(3e38F), 0x7c00);
    EXPECT_EQ(to_fp16(-INFINITY), 0xfc00);
    EXPECT_TRUE(std::isnan(values[to_fp16(NAN)]));
}

TEST(EmulatedFormats, Bf16RoundsToNearestEvenAtEveryBoundary) {
    for (uint32_t bits = 0; bits < 0x7f80; ++bits) {
        const auto plus = [&](uint32_t fraction) { return std::bit_cast<float>(bits << 16 | fraction); };
        ASSERT_EQ(to_bf16(plus(0)), bits);
        ASSERT_EQ(to_bf16(plus(0x7fff)), bits);
        ASSERT_EQ(to_bf16(plus(0x8000)), bits + bits % 2);
        ASSERT_EQ(to_bf16(-plus(0x8001)), (bits + 1) | 0x8000);
    }
    EXPECT_EQ(to_bf16(-INFINITY), 0xff80);
    for (const uint32_t nan : {0x7f800001U, 0x7fffffffU, 0xffffffffU}) {
        EXPECT_TRUE(std::isnan(values_of(Format::bf16)[to_bf16(std::bit_cast<float>(nan))])) << nan;
    }
}

}  // namespace
}  // namespace tilecast::emulator
