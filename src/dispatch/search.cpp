#include "dispatch/search.hpp"

#include <algorithm>
#include <tuple>

#include "dispatch/cost.hpp"
#include "dispatch/message.hpp"
#include "dispatch/refusal.hpp"
#include "dispatch/request.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

class Search {
public:
    /// With a `model`, it takes only plans that give the same bits as that.
    Search(const Request& request, const Device& device, const InstanceRow* model = nullptr,
           std::vector<Weighed>* all = nullptr)
        : request_(request), device_(device), model_(model), all_(all) {}

    const Weighed& best() const { return best_; }

    /// An unnamed request goes to the target that suits the device best, of those that have its data types.
    tilecast_status run(const Index& index) {
        if (can_sift()) sift(index);
        if (found()) return TILECAST_SUCCESS;
        int best_affinity = 0;
        Weighed chosen;
        for (const TargetRow& target : targets_of(*request_.library)) {
            const int affinity = gpu::affinity(device_, *request_.library, target);
            if (affinity <= best_affinity) continue;
            best_ = {};
            for (const InstanceRow& instance : instances_of(target)) {
                if (request_.instance == nullptr || request_.instance == &instance)
                    consider(target, instance);
            }
            if (!found()) continue;
            chosen = best_;
            best_affinity = affinity;
        }
        best_ = chosen;
        return found() ? TILECAST_SUCCESS : refuse(request_, device_, closest_, least_workspace_);
    }

    /// Returns what stands in the instance's way, unless it has a plan.
    std::optional<Obstacle> consider(const TargetRow& target, const InstanceRow& instance) {
        const std::optional<Obstacle> plain = consider(request_, target, instance);
        if (!transposed_) return plain;
        const std::optional<Obstacle> other = consider(*transposed_, target, instance);
        return plain && other ? std::max(plain, other) : std::nullopt;
    }

    std::optional<Obstacle> consider(const Request& request, const TargetRow& target,
                                     const InstanceRow& instance) {
        if (request_.instance != nullptr && request_.instance != &instance) return Obstacle::demand;
        if (const auto obstacle = obstacle_to(request, device_, target, instance)) return meet(*obstacle);
        if (!rounds_as_model(instance)) return Obstacle::rounding;
        std::optional<Obstacle> worst = Obstacle::size;
        for (const Split split : Splits(request, device_, instance)) {
            const std::optional<Obstacle> obstacle = weigh(request, target, instance, split);
            worst = worst && obstacle ? std::max(worst, obstacle) : std::nullopt;
        }
        return worst;
    }

private:
    bool found() const { return best_.plan.instance != nullptr; }

    bool rounds_as_model(const InstanceRow& instance) const {
        if (model_ == nullptr) return true;
        return request_.split_k > 1 ? model_ == &instance : round_alike(*model_, instance);
    }

    Obstacle meet(Obstacle obstacle) {
        closest_ = std::max(closest_, obstacle);
        return obstacle;
    }

    bool can_sift() const {
        // Past this, tiles of one family differ in whether they reach an operand's rows.
        constexpr uint32_t longest_stride = 1 << 22;
        return request_.instance == nullptr && Sieve::takes(request_) &&
               std::max(request_.a.stride, request_.b.stride) < longest_stride &&
               (model_ == nullptr || model_->loads == Loads::tma);
    }

    void sift(const Index& index) {
        const TargetRow* serving = nullptr;
        for (const Family& family : index.families(request_)) {
            if (found() && family.target != serving) return;
            serving = family.target;
            if (!rounds_as_model(family.example())) continue;
            // The transposed product is the likelier to win, and then spares most of the other's work.
            if (transposed_) sift(*transposed_, family);
            sift(request_, family);
        }
    }

    void sift(const Request& request, const Family& family) {
        if (obstacle_to(request, device_, *family.target, family.example())) return;
        for (const Prospect& prospect : family.sieve.sift(request, best_.microseconds))
            weigh(request, *family.target, *prospect.instance, prospect.split);
    }

    std::optional<Obstacle> weigh(const Request& request, const TargetRow& target,
                                  const InstanceRow& instance, Split split) {
        Weighed weighed;
        Plan& plan = weighed.plan;
        if (!make_plan(request, device_, target, instance, split, plan)) return meet(Obstacle::size);
        if (plan.workspace_bytes > request.workspace_bytes) {
            least_workspace_ = std::min(least_workspace_, plan.workspace_bytes);
            return meet(Obstacle::workspace);
        }
        plan.transposes = &request != &request_;
        weighed.microseconds = estimate_microseconds(request, device_, plan);
        if (all_ != nullptr) all_->push_back(weighed);
        // In a tie the table's order decides, whatever the order of the search.
        if (weighed.microseconds < best_.microseconds ||
            (weighed.microseconds == best_.microseconds && &instance < best_.plan.instance))
            best_ = weighed;
        return std::nullopt;
    }

    const Request& request_;
    const Device& device_;
    const InstanceRow* model_;
    std::vector<Weighed>* all_;
    const std::optional<Request> transposed_ = transposed(request_);
    Weighed best_;
    Obstacle closest_ = Obstacle::device;
    uint64_t least_workspace_ = UINT64_MAX;
};

/// The instance that fixes the bits of a batch-invariant product.
tilecast_status find_model(const Index& index, const Request& request, const InstanceRow*& model) {
    if (!request.batch_invariant) return TILECAST_SUCCESS;
    const Request usual = typical(request);
    Search search(usual, index.device());
    TILECAST_TRY(search.run(index));
    model = search.best().plan.instance;
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status search(const Index& index, const Request& request, Weighed& best) {
    const InstanceRow* model = nullptr;
    TILECAST_TRY(find_model(index, request, model));
    Search search(request, index.device(), model);
    TILECAST_TRY(search.run(index));
    best = search.best();
    return TILECAST_SUCCESS;
}

Weighed weigh_instance(const Device& device, const Request& request, const Catalog::Entry& entry) {
    Search search(request, device);
    if (gpu::affinity(device, *request.library, *entry.target) > 0)
        search.consider(request, *entry.target, *entry.instance);
    return search.best();
}

Survey survey(const Index& index, const Request& request, const TargetRow& target) {
    // Without a model nothing serves, and the instances say why.
    const InstanceRow* model = nullptr;
    static_cast<void>(find_model(index, request, model));
    Survey found;
    Search search(request, index.device(), model, &found.plans);
    for (const InstanceRow& instance : instances_of(target)) {
        if (const auto obstacle = search.consider(target, instance))
            found.refusals.push_back({&instance, *obstacle});
    }
    std::ranges::sort(found.plans, {}, [](const Weighed& weighed) {
        const Plan& plan = weighed.plan;
        return std::tuple(weighed.microseconds, plan.instance, plan.transposes, plan.split_k(),
                          plan.tiling.parts);
    });
    return found;
}

}  // namespace tilecast::TILECAST_BACKEND
