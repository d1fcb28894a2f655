#include "dispatch/select.hpp"

#include <algorithm>
#include <cinttypes>
#include <limits>

#include "dispatch/cache.hpp"
#include "dispatch/cost.hpp"
#include "dispatch/dtype.hpp"
#include "dispatch/message.hpp"
#include "dispatch/request.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Why an instance cannot serve a request, in the order of the checks. Where none can, the refusal is that
/// of the instance that came closest.
enum class Obstacle { device, dtype, b_format, b_target, shared_memory, layout, size, workspace };

class Search {
public:
    Search(const Request& request, const Device& device) : request_(request), device_(device) {}

    /// An unnamed request goes to the target that suits the device best, of those that have its data types.
    tilecast_status run(Plan& plan) {
        int best_affinity = 0;
        for (const TargetRow& target : targets_of(*request_.library)) {
            const int affinity = gpu::affinity(device_, *request_.library, target);
            if (affinity <= best_affinity) continue;
            Best best;
            for (const InstanceRow& instance : instances_of(target)) {
                if (request_.instance == nullptr || request_.instance == &instance)
                    consider(target, instance, best);
            }
            if (best.plan.instance == nullptr) continue;
            plan = best.plan;
            best_affinity = affinity;
        }
        return best_affinity > 0 ? TILECAST_SUCCESS : refuse();
    }

private:
    struct Best {
        Plan plan{};
        double microseconds = std::numeric_limits<double>::infinity();
    };

    void meet(Obstacle obstacle) { closest_ = std::max(closest_, obstacle); }

    void consider(const TargetRow& target, const InstanceRow& instance, Best& best) {
        if (instance.a_dtype != request_.a_dtype || instance.b_dtype != request_.b_dtype ||
            instance.c_dtype != request_.c_dtype) {
            return meet(Obstacle::dtype);
        }
        if (takes_preshuffled_b(instance) != request_.has_preshuffled_b()) return meet(Obstacle::b_format);
        if (request_.has_preshuffled_b() && std::string_view(target.name) != request_.b_target.data())
            return meet(Obstacle::b_target);
        if (instance.shared_bytes > device_.block_shared_bytes ||
            device_.clusters[instance.cluster.m * instance.cluster.n] == 0) {
            return meet(Obstacle::shared_memory);
        }
        if (instance.loads != Loads::elements && request_.k > 0 &&
            (request_.a.major != a_major(instance) || request_.b.major != b_major(instance))) {
            return meet(Obstacle::layout);
        }
        for (const Split split : Splits(request_, device_, instance)) weigh(target, instance, split, best);
    }

    void weigh(const TargetRow& target, const InstanceRow& instance, Split split, Best& best) {
        Plan plan;
        if (!make_plan(request_, device_, target, instance, split, plan)) return meet(Obstacle::size);
        if (plan.workspace_bytes > request_.workspace_bytes) {
            least_workspace_ = std::min(least_workspace_, plan.workspace_bytes);
            return meet(Obstacle::workspace);
        }
        const double microseconds = estimate_microseconds(request_, device_, plan);
        if (microseconds < best.microseconds) best = {plan, microseconds};
    }

    tilecast_status refuse() const {
        const bool named = request_.instance != nullptr;
        const char* const kind = named ? "instance" : "library";
        const char* const name = named ? request_.instance->name : request_.library->name;
        switch (closest_) {
            case Obstacle::device:
                fail(TILECAST_UNSUPPORTED_DEVICE,
                     "%s %s does not run on this GPU, a %s; the library was built for", kind, name,
                     device_.architecture);
                for (const TargetRow& target : targets_of(*request_.library))
                    add_to_message(" %s", target.name);
                return TILECAST_UNSUPPORTED_DEVICE;
            case Obstacle::dtype:
                return refuse_dtypes(kind, name);
            case Obstacle::b_format:
                fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not take a %s B with these types", kind, name,
                     request_.has_preshuffled_b() ? "preshuffled" : "plain");
                return suggest_entry();
            case Obstacle::b_target:
                return fail(TILECAST_PRESHUFFLE_MISMATCH,
                            "B was preshuffled for %s, and %s %s needs it for another target on this %s",
                            request_.b_target.data(), kind, name, device_.architecture);
            case Obstacle::shared_memory:
                return fail(TILECAST_UNSUPPORTED_DEVICE,
                            "%s %s needs a larger cluster or more shared memory than this %s has (%d bytes)",
                            kind, name, device_.architecture, device_.block_shared_bytes);
            case Obstacle::layout:
                return fail(TILECAST_UNSUPPORTED_PROBLEM,
                            "%s %s does not take A and B in these orders; the fallback takes any layout",
                            kind, name);
            case Obstacle::size:
                return fail(TILECAST_UNSUPPORTED_PROBLEM, "%dx%dx%d is too large for %s %s", request_.m,
                            request_.n, request_.k, kind, name);
            case Obstacle::workspace:
                break;
        }
        return fail(TILECAST_SHORT_WORKSPACE,
                    "%s %s needs %" PRIu64 " bytes of workspace to %s, and workspace_bytes is %" PRIu64, kind,
                    name, least_workspace_,
                    request_.split_k > 1 ? "run with this split_k"
                                         : "repack an operand whose rows are not 16-byte aligned",
                    request_.workspace_bytes);
    }

    tilecast_status refuse_dtypes(const char* kind, const char* name) const {
        const char* const a = find_dtype(request_.a_dtype)->name;
        const char* const b = find_dtype(request_.b_dtype)->name;
        const char* const c = find_dtype(request_.c_dtype)->name;
        fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not multiply %s by %s into %s", kind, name, a, b, c);
        return suggest_entry();
    }

    tilecast_status suggest_entry() const {
        if (request_.instance == nullptr &&
            is_product(request_.a_dtype, request_.b_dtype, request_.c_dtype)) {
            add_to_message("; this config entry would: {dtype: {a: %s, b: %s, c: %s}, %s}",
                           find_dtype(request_.a_dtype)->name, find_dtype(request_.b_dtype)->name,
                           find_dtype(request_.c_dtype)->name,
                           request_.has_preshuffled_b() ? preshuffle_entry : "block_tile: 128x128x64");
        }
        return TILECAST_UNSUPPORTED_PROBLEM;
    }

    const Request& request_;
    const Device& device_;
    Obstacle closest_ = Obstacle::device;
    uint64_t least_workspace_ = UINT64_MAX;
};

struct DeviceKey {
    const tilecast_library* library;
    int ordinal;

    bool operator==(const DeviceKey&) const = default;
};

constinit Cache<DeviceKey, Device, 64> devices;
constinit Cache<Request, Plan, 2048> plans;

tilecast_status describe_device(const tilecast_library& library, int ordinal, Device& device) {
    const DeviceKey key{&library, ordinal};
    if (!devices.find(ordinal, key, device)) {
        TILECAST_TRY(gpu::describe_device(library, ordinal, device));
        devices.keep(ordinal, key, device);
    }
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status describe_current_device(const tilecast_library& library, Device& device) {
    int ordinal = 0;
    TILECAST_TRY(gpu::current_device(ordinal));
    return describe_device(library, ordinal, device);
}

tilecast_status select_plan(const tilecast_library& library, const Problem& problem, Plan& plan) {
    Request request;
    TILECAST_TRY(make_request(library, problem, request));
    const size_t hash = hash_of(request);
    if (plans.find(hash, request, plan)) return TILECAST_SUCCESS;

    Device device{};
    TILECAST_TRY(describe_device(library, request.device, device));
    TILECAST_TRY(Search(request, device).run(plan));
    plans.keep(hash, request, plan);
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
