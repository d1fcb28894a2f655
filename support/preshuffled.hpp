// Turning a problem with a plain B into one with a preshuffled B.
#pragma once

#include <tilecast/tilecast.hpp>

#include <string_view>

namespace tilecast::support {

inline bool takes_preshuffled_b(const Instance& instance) {
    return std::string_view(instance.pipeline) == "preshuffle";
}

/// The problem's plain B, for the target of the instance that it names, or else for the current device.
Weights weights_of(const Problem& problem);

/// Fills in the descriptor too.
size_t preshuffled_bytes(const Weights& weights, Preshuffled& descriptor);

void use_preshuffled(Problem& problem, const tilecast_preshuffled& descriptor, const void* data = nullptr);

}  // namespace tilecast::support
