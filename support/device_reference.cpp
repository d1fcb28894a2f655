#include "support/device_reference.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace tilecast::support {
namespace {

/// Enough to fill a GPU. The emulator pays for each thread, and has few cores to fill.
constexpr int64_t max_threads = int64_t{emulated ? 16 : 512} * kernels::block_threads;

int64_t divide_up(int64_t count, int64_t unit) { return (count + unit - 1) / unit; }

int64_t threads_for(int64_t elements) {
    return std::min(divide_up(elements, kernels::block_threads) * kernels::block_threads, max_threads);
}

int64_t padded(int64_t columns) { return divide_up(columns, kernels::patch) * kernels::patch; }

template <class Job>
void launch(const Stream& stream, int64_t blocks, Job job) {
    stream.launch(kernels::address<Job>(), blocks, kernels::block_threads, &job);
}

template <class Job>
void launch_striding(const Stream& stream, const Job& job) {
    launch(stream, job.threads / kernels::block_threads, job);
}

kernels::Matrix view(const Layout& layout, const void* data) {
    return {data, layout.type.format, layout.rows, layout.columns, layout.row_step(), layout.column_step()};
}

/// Returns the end of the copy.
kernels::Strip* widen(const Stream& stream, const Layout& layout, const void* from, kernels::Strip* to) {
    const int64_t elements = layout.rows * padded(layout.columns);
    launch_striding(stream, kernels::Widen{view(layout, from), reinterpret_cast<float*>(to),
                                           padded(layout.columns), threads_for(elements)});
    return to + elements / kernels::patch;
}

}  // namespace

void randomize(const Stream& stream, const DeviceBuffer& buffer, const DataType& type, uint64_t seed,
               const DataType& c_type) {
    const auto elements = static_cast<int64_t>(buffer.size() * 8 / type.format.bits());
    launch_striding(stream, kernels::Randomize{buffer.data(), type.format, random_reach(type, c_type),
                                               elements, seed, threads_for(elements)});
}

void launch_empty_kernel(const Stream& stream) { launch(stream, 1, kernels::DoNothing{}); }

size_t DeviceReference::bytes_for(Size size) {
    return (padded(size.m) + padded(size.n)) * size.k * sizeof(float) + size.m * size.n * sizeof(double);
}

DeviceReference::DeviceReference(const Stream& stream, size_t bytes)
    : stream_(&stream),
      memory_(bytes, "the reference product"),
      shares_(max_threads * sizeof(kernels::Squares), "the comparison") {}

void DeviceReference::compute(const Gemm& gemm, const void* a, const void* b) {
    const Size size = gemm.size();
    if (bytes_for(size) > memory_.size()) throw std::logic_error("the reference has too little memory");
    auto* const wide_a = memory_.data<kernels::Strip>();
    auto* const wide_b = widen(*stream_, gemm.a.transposed(), a, wide_a);
    product_ = reinterpret_cast<double*>(widen(*stream_, gemm.b, b, wide_b));
    c_ = view(gemm.c, nullptr);
    const int64_t tiles = divide_up(size.m, kernels::product_tile) * divide_up(size.n, kernels::product_tile);
    launch(*stream_, tiles, kernels::Multiply{wide_a, wide_b, product_, size.m, size.n, size.k});
}

double DeviceReference::relative_error(const void* c) const {
    kernels::Matrix matrix = c_;
    matrix.data = c;
    const int64_t threads = threads_for(c_.rows * c_.columns);
    launch_striding(*stream_, kernels::Compare{matrix, product_, shares_.data<kernels::Squares>(), threads});
    std::vector<kernels::Squares> shares(threads);
    stream_->download(shares.data(), shares_.data(), shares.size() * sizeof(kernels::Squares));

    kernels::Squares sum{};
    for (const kernels::Squares& share : shares) {
        sum.difference += share.difference;
        sum.reference += share.reference;
    }
    return sum.difference == 0 ? 0 : std::sqrt(sum.difference / sum.reference);
}

std::vector<double> DeviceReference::download() const {
    std::vector<double> product(c_.rows * c_.columns);
    stream_->download(product.data(), product_, product.size() * sizeof(double));
    return product;
}

}  // namespace tilecast::support
