// The C API's functions that preshuffle B.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status get_preshuffled_bytes(const tilecast_library& library, const tilecast_weights* given,
                                      size_t* bytes, tilecast_preshuffled* descriptor);

tilecast_status preshuffle(const tilecast_library& library, const tilecast_weights* given, void* out,
                           size_t out_bytes, tilecast_preshuffled* descriptor, void* stream);

tilecast_status preshuffle_on_host(const tilecast_library& library, const tilecast_weights* given, void* out,
                                   size_t out_bytes, tilecast_preshuffled* descriptor);

}  // namespace tilecast::TILECAST_BACKEND
