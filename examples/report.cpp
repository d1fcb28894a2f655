#include "examples/report.hpp"

#include <iostream>

namespace tilecast::examples {

const char* type_name(const support::Layout& layout) {
    const support::DataType& type = layout.type;
    if (type == support::e4m3 || type == support::e4m3fnuz) return "fp8";
    if (type == support::e5m2 || type == support::e5m2fnuz) return "bf8";
    return type == support::int4 ? "pk_int4" : type.name;
}

double Outcome::tflops() const { return milliseconds > 0 ? gemm.size().flops() / milliseconds * 1e-9 : 0; }

double Outcome::gigabytes_per_second() const {
    size_t bytes = 0;
    for (const support::Layout& layout : {gemm.a, gemm.b, gemm.c}) {
        bytes += layout.bytes_of(layout.rows * layout.columns);
    }
    return instance && milliseconds > 0 ? static_cast<double>(bytes) / milliseconds * 1e-6 : 0;
}

void print_outcome(const Options& options, const Outcome& outcome, int64_t copies) {
    const auto& [a, b, c] = outcome.gemm;
    if (outcome.instance) {
        std::cout << "Instance: " << outcome.instance->name << " split_k=" << outcome.split_k << "\n";
    } else {
        std::cout << "Instance: none, as C is empty\n";
    }
    std::cout << "Timing: warmup=" << options.warmup << " repeat=" << options.repeat
              << " timer=" << options.timer << " flush_cache=" << switch_name(options.flush_cache)
              << " rotating_count=" << copies << "\n";

    // The space in "B_Layout =" and the comma at the end are CK's.
    std::cout << "Run Gemm kernel with M=" << c.rows << " N=" << c.columns << " K=" << a.columns
              << " StrideA=" << a.stride << " StrideB=" << b.stride << " StrideC=" << c.stride
              << " A_Layout=" << order_name(a) << " B_Layout =" << order_name(b)
              << " C_Layout=" << order_name(c) << " A_Type=" << type_name(a) << " B_Type=" << type_name(b)
              << " C_Type=" << type_name(c)
              << " StructuredSparsity=off Persistent=" << switch_name(outcome.persistent) << " : "
              << outcome.milliseconds << " ms, " << outcome.tflops() << " TFlops, "
              << outcome.gigabytes_per_second() << " GB/s, \n"
              << std::flush;
}

void print_verdict(Validation validation, support::Tolerance tolerance, const support::Verdict& verdict) {
    if (!verdict.passed()) std::cerr << "error: " << verdict.message << "\n";
    std::cout << "Relative error threshold: " << tolerance.relative
              << " Absolute error threshold: " << tolerance.absolute << "\n"
              << "The " << (validation == Validation::cpu ? "CPU" : "GPU")
              << " verification result is:" << (verdict.passed() ? "correct" : "fail") << "\n";
}

}  // namespace tilecast::examples
