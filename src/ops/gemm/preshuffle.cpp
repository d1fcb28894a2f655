#include "ops/gemm/preshuffle.hpp"

#include <tilecast/ops/gemm/table.hpp>

#include <tilecast/ops/gemm/helpers/arguments.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "common/argument_checks.hpp"
#include "common/dtype.hpp"
#include "common/message.hpp"
#include "common/overlap.hpp"
#include "common/rows.hpp"
#include "common/sized_struct.hpp"
#include "ops/gemm/check/preshuffled_descriptor.hpp"
#include "runtime/device_target.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// A plain B that is to be preshuffled.
struct Weights {
    Matrix b;
    int k;
    int dtype;
    const char* target;
};

struct Shuffle {
    const TargetRow* target;
    int dtype, k;
    PreshuffleArguments arguments;

    size_t bytes() const { return arguments.vectors() * vector_bytes; }
    tilecast_status describe(tilecast_preshuffled* descriptor) const {
        return write_descriptor(*target, dtype, arguments.b.rows, k, descriptor);
    }
};

tilecast_status read_weights(const tilecast_weights* given, Weights& weights) {
    tilecast_weights w;
    TILECAST_TRY(read_struct("weights", given, offsetof(tilecast_weights, b_order), w));
    TILECAST_TRY(check_size("n", w.n));
    TILECAST_TRY(check_size("k", w.k));
    weights.k = static_cast<int>(w.k);
    weights.dtype = w.b_dtype;
    weights.target = w.target;
    return read_matrix(
        {"b", w.b, w.n, w.k, w.b_stride, w.b_dtype, w.b_order, TILECAST_COLUMN_MAJOR, /*is_weights=*/true},
        weights.b);
}

/// The named target, or else the one that suits the device best. Without `needs_device`, any will do.
tilecast_status find_target(const tilecast_library& library, const Weights& weights, bool needs_device,
                            const TargetRow*& found) {
    const DeviceTarget* current = nullptr;
    if (needs_device) TILECAST_TRY(current_device_target(library, current));
    bool any_runs = false;
    int best_affinity = 0;
    for (const TargetRow& target : targets_of(library)) {
        if (weights.target != nullptr && std::strcmp(weights.target, target.name) != 0) continue;
        const int affinity = needs_device ? gpu::affinity(current->device, target) : 1;
        any_runs = any_runs || affinity > 0;
        if (affinity > best_affinity &&
            std::ranges::any_of(instances_of(target), [&](const InstanceRow& row) {
                return takes_preshuffled_b(row) && row.b_dtype == weights.dtype;
            })) {
            found = &target;
            best_affinity = affinity;
        }
    }
    if (best_affinity > 0) return TILECAST_SUCCESS;

    if (any_runs) {
        const char* const type = find_dtype(weights.dtype)->name;
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "library %s has no instance for a preshuffled %s B on %s; this config entry would serve: "
                    "{dtype: %s%s, %s}",
                    library.name, type, weights.target != nullptr ? weights.target : "this GPU",
                    has_nibbles(weights.dtype) ? "bf16" : "", type, preshuffle_entry);
    }
    fail(TILECAST_UNSUPPORTED_DEVICE, "library %s cannot preshuffle B", library.name);
    if (weights.target != nullptr) add_to_message(" for %.200s", weights.target);
    if (needs_device) add_to_message(" on this GPU, a %s", current->device.architecture);
    add_to_message("; the library was built for");
    add_targets_to_message(library);
    return TILECAST_UNSUPPORTED_DEVICE;
}

tilecast_status read_shuffle(const tilecast_library& library, const tilecast_weights* given, void* out,
                             bool on_device, Shuffle& shuffle) {
    Weights weights;
    TILECAST_TRY(read_weights(given, weights));
    if (weights.b.element_bytes > 2) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "b_dtype is %s, and only a B of 16 bits or fewer is preshuffled",
                    find_dtype(weights.dtype)->name);
    }
    if (weights.dtype == TILECAST_MXFP8)
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "b_dtype is mxfp8, which no kernel takes preshuffled");
    TILECAST_TRY(find_target(library, weights, on_device || weights.target == nullptr, shuffle.target));
    const Matrix& b = weights.b;
    shuffle.dtype = weights.dtype;
    shuffle.k = weights.k;
    shuffle.arguments = {b,
                         PreshuffledFormat::padded(out, b.rows, b.columns, b.element_bytes),
                         {shuffle.target->gemm->lane_order}};
    return TILECAST_SUCCESS;
}

tilecast_status check_out(const Shuffle& shuffle, size_t out_bytes) {
    if (out_bytes < shuffle.bytes()) {
        return fail(TILECAST_BAD_SIZE, "out_bytes is %zu, and this B takes %zu when it is preshuffled",
                    out_bytes, shuffle.bytes());
    }
    return check_memory({"out", shuffle.arguments.padded}, {"b", shuffle.arguments.b});
}

void write_vector(const PreshuffleArguments& arguments, int64_t index) {
    const Matrix& b = arguments.b;
    const auto [row, first_byte, word_stride] = arguments.format.source(index, arguments.padded.row_stride);
    char* const vector = arguments.padded.data + index * vector_bytes;
    std::memset(vector, 0, vector_bytes);
    for (int byte = 0; byte < vector_bytes; byte += b.element_bytes) {
        const auto column =
            static_cast<int>((first_byte + int64_t{byte / 4} * word_stride + byte % 4) / b.element_bytes);
        if (b.contains(row, column)) std::memcpy(vector + byte, b.at(row, column), b.element_bytes);
    }
}

}  // namespace

tilecast_status get_preshuffled_bytes(const tilecast_library& library, const tilecast_weights* given,
                                      size_t* bytes, tilecast_preshuffled* descriptor) {
    if (bytes == nullptr) return fail(TILECAST_NULL_POINTER, "bytes is NULL");
    Shuffle shuffle{};
    TILECAST_TRY(read_shuffle(library, given, nullptr, false, shuffle));
    if (descriptor != nullptr) TILECAST_TRY(shuffle.describe(descriptor));
    *bytes = shuffle.bytes();
    return TILECAST_SUCCESS;
}

tilecast_status preshuffle(const tilecast_library& library, const tilecast_weights* given, void* out,
                           size_t out_bytes, tilecast_preshuffled* descriptor, void* stream) {
    Shuffle shuffle{};
    TILECAST_TRY(read_shuffle(library, given, out, true, shuffle));
    TILECAST_TRY(check_preshuffled_address("out", out));
    TILECAST_TRY(check_out(shuffle, out_bytes));
    TILECAST_TRY(shuffle.describe(descriptor));
    const auto blocks = ceil_div<int64_t>(shuffle.arguments.vectors(), PreshuffleArguments::threads);
    if (blocks == 0) return TILECAST_SUCCESS;
    return gpu::launch(shuffle.target->gemm->preshuffle(), {blocks}, &shuffle.arguments, stream);
}

tilecast_status preshuffle_on_host(const tilecast_library& library, const tilecast_weights* given, void* out,
                                   size_t out_bytes, tilecast_preshuffled* descriptor) {
    Shuffle shuffle{};
    TILECAST_TRY(read_shuffle(library, given, out, false, shuffle));
    TILECAST_TRY(check_out(shuffle, out_bytes));
    TILECAST_TRY(shuffle.describe(descriptor));
    for (int64_t index = 0; index < shuffle.arguments.vectors(); ++index)
        write_vector(shuffle.arguments, index);
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
