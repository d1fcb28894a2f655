#include "examples/inputs.hpp"

#include <unistd.h>

#include "examples/ramp.hpp"
#include "support/device_reference.hpp"
#include "support/library.hpp"
#include "support/text.hpp"

namespace tilecast::examples {
namespace {

using support::concat;
using support::gibibytes;
using support::Layout;

void set_stride(Layout& layout, int64_t stride, const char* flag, const char* matrix) {
    if (stride == 0) return;
    if (stride < layout.line_length()) {
        throw BadFlag(concat(flag, "=", stride, " is shorter than a ", layout.row_major ? "row" : "column",
                             " of ", matrix, ", which has ", layout.line_length(), " elements"));
    }
    if (stride % layout.stride_unit() != 0) {
        throw BadFlag(concat(flag, "=", stride, " is odd, and each column of an int4 ", matrix,
                             " must start on a byte"));
    }
    layout.stride = stride;
}

/// A named instance says whose fp8 is meant, where the device runs those of several targets.
const support::Precision& choose_precision(const Options& options) {
    if (const std::optional<Instance> named = support::find_instance(options.instance)) {
        const support::Precision& own = support::precision_of(*named);
        if (&own == support::parse_precision(options.prec, named->target)) return own;
        throw std::runtime_error(
            concat("-instance=", options.instance, " takes -prec=", own.name, ", not ", options.prec));
    }
    return support::find_precision("-prec", options.prec);
}

}  // namespace

support::Gemm describe_gemm(const Options& options) {
    std::string orders;
    for (const std::string& order : {options.a_layout, options.b_layout, options.c_layout}) {
        orders += order == "R" ? 'r' : 'c';
    }
    support::Gemm gemm(choose_precision(options), {options.m, options.n, options.k}, orders);
    if (gemm.b.type == support::int4 && gemm.b.row_major)
        throw std::runtime_error(
            "-b_layout=R is unsupported for an int4 B, which must have K contiguous; use -b_layout=C");
    set_stride(gemm.a, options.stride_a, "-stride_a", "A");
    set_stride(gemm.b, options.stride_b, "-stride_b", "B");
    set_stride(gemm.c, options.stride_c, "-stride_c", "C");
    return gemm;
}

void require_host_memory(const Options& options, const support::Gemm& gemm) {
    const double memory =
        static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
    double total = 0;
    const auto claim = [&](const std::string& what, double bytes) {
        total += bytes;
        if (total <= memory) return;
        throw std::runtime_error(concat(what, " is too large for memory: it brings the total to ",
                                        gibibytes(total), ", and the host has ", gibibytes(memory)));
    };
    constexpr int copies = support::emulated ? 2 : 1;  // the emulator's device memory is the host's
    for (const auto& [name, layout] : {std::pair{"A", gemm.a}, {"B", gemm.b}, {"C", gemm.c}}) {
        claim(
            concat("matrix ", name, " (", layout.rows, "x", layout.columns, ", stride ", layout.stride, ")"),
            copies * layout.approximate_bytes());
    }
    if (options.validation == Validation::none) return;

    const auto doubles = [](int64_t rows, int64_t columns) {
        return 8.0 * static_cast<double>(rows * columns);
    };
    double bytes = doubles(options.m, options.n);
    if (options.validation == Validation::cpu) {
        bytes += doubles(options.k, options.n);
    } else if (support::emulated) {
        bytes += static_cast<double>(support::DeviceReference::bytes_for(gemm.size()));
    }
    claim("the reference product, which -v=0 does without,", bytes);
}

support::HostMatrix make_input(const support::Gemm& gemm, Operand operand, Init init) {
    support::HostMatrix matrix(operand == Operand::a ? gemm.a : gemm.b);
    const uint64_t seed = operand == Operand::a ? 1 : 2;
    switch (init) {
        case Init::random:
            matrix.fill([seed](int64_t i) { return 2 * support::uniform(seed, i); });
            break;
        case Init::ramp:
            matrix.fill(Ramp::of(matrix.layout().type, gemm));
            break;
        case Init::ones:
            matrix.fill([](int64_t /*i*/) { return 1.0; });
            break;
    }
    return matrix;
}

}  // namespace tilecast::examples
