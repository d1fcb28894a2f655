#include "examples/report.hpp"

#include <iostream>

#include "support/text.hpp"

namespace tilecast::examples {
namespace {

// In these lines the odd spaces, and the lack of one in "Gemmkernel", are CK's.

void print_gemm(const Outcome& outcome) {
    const auto& [a, b, c] = outcome.workload.gemm;
    std::cout << "Run Gemm kernel with M=" << c.rows << " N=" << c.columns << " K=" << a.columns
              << " StrideA=" << a.stride << " StrideB=" << b.stride << " StrideC=" << c.stride
              << " A_Layout=" << order_name(a) << " B_Layout =" << order_name(b)
              << " C_Layout=" << order_name(c) << " A_Type=" << type_name(a) << " B_Type=" << type_name(b)
              << " C_Type=" << type_name(c)
              << " StructuredSparsity=off Persistent=" << switch_name(outcome.persistent);
}

void print_problem(Example example, const Outcome& outcome) {
    const Workload& workload = outcome.workload;
    const auto& [a, b, c] = workload.gemm;
    const std::string sizes =
        support::concat(" M =", c.rows, " N =", c.columns, " K =", a.columns, " StrideA =", a.stride,
                        " StrideB =", b.stride, " StrideC =", c.stride);
    switch (example) {
        case Example::gemm:
            print_gemm(outcome);
            break;
        case Example::batched_gemm:
            std::cout << "Run Batched Gemmkernel with" << sizes
                      << " batch_stride_A =" << workload.a.values.stride
                      << " batch_stride_B =" << workload.b.values.stride
                      << " batch_stride_C =" << workload.c.stride << " batch_count =" << workload.products();
            break;
        case Example::flatmm:
            std::cout << "Run Flatmm kernel with DataType = " << type_name(a) << sizes;
            break;
        case Example::mixed_prec_flatmm:
            std::cout << "Run A16W4_Flatmm kernel " << sizes;
            break;
        case Example::mx_flatmm:
            std::cout << "Run MXFP4_Flatmm kernel " << sizes;
            break;
    }
}

}  // namespace

const char* type_name(const support::Layout& layout) {
    const support::DataType& type = layout.type;
    if (type == support::e4m3 || type == support::e4m3fnuz) return "fp8";
    if (type == support::e5m2 || type == support::e5m2fnuz) return "bf8";
    return type == support::int4 ? "pk_int4" : type.name;
}

double Outcome::tflops() const { return milliseconds > 0 ? workload.flops() / milliseconds * 1e-9 : 0; }

double Outcome::gigabytes_per_second() const {
    return instance && milliseconds > 0 ? static_cast<double>(workload.traffic_bytes()) / milliseconds * 1e-6
                                        : 0;
}

void print_outcome(const Program& program, const Options& options, const Outcome& outcome, int64_t copies) {
    if (outcome.instance) {
        std::cout << "Instance: " << outcome.instance->name << " split_k=" << outcome.split_k << "\n";
    } else {
        std::cout << "Instance: none, as C is empty\n";
    }
    std::cout << "Timing: warmup=" << options.warmup << " repeat=" << options.repeat
              << " timer=" << options.timer << " flush_cache=" << switch_name(options.flush_cache)
              << " rotating_count=" << copies << "\n";

    print_problem(program.example, outcome);
    // The comma at the end is CK's.
    std::cout << " : " << outcome.milliseconds << " ms, " << outcome.tflops() << " TFlops, "
              << outcome.gigabytes_per_second() << " GB/s, \n"
              << std::flush;
}

void print_verdict(const Program& program, Validation validation, const Check& check) {
    if (!check.passed()) std::cerr << "error: " << check.failure << "\n";
    const bool on_gpu = validation == Validation::gpu;
    // The misspelling and the space are CK's.
    std::cout << "Relative error threshold: " << check.tolerance.relative
              << " Absolute error threshold: " << check.tolerance.absolute << "\n"
              << "The " << (on_gpu ? "GPU" : "CPU")
              << (program.is_flatmm() ? " veification" : " verification")
              << " result is:" << (on_gpu && program.example != Example::gemm ? " " : "")
              << (check.passed() ? "correct" : "fail") << "\n";
}

}  // namespace tilecast::examples
