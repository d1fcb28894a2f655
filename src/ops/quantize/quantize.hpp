// The C API's functions that make 8-bit matrices and their scales.
#pragma once

#include <tilecast/ops/quantize/arguments.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status quantize(const tilecast_library& library, const tilecast_quantization* given, void* stream);

/// The same, where `q.rows` counts those of `out`, and `in` has one for each `scattered.copies` of them.
tilecast_status quantize_rows(const tilecast_library& library, const tilecast_quantization& q,
                              ScatteredRows scattered, void* stream);

tilecast_status convert_to_fnuz(int32_t dtype, uint8_t* codes, size_t count, float* scales,
                                size_t scale_count);

}  // namespace tilecast::TILECAST_BACKEND
