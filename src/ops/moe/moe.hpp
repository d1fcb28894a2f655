// The C API's functions for a mixture of experts.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status moe(const tilecast_library& library, const tilecast_moe_layer* given, void* stream);

tilecast_status get_moe_workspace_bytes(const tilecast_library& library, const tilecast_moe_layer* given,
                                        size_t* bytes);

tilecast_status get_moe_plans(const tilecast_library& library, const tilecast_moe_layer* given,
                              tilecast_plan* with_w1, tilecast_plan* with_w2);

}  // namespace tilecast::TILECAST_BACKEND
