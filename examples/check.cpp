#include "examples/check.hpp"

#include "support/device_reference.hpp"
#include "support/host_reference.hpp"
#include "support/text.hpp"

namespace tilecast::examples {
namespace {

using support::DeviceBuffer;
using support::HostMatrix;
using support::Stream;

DeviceBuffer upload(const Stream& stream, const HostMatrix& matrix) {
    DeviceBuffer buffer(matrix.bytes().size(), "an input of the reference product");
    stream.upload(buffer.data(), matrix.bytes().data(), matrix.bytes().size());
    return buffer;
}

std::vector<double> gpu_reference(const Stream& stream, const HostMatrix& a, const HostMatrix& b,
                                  const support::Layout& c) {
    const support::Gemm gemm(a.layout(), b.layout(), c);
    const DeviceBuffer device_a = upload(stream, a);
    const DeviceBuffer device_b = upload(stream, b);
    support::DeviceReference reference(stream, support::DeviceReference::bytes_for(gemm.size()));
    reference.compute(gemm, device_a.data(), device_b.data());
    return reference.download();
}

Check check_product(const Options& options, const Stream& stream, const HostMatrix& a, const HostMatrix& b,
                    const HostMatrix& c, support::Accumulation accumulation) {
    const std::vector<double> reference = options.validation == Validation::cpu
                                              ? support::host_reference(a, b)
                                              : gpu_reference(stream, a, b, c.layout());
    const support::Tolerance usual =
        support::default_tolerance(a, b, c.layout().type, reference, accumulation);
    const support::Tolerance tolerance{options.rtol.value_or(usual.relative),
                                       options.atol.value_or(usual.absolute)};
    return {tolerance, support::validate(c, reference, tolerance).message};
}

}  // namespace

Check check_products(const Options& options, const Stream& stream, const Input& a, const Input& b,
                     HostBatch c, support::Accumulation accumulation) {
    const int64_t products = c.layout().distinct_matrices();
    Check check{};
    for (int64_t i = 0; i < products; ++i) {
        check = check_product(options, stream, a.dequantized(i), b.dequantized(i), c.get(i), accumulation);
        if (check.passed()) continue;
        if (products > 1) check.failure = support::concat("in product ", i, ", ", check.failure);
        return check;
    }
    if (!std::move(c).padding_is_poison()) check.failure = "the padding between C's lines was overwritten";
    return check;
}

}  // namespace tilecast::examples
