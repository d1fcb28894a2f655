// One of a layer's two grouped GEMMs, with the quantization that may come before it.
#pragma once

#include <tilecast/ops/moe/arguments.hpp>
#include <tilecast/ops/quantize/arguments.hpp>

#include "common/overlap.hpp"
#include "ops/gemm/select/select.hpp"
#include "ops/moe/layer.hpp"

namespace tilecast::TILECAST_BACKEND {

class Product {
public:
    /// What differs between the two, beside their weights.
    struct Form {
        const char* name;  ///< of the weights
        Matrix input, output;
        RouteArguments* route;  ///< if the input is tokens; NULL if it has the output's rows
        int activation;
        int split_k;
        bool keeps_partials;
    };

    /// Checks it, selects its plan, and takes what it needs of the workspace.
    tilecast_status prepare(const tilecast_library& library, const Layer& layer,
                            const tilecast_experts& experts, const int32_t* expert_rows, const Form& form,
                            WorkspaceLayout& layout);

    /// Checks that the weights are there, and that nothing `written` overlaps them.
    tilecast_status check_memory(const Region (&written)[2]) const;

    /// `kept` is as in run_plan().
    tilecast_status run(const tilecast_library& library, void* stream, Partials* kept) const;

    const Problem& problem() const { return problem_; }
    const Plan& plan() const { return plan_; }

private:
    void quantize_into(const tilecast_experts& experts, const Form& form, WorkspaceLayout& layout,
                       tilecast_problem& p);

    void have_routing_copy(RouteArguments& route, WorkspaceLayout& layout);

    /// Says of which product a failure speaks.
    tilecast_status named(tilecast_status status) const;

    const char* name_ = nullptr;
    tilecast_quantization quantization_{};  ///< its out_dtype is 0 if there is none
    ScatteredRows scattered_{};
    Problem problem_;
    GemmDesc desc_;
    Plan plan_{};  ///< without an instance if there is nothing to multiply
};

}  // namespace tilecast::TILECAST_BACKEND
