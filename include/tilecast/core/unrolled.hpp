// Choosing among registers at run time.
#pragma once

#include <tilecast/core/compiler.hpp>

#include <utility>

namespace tilecast {

template <class Body, int... Known>
TILECAST_DEVICE void with_known(int index, Body body, std::integer_sequence<int, Known...> /*all*/) {
    ((index == Known ? body.template operator()<Known>() : void()), ...);
}

/// Calls `body.operator()<index>()`, for an index below `Count`. Registers cannot be indexed, so each value
/// gets a branch of its own. The optimiser would fold a loop of such branches back into an array in memory.
template <int Count, class Body>
TILECAST_DEVICE void with_known(int index, Body body) {
    with_known(index, body, std::make_integer_sequence<int, Count>{});
}

}  // namespace tilecast
