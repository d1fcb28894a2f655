#include "ops/gemm/check/preshuffled_descriptor.hpp"

#include <cinttypes>
#include <cstring>
#include <string_view>

#include "common/dtype.hpp"
#include "common/sized_struct.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Stored descriptors keep this size when the struct grows.
constexpr size_t first_size = offsetof(tilecast_preshuffled, target) + sizeof(tilecast_preshuffled::target);

}  // namespace

tilecast_status write_descriptor(const TargetRow& target, int dtype, int n, int k,
                                 tilecast_preshuffled* theirs) {
    TILECAST_TRY(check_struct("descriptor", theirs, first_size));
    tilecast_preshuffled ours{0, PreshuffledFormat::version, dtype, n, k, {}};
    std::string_view(target.name).copy(ours.target, sizeof(ours.target) - 1);
    return write_struct("descriptor", ours, theirs);
}

tilecast_status read_descriptor(const tilecast_problem& problem, TargetName& target) {
    const char* const name = "b_preshuffled";
    // The version comes first, since another one may have other fields.
    TILECAST_TRY(check_struct(name, problem.b_preshuffled, offsetof(tilecast_preshuffled, dtype)));
    if (problem.b_preshuffled->version != PreshuffledFormat::version) {
        return fail(TILECAST_PRESHUFFLE_MISMATCH,
                    "B was preshuffled in version %d of the format, and this library reads version %d",
                    problem.b_preshuffled->version, PreshuffledFormat::version);
    }
    tilecast_preshuffled given;
    TILECAST_TRY(read_struct(name, problem.b_preshuffled, first_size, given));
    if (given.dtype != problem.b_dtype) {
        const Dtype* const dtype = find_dtype(given.dtype);
        return fail(TILECAST_PRESHUFFLE_MISMATCH, "B was preshuffled as %s, and b_dtype is %s",
                    dtype != nullptr ? dtype->name : "an unknown type", find_dtype(problem.b_dtype)->name);
    }
    if (given.n != problem.n || given.k != problem.k) {
        return fail(TILECAST_PRESHUFFLE_MISMATCH,
                    "B was preshuffled with n = %" PRId64 " and k = %" PRId64
                    ", and the problem has n = %" PRId64 " and k = %" PRId64,
                    given.n, given.k, problem.n, problem.k);
    }
    if (given.target[0] == '\0' || std::memchr(given.target, '\0', sizeof(given.target)) == nullptr)
        return fail(TILECAST_PRESHUFFLE_MISMATCH, "%s->target is no target's name", name);
    target = {};
    std::string_view(given.target).copy(target.data(), target.size());

    if (problem.b_stride != 0)
        return fail(TILECAST_BAD_STRIDE, "b_stride is %" PRId64 "; a preshuffled B takes 0",
                    problem.b_stride);
    if (problem.b_order != 0)
        return fail(TILECAST_BAD_ENUM, "b_order is %d; a preshuffled B takes 0", problem.b_order);
    return check_preshuffled_address("b", problem.b);
}

tilecast_status check_preshuffled_address(const char* name, const void* address) {
    if (reinterpret_cast<uintptr_t>(address) % vector_bytes == 0) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_ALIGNMENT, "%s is at %p, but a preshuffled B needs a multiple of %d", name,
                address, vector_bytes);
}

}  // namespace tilecast::TILECAST_BACKEND
