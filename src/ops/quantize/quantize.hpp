// The C API's functions that make 8-bit matrices and their scales.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status quantize(const tilecast_library& library, const tilecast_quantization* given, void* stream);

tilecast_status convert_to_fnuz(int32_t dtype, uint8_t* codes, size_t count, float* scales,
                                size_t scale_count);

}  // namespace tilecast::TILECAST_BACKEND
