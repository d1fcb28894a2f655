#include "ops/gemm/select/select.hpp"

#include <optional>

#include "common/cache.hpp"
#include "common/message.hpp"
#include "ops/gemm/select/gemm_desc.hpp"
#include "tuning/library_state.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// How far above the model's own choice it may put a row that was not measured as this very call's best. That
/// is more than its usual error, and less than the price of one more wave of a few.
constexpr double trusted_excess = 1.15;

/// Of one M, the rows that are weighed before it is given up.
constexpr int most_tries = 4;

class Chooser {
public:
    Chooser(const DeviceTarget& on, const Tuning& tuning, const GemmDesc& desc, Choice& choice)
        : on_(on), tuning_(tuning), desc_(desc), choice_(choice) {}

    tilecast_status run() {
        if (desc_.instance != nullptr) choice_.basis = TILECAST_BASIS_DEMAND;
        if (desc_.instance == nullptr && !desc_.batch_invariant && !tuning_.empty() &&
            on_.target != nullptr) {
            // A tuner names its instances, and so times no transposed plan: it may have missed the best.
            const std::optional<GemmDesc> other = transposed(desc_);
            if (other && follow_rows(*other, true)) {
                choice_.candidate.plan.transposes = true;
                return TILECAST_SUCCESS;
            }
            if (follow_rows(desc_, !other)) return TILECAST_SUCCESS;
        }
        choice_.candidate = model();
        return status_;
    }

private:
    struct Tried {
        Candidate candidate;
        const TuningRow* row = nullptr;
    };

    bool follow_rows(const GemmDesc& desc, bool is_fully_tuned) {
        const NearRows near = tuning_.find(key_of(desc), desc.m, *on_.target, on_.device.units);
        if (near.other_units != nullptr) note(TILECAST_BASIS_OTHER_UNITS, *near.other_units);
        Tried best = first_that_serves(desc, near.exact);
        const bool is_measured_best = is_fully_tuned && best.row != nullptr && best.row == near.exact.data();
        if (near.exact.empty()) {
            best = first_that_serves(desc, near.above);
            const Tried below = first_that_serves(desc, near.below);
            if (below.candidate.microseconds < best.candidate.microseconds) best = below;
        }
        if (best.row == nullptr) return false;
        if (!is_measured_best && best.candidate.microseconds > trusted_excess * model().microseconds) {
            note(TILECAST_BASIS_PASSED_OVER, *best.row);
            return false;
        }
        choice_ = {best.candidate, TILECAST_BASIS_ROW, best.row};
        return true;
    }

    Tried first_that_serves(const GemmDesc& desc, std::span<const TuningRow> rows) {
        int tries = 0;
        for (const TuningRow& row : rows) {
            const bool is_built = row.entry.instance != nullptr;
            if (is_built && (desc.split_k == 0 || desc.split_k == row.split_k) &&
                (desc.schedule == TILECAST_SCHEDULE_AUTO || desc.schedule == row.schedule)) {
                if (++tries > most_tries) break;
                GemmDesc demand = desc;
                // A row's time includes the launch that adds the parts, so it says little against a free one.
                if (!desc.keeps_partials || row.split_k > 1) demand.split_k = row.split_k;
                demand.schedule = static_cast<uint8_t>(row.schedule);
                const Candidate candidate = best_plan_of(on_.device, demand, row.entry);
                if (candidate.plan.instance != nullptr) return {candidate, &row};
            }
            note(is_built ? TILECAST_BASIS_PASSED_OVER : TILECAST_BASIS_NOT_BUILT, row);
        }
        return {};
    }

    /// The first reason for which no row decides.
    void note(tilecast_basis basis, const TuningRow& row) {
        if (choice_.row != nullptr) return;
        choice_.basis = basis;
        choice_.row = &row;
    }

    const Candidate& model() {
        if (!model_) status_ = find_best_plan(on_.device, desc_, model_.emplace());
        return *model_;
    }

    const DeviceTarget& on_;
    const Tuning& tuning_;
    const GemmDesc& desc_;
    Choice& choice_;
    std::optional<Candidate> model_;
    tilecast_status status_ = TILECAST_SUCCESS;
};

/// By fields, since a wide load waits for the narrow stores that have just made the description.
uint64_t hash_of(const GemmDesc& desc) {
    const auto pair = [](uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; };
    const uint32_t kind = desc.a_dtype << 24 | desc.c_dtype << 16 | desc.schedule << 8 | desc.b_target[0];
    const std::array<uint64_t, 7> words = {
        pair(desc.m, desc.n),
        pair(desc.k, desc.batches),
        pair(desc.a.stride, desc.b.stride),
        pair(kind, desc.device << 16 ^ desc.split_k),
        desc.workspace_bytes,
        desc.tuning_version ^ reinterpret_cast<uintptr_t>(desc.library),
        reinterpret_cast<uintptr_t>(desc.instance) ^ reinterpret_cast<uintptr_t>(desc.functor)};
    return hash_of_bytes(words);
}

constinit Cache<GemmDesc, Plan, 4096, hash_of> plans;

}  // namespace

tilecast_status choose(const DeviceTarget& on, const Tuning& tuning, const GemmDesc& desc, Choice& choice) {
    return Chooser(on, tuning, desc, choice).run();
}

tilecast_status select_plan(const tilecast_library& library, const Problem& problem, GemmDesc& desc,
                            Plan& plan) {
    LibraryState* state = nullptr;
    TILECAST_TRY(state_of(library, state));
    TILECAST_TRY(describe_gemm(state->catalog, problem, desc));
    TILECAST_TRY(gpu::current_device(desc.device));
    desc.tuning_version = state->tuning.version();
    if (plans.find(desc, plan)) return TILECAST_SUCCESS;

    const DeviceTarget* on = nullptr;
    TILECAST_TRY(find_device_target(library, desc.device, on));
    Choice choice;
    TILECAST_TRY(choose(*on, *state->tuning.read(), desc, choice));
    plan = choice.candidate.plan;
    lay_out_grid(on->device, plan);
    plans.keep(desc, plan);
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
