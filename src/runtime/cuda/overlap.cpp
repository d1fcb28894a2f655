#include "runtime/cuda/overlap.hpp"

#include <optional>

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

#if CUDART_VERSION >= 13000
constexpr auto get_capture_info = cudaStreamGetCaptureInfo;
constexpr auto get_dependencies = cudaGraphNodeGetDependencies;
#else
constexpr auto get_capture_info = cudaStreamGetCaptureInfo_v3;
constexpr auto get_dependencies = cudaGraphNodeGetDependencies_v2;
#endif

/// What the next node of a capture will follow.
struct CaptureEnd {
    unsigned long long capture = 0;
    cudaGraphNode_t node = nullptr;  ///< null unless there is just one

    bool operator==(const CaptureEnd&) const = default;
};

constinit thread_local CaptureEnd our_last_kernel;

/// A driver that lacks the query gives nothing. A bad stream is for the launch to report.
std::optional<CaptureEnd> end_of_capture(cudaStream_t stream) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    CaptureEnd end;
    const cudaGraphNode_t* nodes = nullptr;
    const cudaGraphEdgeData* edges = nullptr;
    size_t count = 0;
    if (get_capture_info(stream, &status, &end.capture, nullptr, &nodes, &edges, &count) != cudaSuccess) {
        static_cast<void>(cudaGetLastError());
        return std::nullopt;
    }
    if (status != cudaStreamCaptureStatusActive) return std::nullopt;
    if (count == 1) end.node = nodes[0];
    return end;
}

bool starts_early(cudaGraphNode_t node) {
    cudaGraphNode_t before = nullptr;
    cudaGraphEdgeData edge{};
    size_t count = 1;
    return get_dependencies(node, &before, &edge, &count) == cudaSuccess &&
           edge.type == cudaGraphDependencyTypeProgrammatic;
}

}  // namespace

Overlap::Overlap(cudaStream_t stream) : stream_(stream) {
    const std::optional<CaptureEnd> end = end_of_capture(stream);
    if (!end) return;
    is_captured_ = true;
    pays_ = end->node != nullptr && (*end == our_last_kernel || starts_early(end->node));
}

void Overlap::remember_kernel() const {
    if (is_captured_) our_last_kernel = end_of_capture(stream_).value_or(CaptureEnd{});
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
