#include "support/preshuffled.hpp"

#include "support/library.hpp"

namespace tilecast::support {

Weights weights_of(const Problem& problem) {
    Weights weights;
    weights.n = problem.n;
    weights.k = problem.k;
    weights.b = problem.b;
    weights.b_stride = problem.b_stride;
    weights.b_dtype = problem.b_dtype;
    weights.b_order = problem.b_order;
    if (problem.instance != nullptr) {
        if (const std::optional<Instance> instance = find_instance(problem.instance))
            weights.target = instance->target;
    }
    return weights;
}

size_t preshuffled_bytes(const Weights& weights, Preshuffled& descriptor) {
    size_t bytes = 0;
    check(library().get_preshuffled_bytes(weights, bytes, &descriptor));
    return bytes;
}

void use_preshuffled(Problem& problem, const tilecast_preshuffled& descriptor, const void* data) {
    problem.b = data;
    problem.b_stride = 0;
    problem.b_order = 0;
    problem.b_preshuffled = &descriptor;
}

}  // namespace tilecast::support
