// The C API's functions for attention.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status attention(const tilecast_library& library, const tilecast_attention_problem* given,
                          void* stream);

tilecast_status get_attention_workspace_bytes(const tilecast_library& library,
                                              const tilecast_attention_problem* given, size_t* bytes);

tilecast_status get_attention_plan(const tilecast_library& library, const tilecast_attention_problem* given,
                                   tilecast_plan* plan);

const char* attention_instance(const tilecast_library& library, size_t index);

}  // namespace tilecast::TILECAST_BACKEND
