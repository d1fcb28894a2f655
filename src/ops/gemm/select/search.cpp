#include "ops/gemm/select/search.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "common/message.hpp"
#include "common/rows.hpp"
#include "ops/gemm/select/cost.hpp"
#include "ops/gemm/select/gemm_desc.hpp"
#include "ops/gemm/select/refusal.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// The candidates are each instance with each split of K, for the product and for its transpose. Each is
/// filtered and estimated as it is listed, since a call may not allocate.
class Search {
public:
    /// With a `reference`, it takes only plans that give the same bits as that instance. With `all`, it
    /// collects every candidate there.
    Search(const GemmDesc& desc, const Device& device, const InstanceRow* reference = nullptr,
           std::vector<Candidate>* all = nullptr)
        : desc_(desc), device_(device), reference_(reference), all_(all) {}

    const Candidate& best() const { return best_; }

    tilecast_status run(bool with_streams = true) {
        int best_affinity = 0;
        Candidate chosen;
        for (const TargetRow& target : targets_of(*desc_.library)) {
            const int affinity = gpu::affinity(device_, target);
            if (affinity <= best_affinity) continue;
            best_ = {};
            for (const InstanceRow& instance : instances_of(target)) {
                if (with_streams || !streams(instance)) try_instance(target, instance);
            }
            if (!found()) continue;
            chosen = best_;
            best_affinity = affinity;
        }
        best_ = chosen;
        return found() ? TILECAST_SUCCESS : refuse(desc_, device_, closest_, least_workspace_);
    }

    // Each of these returns what stands in the way, unless it finds a plan.

    std::optional<Obstacle> try_instance(const TargetRow& target, const InstanceRow& instance) {
        if (desc_.instance != nullptr && desc_.instance != &instance) return Obstacle::demand;
        const std::optional<Obstacle> plain = try_splits(desc_, target, instance);
        if (!transposed_) return plain;
        const std::optional<Obstacle> other = try_splits(*transposed_, target, instance);
        return plain && other ? std::max(plain, other) : std::nullopt;
    }

    std::optional<Obstacle> try_splits(const GemmDesc& desc, const TargetRow& target,
                                       const InstanceRow& instance) {
        if (const auto obstacle = obstacle_to(desc, device_, target, instance)) return meet(*obstacle);
        if (!rounds_as_reference(instance)) return Obstacle::rounding;
        std::optional<Obstacle> worst = Obstacle::size;
        for (const Split split : Splits(desc, device_, instance)) {
            const std::optional<Obstacle> obstacle = try_plan(desc, target, instance, split);
            worst = worst && obstacle ? std::max(worst, obstacle) : std::nullopt;
            if (desc.gathers_from != 0 && instance.loads == Loads::tma)
                try_plan(copying_a(desc), target, instance, split);
        }
        return worst;
    }

private:
    std::optional<Obstacle> try_plan(const GemmDesc& desc, const TargetRow& target,
                                     const InstanceRow& instance, Split split) {
        Candidate candidate;
        Plan& plan = candidate.plan;
        if (!make_plan(desc, target, instance, split, plan)) return meet(Obstacle::size);
        if (plan.workspace_bytes > desc.workspace_bytes) {
            least_workspace_ = std::min(least_workspace_, plan.workspace_bytes);
            return meet(Obstacle::workspace);
        }
        plan.transposes = transposed_ && &desc == &*transposed_;
        candidate.microseconds = all_ != nullptr ? estimate_microseconds(desc, device_, plan)
                                                 : estimate_if_below(best_.microseconds, desc, device_, plan);
        if (all_ != nullptr) all_->push_back(candidate);
        if (candidate.microseconds < best_.microseconds) best_ = candidate;
        return std::nullopt;
    }

    /// TMA cannot gather, so one copy of the rows may cost less than gathering them for each column of tiles.
    static GemmDesc copying_a(GemmDesc desc) {
        desc.a.stride = 0;
        return desc;
    }

    bool found() const { return best_.plan.instance != nullptr; }

    bool rounds_as_reference(const InstanceRow& instance) const {
        if (reference_ == nullptr) return true;
        return desc_.split_k > 1 ? reference_ == &instance : round_alike(*reference_, instance);
    }

    Obstacle meet(Obstacle obstacle) {
        closest_ = std::max(closest_, obstacle);
        return obstacle;
    }

    const GemmDesc& desc_;
    const Device& device_;
    const InstanceRow* reference_;
    std::vector<Candidate>* all_;
    const std::optional<GemmDesc> transposed_ = transposed(desc_);
    Candidate best_;
    Obstacle closest_ = Obstacle::device;
    uint64_t least_workspace_ = UINT64_MAX;
};

/// The instance that fixes the bits of a batch-invariant product.
tilecast_status find_reference(const Device& device, const GemmDesc& desc, const InstanceRow*& reference) {
    if (!desc.batch_invariant) return TILECAST_SUCCESS;
    const GemmDesc usual = typical(desc);
    Search search(usual, device);
    TILECAST_TRY(search.run());
    reference = search.best().plan.instance;
    if (!streams(*reference) || desc.instance != nullptr) return TILECAST_SUCCESS;
    // No tile for many rows rounds as that one does.
    if (search.run(/*with_streams=*/false) == TILECAST_SUCCESS &&
        search.best().plan.instance->loads == Loads::tma)
        reference = search.best().plan.instance;
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status find_best_plan(const Device& device, const GemmDesc& desc, Candidate& best) {
    const InstanceRow* reference = nullptr;
    TILECAST_TRY(find_reference(device, desc, reference));
    Search search(desc, device, reference);
    TILECAST_TRY(search.run());
    best = search.best();
    return TILECAST_SUCCESS;
}

Candidate best_plan_of(const Device& device, const GemmDesc& desc, const Catalog::Entry& entry) {
    Search search(desc, device);
    if (gpu::affinity(device, *entry.target) > 0) search.try_splits(desc, *entry.target, *entry.instance);
    return search.best();
}

Ranking rank_plans(const Device& device, const GemmDesc& desc, const TargetRow& target) {
    // If there is no reference then nothing serves, and the instances say why.
    const InstanceRow* reference = nullptr;
    static_cast<void>(find_reference(device, desc, reference));
    Ranking ranking;
    Search search(desc, device, reference, &ranking.candidates);
    for (const InstanceRow& instance : instances_of(target)) {
        if (const auto obstacle = search.try_instance(target, instance))
            ranking.refusals.push_back({&instance, *obstacle});
    }
    // Of equal estimates the table's first instance comes first, as in find_best_plan.
    std::ranges::sort(ranking.candidates, {}, [](const Candidate& candidate) {
        const Plan& plan = candidate.plan;
        return std::tuple(candidate.microseconds, plan.instance, plan.transposes, plan.split_k(),
                          plan.tiling.parts);
    });
    return ranking;
}

}  // namespace tilecast::TILECAST_BACKEND
