#include <cublasLt.h>

#include <stdexcept>
#include <type_traits>
#include <utility>

#include "bench/peer.hpp"
#include "support/text.hpp"

namespace tilecast::bench {
namespace {

using support::Layout;

constexpr size_t workspace_bytes = size_t{64} << 20;

constexpr std::pair<tilecast_dtype, cudaDataType_t> cuda_types[] = {
    {TILECAST_FP16, CUDA_R_16F},     {TILECAST_BF16, CUDA_R_16BF},    {TILECAST_FP32, CUDA_R_32F},
    {TILECAST_E4M3, CUDA_R_8F_E4M3}, {TILECAST_E5M2, CUDA_R_8F_E5M2}, {TILECAST_INT8, CUDA_R_8I},
    {TILECAST_INT32, CUDA_R_32I},
};

void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        throw std::runtime_error(support::concat("cuBLASLt failed: ", cublasLtGetStatusString(status)));
    }
}

/// Whether a call succeeded, as opposed to finding no kernel for the types, the layout or the sizes.
bool is_supported(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE ||
        status == CUBLAS_STATUS_ARCH_MISMATCH)
        return false;
    check(status);
    return true;
}

template <class Native>
using Shared = std::shared_ptr<std::remove_pointer_t<Native>>;

template <class Native, class Create, class... Arguments>
Shared<Native> create(Create construct, cublasStatus_t (*destroy)(Native), Arguments... arguments) {
    Native native = nullptr;
    check(construct(&native, arguments...));
    return {native, destroy};
}

cudaDataType_t cuda_type(const support::DataType& type) {
    for (const auto& [ours, theirs] : cuda_types) {
        if (ours == type.id) return theirs;
    }
    throw std::runtime_error(support::concat("cuBLASLt has no ", type.name));
}

/// BLAS takes every line of memory for a column.
Shared<cublasLtMatrixLayout_t> describe(const Layout& layout) {
    return create(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, cuda_type(layout.type),
                  layout.line_length(), layout.lines(), layout.stride);
}

/// A product as BLAS sees it. Its C is column-major, so a row-major C is computed as its transpose, from the
/// transposes of B and A. Its fp8 sums keep their default accuracy, without CUBLASLT_MATMUL_DESC_FAST_ACCUM.
struct Matmul {
    bool swapped, integer;
    Shared<cublasLtMatmulDesc_t> operation;
    Shared<cublasLtMatrixLayout_t> left, right, result;

    explicit Matmul(const support::Gemm& gemm)
        : swapped(gemm.c.row_major),
          integer(gemm.a.type.format.is_integer()),
          operation(create(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
                           integer ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F,
                           integer ? CUDA_R_32I : CUDA_R_32F)),
          left(operand(swapped ? gemm.b.transposed() : gemm.a, CUBLASLT_MATMUL_DESC_TRANSA)),
          right(operand(swapped ? gemm.a.transposed() : gemm.b, CUBLASLT_MATMUL_DESC_TRANSB)),
          result(describe(gemm.c)) {}

private:
    Shared<cublasLtMatrixLayout_t> operand(const Layout& layout,
                                           cublasLtMatmulDescAttributes_t attribute) const {
        const cublasOperation_t transpose = layout.row_major ? CUBLAS_OP_T : CUBLAS_OP_N;
        check(cublasLtMatmulDescSetAttribute(operation.get(), attribute, &transpose, sizeof transpose));
        return describe(layout);
    }
};

class CublasLt final : public Peer {
public:
    explicit CublasLt(const support::Stream& stream)
        : stream_(static_cast<cudaStream_t>(stream.get())),
          workspace_(workspace_bytes, "cuBLASLt's workspace"),
          handle_(create(cublasLtCreate, cublasLtDestroy)),
          preference_(create(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy)) {
        check(cublasLtMatmulPreferenceSetAttribute(preference_.get(),
                                                   CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes,
                                                   sizeof workspace_bytes));
    }

    std::string description() const override {
        const size_t version = cublasLtGetVersion();
        return support::concat("cuBLASLt ", version / 10000, ".", version / 100 % 100, ".", version % 100);
    }

    std::vector<Launch> algorithms(const support::Gemm& gemm, int count,
                                   const Operands& trial) const override {
        const Matmul matmul(gemm);
        std::vector<cublasLtMatmulHeuristicResult_t> found(count);
        const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
            handle_.get(), matmul.operation.get(), matmul.left.get(), matmul.right.get(), matmul.result.get(),
            matmul.result.get(), preference_.get(), count, found.data(), &count);
        found.resize(is_supported(status) ? count : 0);
        std::vector<Launch> launches;
        for (const cublasLtMatmulHeuristicResult_t& heuristic : found) {
            // The heuristic does not see the operands, and a call may yet refuse them.
            if (heuristic.state != CUBLAS_STATUS_SUCCESS || !is_supported(run(matmul, heuristic.algo, trial)))
                continue;
            launches.emplace_back([this, matmul, algorithm = heuristic.algo](const Operands& operands) {
                check(run(matmul, algorithm, operands));
            });
        }
        return launches;
    }

private:
    cublasStatus_t run(const Matmul& matmul, const cublasLtMatmulAlgo_t& algorithm,
                       const Operands& operands) const {
        const float float_one = 1;
        const int32_t integer_one = 1;
        const void* const alpha = matmul.integer ? static_cast<const void*>(&integer_one) : &float_one;
        const int32_t beta = 0;  // the same bits in either type
        return cublasLtMatmul(handle_.get(), matmul.operation.get(), alpha,
                              matmul.swapped ? operands.b : operands.a, matmul.left.get(),
                              matmul.swapped ? operands.a : operands.b, matmul.right.get(), &beta, operands.c,
                              matmul.result.get(), operands.c, matmul.result.get(), &algorithm,
                              workspace_.data(), workspace_.size(), stream_);
    }

    cudaStream_t stream_;
    support::DeviceBuffer workspace_;
    Shared<cublasLtHandle_t> handle_;
    Shared<cublasLtMatmulPreference_t> preference_;
};

}  // namespace

std::unique_ptr<Peer> make_peer(const support::Stream& stream) { return std::make_unique<CublasLt>(stream); }

}  // namespace tilecast::bench
