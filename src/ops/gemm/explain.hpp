// The C API's functions that say what would run, where and why.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

tilecast_status get_device(const tilecast_library& library, tilecast_device* theirs);

tilecast_status explain(const tilecast_library& library, const tilecast_problem* given,
                        const tilecast_device* device, tilecast_explanation* theirs,
                        tilecast_candidate* candidates, size_t capacity);

}  // namespace tilecast::TILECAST_BACKEND
