// The C API's functions that check a product, select its plan, and queue its kernels.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status gemm(const tilecast_library& library, const tilecast_problem* given, void* stream);

tilecast_status get_workspace_bytes(const tilecast_library& library, const tilecast_problem* given,
                                    size_t* bytes);

tilecast_status get_plan(const tilecast_library& library, const tilecast_problem* given,
                         tilecast_plan* theirs);

}  // namespace tilecast::TILECAST_BACKEND
