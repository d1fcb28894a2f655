// The part of the dispatch table for mixtures of experts, which templates/moe/table.j2 fills in. Their
// products run on GEMM's instances.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast {

struct MoeTable {
    Helper route;
    Helper combine;
};

}  // namespace tilecast
