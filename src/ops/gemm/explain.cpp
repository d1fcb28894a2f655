#include "ops/gemm/explain.hpp"

#include <cstddef>
#include <cstdio>

#include "common/message.hpp"
#include "common/sized_struct.hpp"
#include "ops/gemm/select/gemm_desc.hpp"
#include "ops/gemm/select/refusal.hpp"
#include "ops/gemm/select/select.hpp"
#include "tuning/library_state.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr int most_units = 1 << 16;

/// Refuses a current device that runs none of the library's targets.
tilecast_status usable_device(const tilecast_library& library, const DeviceTarget*& on) {
    TILECAST_TRY(current_device_target(library, on));
    if (on->target != nullptr) return TILECAST_SUCCESS;
    GemmDesc desc{};
    desc.library = &library;
    return refuse(desc, on->device, Obstacle::device, 0);
}

/// A device that is only named goes in `made`.
tilecast_status find_device(const Catalog& catalog, const tilecast_device* given,
                            std::optional<DeviceTarget>& made, const DeviceTarget*& on) {
    const tilecast_library& library = catalog.library();
    tilecast_device wanted{};
    if (given != nullptr)
        TILECAST_TRY(read_struct("device", given, offsetof(tilecast_device, compute_units), wanted));
    TILECAST_TRY(check_reserved("device", wanted.reserved));
    if (wanted.compute_units < 0 || wanted.compute_units > most_units)
        return fail(TILECAST_BAD_SIZE, "compute_units is %d; it must be from 0 to %d", wanted.compute_units,
                    most_units);

    const TargetRow* target = nullptr;
    if (wanted.target == nullptr) {
        TILECAST_TRY(usable_device(library, on));
        if (wanted.compute_units == 0 || wanted.compute_units == on->device.units) return TILECAST_SUCCESS;
        target = on->target;
    } else if (target = catalog.find_target(wanted.target); target == nullptr) {
        fail(TILECAST_UNSUPPORTED_DEVICE, "library %s has no target \"%.200s\"; it was built for",
             library.name, wanted.target);
        add_targets_to_message(library);
        return TILECAST_UNSUPPORTED_DEVICE;
    }
    const int units = wanted.compute_units != 0 ? wanted.compute_units : target->figures.usual_units;
    on = &made.emplace(match_target(library, gpu::imagine_device(*target, units)));
    return TILECAST_SUCCESS;
}

template <class... Values>
void give_reason(tilecast_explanation& explanation, const char* format, Values... values) {
    static_cast<void>(std::snprintf(explanation.reason, sizeof(explanation.reason), format, values...));
}

void describe_basis(const Choice& choice, const GemmDesc& desc, bool has_table, tilecast_explanation& out) {
    out.basis = choice.basis;
    if (choice.row == nullptr) {
        return give_reason(out, "%s",
                           choice.basis == TILECAST_BASIS_DEMAND ? "the problem names it"
                           : desc.batch_invariant
                               ? "cost model, among the plans that keep the bits the same for every M"
                           : has_table ? "cost model: no tuning row is near"
                                       : "cost model");
    }
    const TuningRow& row = *choice.row;
    out.row_line = row.line;
    out.row_m = row.m;
    out.row_compute_units = row.units;
    out.row_us = row.microseconds;
    if (choice.basis == TILECAST_BASIS_ROW) {
        give_reason(out, "tuning row at line %d, for M = %d%s", row.line, row.m,
                    choice.candidate.plan.transposes ? " of the transposed problem" : "");
    } else if (choice.basis == TILECAST_BASIS_OTHER_UNITS) {
        give_reason(out, "cost model: the tuning row at line %d is for %d compute units, not %d", row.line,
                    row.units, out.compute_units);
    } else if (choice.basis == TILECAST_BASIS_NOT_BUILT) {
        give_reason(out, "cost model: the tuning row at line %d names an instance that is not built",
                    row.line);
    } else {
        give_reason(
            out,
            "cost model: the tuning row at line %d, for M = %d, cannot serve this call or looks far slower",
            row.line, row.m);
    }
}

tilecast_candidate candidate_of(const Candidate& ours) {
    const Plan& plan = ours.plan;
    tilecast_candidate candidate{};
    candidate.instance = plan.instance->name;
    candidate.split_k = plan.split_k();
    candidate.schedule = plan.schedule();
    candidate.workspace_bytes = plan.workspace_bytes;
    candidate.estimate_us = ours.microseconds;
    candidate.transposes = plan.transposes ? 1 : 0;
    return candidate;
}

bool is_same(const Plan& one, const Plan& other) {
    return one.instance == other.instance && one.tiling.parts == other.tiling.parts &&
           one.tiling.cluster_split == other.tiling.cluster_split && one.persistent == other.persistent &&
           one.transposes == other.transposes;
}

std::vector<tilecast_candidate> list_candidates(Ranking ranking, const Candidate& chosen) {
    // A tuning row may have a split that no search tries.
    const auto is_chosen = [&](const Candidate& ours) { return is_same(ours.plan, chosen.plan); };
    if (chosen.plan.instance != nullptr && std::ranges::none_of(ranking.candidates, is_chosen))
        ranking.candidates.insert(
            std::ranges::upper_bound(ranking.candidates, chosen.microseconds, {}, &Candidate::microseconds),
            chosen);
    std::vector<tilecast_candidate> candidates;
    candidates.reserve(ranking.candidates.size() + ranking.refusals.size());
    for (const Candidate& ours : ranking.candidates)
        candidates.emplace_back(candidate_of(ours)).chosen = is_chosen(ours) ? 1 : 0;
    for (const Ranking::Refusal& refusal : ranking.refusals) {
        tilecast_candidate& candidate = candidates.emplace_back();
        candidate.instance = refusal.instance->name;
        candidate.refusal = describe(refusal.obstacle);
    }
    return candidates;
}

std::vector<tilecast_candidate> explain_problem(const LibraryState& state, const DeviceTarget& on,
                                                const Problem& problem, tilecast_explanation& out) {
    out.target = on.target->name;
    out.compute_units = on.device.units;
    if (problem.is_empty()) {
        give_reason(out, "%s", "M or N is 0, so nothing runs");
        return {};
    }
    GemmDesc desc;
    if (out.status = describe_gemm(state.catalog, problem, desc); out.status != TILECAST_SUCCESS) {
        give_reason(out, "%.511s", last_message());
        return {};
    }
    const auto tuning = state.tuning.read();
    Choice choice;
    if (out.status = choose(on, *tuning, desc, choice); out.status != TILECAST_SUCCESS) {
        give_reason(out, "%.511s", last_message());
        return list_candidates(rank_plans(on.device, desc, *on.target), {});
    }
    const tilecast_candidate chosen = candidate_of(choice.candidate);
    out.instance = chosen.instance;
    out.split_k = chosen.split_k;
    out.schedule = chosen.schedule;
    out.workspace_bytes = chosen.workspace_bytes;
    out.estimate_us = chosen.estimate_us;
    describe_basis(choice, desc, !tuning->empty(), out);
    return list_candidates(rank_plans(on.device, desc, *choice.candidate.plan.target), choice.candidate);
}

}  // namespace

tilecast_status get_device(const tilecast_library& library, tilecast_device* theirs) {
    const DeviceTarget* on = nullptr;
    TILECAST_TRY(usable_device(library, on));
    return write_struct("device", tilecast_device{0, on->target->name, on->device.units, 0}, theirs);
}

tilecast_status explain(const tilecast_library& library, const tilecast_problem* given,
                        const tilecast_device* device, tilecast_explanation* theirs,
                        tilecast_candidate* candidates, size_t capacity) {
    Problem problem;
    TILECAST_TRY(read_problem(given, problem));
    TILECAST_TRY(check_output("explanation", theirs));  // before any candidate is written
    LibraryState* state = nullptr;
    TILECAST_TRY(state_of(library, state));
    return with_host_memory([&] {
        std::optional<DeviceTarget> imagined;
        const DeviceTarget* on = nullptr;
        TILECAST_TRY(find_device(state->catalog, device, imagined, on));
        tilecast_explanation ours{};
        const std::vector<tilecast_candidate> all = explain_problem(*state, *on, problem, ours);
        ours.candidate_count = all.size();
        TILECAST_TRY(write_structs("candidates", std::span(all), candidates, capacity));
        return write_struct("explanation", ours, theirs);
    });
}

}  // namespace tilecast::TILECAST_BACKEND
