// The host's side of tilecast_add_kernel, which treats a user's kernel as a library of that kernel alone.
#include <tilecast/own/launch.hpp>

#include <cinttypes>

#include "common/message.hpp"
#include "runtime/device_target.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

tilecast_status check_and_launch(const tilecast_library& library, const OwnKernelRow* rows,
                                 const void* arguments, void* stream) {
    const char* const name = library.name;
    const DeviceTarget* on = nullptr;
    TILECAST_TRY(current_device_target(library, on));
    const Device& device = on->device;
    if (on->target == nullptr) return refuse_device("kernel", library, device);
    const OwnKernelRow& row = rows[on->target - library.targets];
    if (row.shared_bytes > device.block_shared_bytes) {
        return fail(TILECAST_UNSUPPORTED_DEVICE, "kernel %s needs %d bytes of shared memory; this %s has %d",
                    name, row.shared_bytes, device.architecture, device.block_shared_bytes);
    }
    if (const char* const reason = row.refusal(arguments))
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "kernel %s: %s", name, reason);

    const int64_t blocks = row.blocks(arguments);
    if (blocks < 0 || blocks > INT32_MAX)
        return fail(TILECAST_BAD_SIZE, "kernel %s asks for %" PRId64 " blocks", name, blocks);
    return blocks == 0 ? TILECAST_SUCCESS : gpu::launch(row, {blocks}, arguments, stream);
}

}  // namespace

Status launch_kernel(const tilecast_library& library, const OwnKernelRow* rows, const void* arguments,
                     void* stream) {
    const tilecast_status code = check_and_launch(library, rows, arguments, stream);
    return {code, code == TILECAST_SUCCESS ? "" : last_message()};
}

}  // namespace tilecast::TILECAST_BACKEND
