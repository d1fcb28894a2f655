#include "ops/quantize/quantize.hpp"

#include <tilecast/core/input.hpp>
#include <tilecast/core/number.hpp>
#include <tilecast/ops/quantize/arguments.hpp>
#include <tilecast/ops/quantize/table.hpp>

#include <algorithm>
#include <cinttypes>
#include <cstddef>

#include "common/argument_checks.hpp"
#include "common/message.hpp"
#include "common/overlap.hpp"
#include "common/sized_struct.hpp"
#include "runtime/device_target.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

using Arguments = QuantizeArguments;

template <class T>
constexpr ByteFormat float_format(float largest) {
    return {largest, T::fraction_bits, T::bias, T::fnuz};
}

struct OutType {
    int dtype;
    ByteFormat format;
};

constexpr OutType out_types[] = {
    {TILECAST_INT8, {127, 0, 0, false}},
    {TILECAST_E4M3, float_format<e4m3>(448)},
    {TILECAST_E5M2, float_format<e5m2>(57344)},
    {TILECAST_E4M3FNUZ, float_format<e4m3fnuz>(240)},
    {TILECAST_E5M2FNUZ, float_format<e5m2fnuz>(57344)},
    {TILECAST_MXFP8, float_format<e4m3>(448)},
    {TILECAST_MXFP4, {6, 1, 1, false, true}},
};

tilecast_status read_enums(const tilecast_quantization& q, Arguments& arguments) {
    if (q.reserved != 0) {
        return fail(TILECAST_BAD_STRUCT_SIZE, "reserved is %d; this version of tilecast needs it to be 0",
                    q.reserved);
    }
    arguments.is_e8m0 = has_e8m0(q.out_dtype);
    if (arguments.is_e8m0 ? q.scales != nullptr : q.e8m0_scales != nullptr)
        return fail(TILECAST_BAD_ENUM, "MXFP4 and MXFP8 take e8m0_scales, and the other types take scales");
    if (arguments.is_e8m0 && q.scaling != 0 && q.scaling != TILECAST_SCALING_GROUPS)
        return fail(TILECAST_BAD_ENUM, "scaling is %d; that of MXFP4 and MXFP8 is TILECAST_SCALING_GROUPS",
                    q.scaling);
    if (!arguments.is_e8m0 && (q.scaling < 0 || q.scaling > TILECAST_SCALING_BLOCKS)) {
        return fail(TILECAST_BAD_ENUM, "scaling is %d; it must be TILECAST_SCALING_TENSOR, _ROWS or _BLOCKS",
                    q.scaling);
    }
    if (q.in_dtype != TILECAST_FP16 && q.in_dtype != TILECAST_BF16 && q.in_dtype != TILECAST_FP32)
        return fail(TILECAST_BAD_ENUM, "in_dtype is %d; it must be fp16, bf16 or fp32", q.in_dtype);
    const OutType* const out = std::ranges::find(out_types, q.out_dtype, &OutType::dtype);
    if (out == std::end(out_types))
        return fail(TILECAST_BAD_ENUM, "out_dtype is %d; it must be an 8-bit float, int8, MXFP8 or MXFP4",
                    q.out_dtype);
    arguments.is_static = q.scaling == TILECAST_SCALING_TENSOR;
    if (arguments.is_static ? q.scales != nullptr : q.static_scale != nullptr) {
        return fail(TILECAST_BAD_ENUM,
                    "scaling is %d; TILECAST_SCALING_TENSOR takes static_scale, and the others take scales",
                    q.scaling);
    }
    arguments.in_is_bf16 = q.in_dtype == TILECAST_BF16;
    arguments.format = out->format;
    return TILECAST_SUCCESS;
}

tilecast_status read_rows(const char* name, const void* data, int dtype, int64_t rows, int64_t columns,
                          int64_t stride, Matrix& matrix) {
    TILECAST_TRY(read_matrix({name, data, rows, columns, stride, dtype, 0, TILECAST_ROW_MAJOR}, matrix));
    if (data == nullptr && rows > 0 && columns > 0) return fail(TILECAST_NULL_POINTER, "%s is NULL", name);
    return TILECAST_SUCCESS;
}

/// One side of the scales, and the name of its stride's field.
struct Side {
    const char* name;
    int64_t count, stride;
};

tilecast_status read_scales(const tilecast_quantization& q, int64_t row_spans, Arguments& arguments) {
    const bool packed = q.scales_row_stride == 0 && q.scales_k_stride == 0;
    if (arguments.is_static) {
        if (!packed) return fail(TILECAST_BAD_STRIDE, "a static scale has no strides, so they must be 0");
        return read_rows("static_scale", q.static_scale, TILECAST_FP32, 1, 1, 0, arguments.scales);
    }
    Side down{"scales_row_stride", q.rows, packed ? row_spans : q.scales_row_stride};
    Side across{"scales_k_stride", row_spans, packed ? 1 : q.scales_k_stride};
    const bool empty = q.rows == 0 || row_spans == 0;
    for (Side* const side : {&down, &across}) {
        TILECAST_TRY(check_stride(side->name, "", side->stride, side->count));
        if (side->count == 1 || empty) side->stride = 1;
        if (side->stride == 0)
            return fail(TILECAST_BAD_STRIDE, "%s is 0, so scales would coincide", side->name);
    }
    const int64_t bytes = arguments.is_e8m0 ? 1 : sizeof(float);
    arguments.scales_row_stride = down.stride * bytes;
    arguments.scales_k_stride = across.stride * bytes;

    const bool by_rows = across.count == 1 || (down.count > 1 && down.stride >= across.stride);
    const Side &outer = by_rows ? down : across, &inner = by_rows ? across : down;
    const int64_t reach = empty ? 0 : (inner.count - 1) * inner.stride + 1;
    if (outer.stride < reach) {
        return fail(TILECAST_BAD_STRIDE,
                    "%s is %" PRId64 ", shorter than the %" PRId64 " elements that it steps over", outer.name,
                    outer.stride, reach);
    }
    TILECAST_TRY(check_size("the reach of the scales' shorter stride", reach));
    if (arguments.is_e8m0)
        return read_rows("e8m0_scales", q.e8m0_scales, TILECAST_INT8, outer.count, reach, outer.stride,
                         arguments.scales);
    return read_rows("scales", q.scales, TILECAST_FP32, outer.count, reach, outer.stride, arguments.scales);
}

/// All but the team's size.
tilecast_status read_quantization(const tilecast_quantization& q, int64_t in_rows, Arguments& arguments,
                                  int64_t& spans) {
    TILECAST_TRY(read_enums(q, arguments));
    TILECAST_TRY(check_size("rows", q.rows));
    TILECAST_TRY(check_size("k", q.k));
    // With a static scale, blocks only share out the work.
    const int block = arguments.is_e8m0 ? find_dtype(q.out_dtype)->group
                      : q.scaling == TILECAST_SCALING_BLOCKS || arguments.is_static ? scale_block
                                                                                    : 0;
    const int64_t row_spans = block != 0 ? ceil_div<int64_t>(q.k, block) : 1;
    spans = in_rows * row_spans;
    TILECAST_TRY(check_size("the count of scales", q.rows * row_spans));
    arguments.row_spans = Divisor::of(larger<unsigned>(row_spans, 1));
    arguments.span_length = block != 0 ? block : static_cast<int>(q.k);

    TILECAST_TRY(read_rows("in", q.in, q.in_dtype, in_rows, q.k, q.in_stride, arguments.in));
    TILECAST_TRY(read_rows("out", q.out, q.out_dtype, q.rows, q.k, q.out_stride, arguments.out));
    TILECAST_TRY(read_scales(q, row_spans, arguments));
    TILECAST_TRY(check_memory({"out", arguments.out}, {"in", arguments.in}));
    if (!arguments.is_static) TILECAST_TRY(check_memory({"scales", arguments.scales}, {"in", arguments.in}));
    return check_memory({"scales", arguments.scales}, {"out", arguments.out});
}

/// The smallest team that holds a span; and a larger one, down to a piece a thread, while units are idle.
int choose_team_shift(int span_length, int64_t spans, const Device& device) {
    const int pieces = ceil_div(span_length, Arguments::piece);
    const auto is_short = [&](int team) {
        const bool leaves_units_idle = spans * team * 2 <= int64_t{device.units} * Arguments::threads;
        return team < Arguments::smallest_team || team * Arguments::held < pieces ||
               (team < pieces && leaves_units_idle);
    };
    int shift = 0;
    while (1 << shift < Arguments::threads && is_short(1 << shift)) ++shift;
    return shift;
}

}  // namespace

tilecast_status quantize(const tilecast_library& library, const tilecast_quantization* given, void* stream) {
    tilecast_quantization q;
    TILECAST_TRY(read_struct("quantization", given, offsetof(tilecast_quantization, scaling), q));
    return quantize_rows(library, q, {}, stream);
}

tilecast_status quantize_rows(const tilecast_library& library, const tilecast_quantization& q,
                              ScatteredRows scattered, void* stream) {
    Arguments arguments{};
    int64_t spans = 0;
    TILECAST_TRY(read_quantization(q, q.rows / scattered.copies, arguments, spans));
    arguments.scattered = scattered;
    if (spans == 0) return TILECAST_SUCCESS;
    const DeviceTarget* current = nullptr;
    TILECAST_TRY(current_device_target(library, current));
    const Device& device = current->device;
    const TargetRow* const target = current->target;
    if (target == nullptr) {
        fail(TILECAST_UNSUPPORTED_DEVICE, "library %s cannot quantize on this GPU, a %s; it was built for",
             library.name, device.architecture);
        add_targets_to_message(library);
        return TILECAST_UNSUPPORTED_DEVICE;
    }
    // One team's copies follow each other, so with few rows each gets a team of its own.
    const int64_t few_values = int64_t{device.units} * Arguments::threads * Arguments::piece;
    arguments.row_teams = Divisor::of(arguments.in.rows * q.k <= few_values ? scattered.copies : 1);
    spans *= arguments.row_teams.value;
    static_assert(Arguments::piece * Arguments::held == mxfp4x2::group);
    arguments.team_shift = arguments.is_e8m0 ? 0 : choose_team_shift(arguments.span_length, spans, device);
    const auto blocks = ceil_div<int64_t>(spans, Arguments::threads >> arguments.team_shift);
    return gpu::launch(target->quantize->quantize(), {blocks}, &arguments, stream);
}

}  // namespace tilecast::TILECAST_BACKEND
