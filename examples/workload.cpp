#include "examples/workload.hpp"

#include <unistd.h>

#include "support/device_reference.hpp"
#include "support/library.hpp"
#include "support/text.hpp"

namespace tilecast::examples {
namespace {

using support::concat;
using support::gibibytes;
using support::Layout;

void require_whole_bytes(const Layout& layout, int64_t stride, const std::string& flag,
                         const std::string& part) {
    if (stride % layout.stride_unit() != 0)
        throw BadFlag(concat(flag, "=", stride, " is odd, and each ", part, " must start on a byte"));
}

void set_stride(Layout& layout, int64_t stride, const char* flag, const char* matrix) {
    if (stride == 0) return;
    const char* const line = layout.row_major ? "row" : "column";
    if (stride < layout.line_length()) {
        throw BadFlag(concat(flag, "=", stride, " is shorter than a ", line, " of ", matrix, ", which has ",
                             layout.line_length(), " elements"));
    }
    require_whole_bytes(layout, stride, flag, concat(line, " of an ", layout.type.name, " ", matrix));
    layout.stride = stride;
}

BatchLayout batch_of(const Layout& layout, int64_t count, std::optional<int64_t> stride, const char* flag) {
    if (!stride) return BatchLayout::consecutive(layout, count);
    require_whole_bytes(layout, *stride, flag, concat(layout.type.name, " matrix"));
    return {layout, count, *stride};
}

/// A named instance says whose fp8 is meant, where the device runs those of several targets.
const support::Precision& choose_precision(const Program& program, const Options& options) {
    const std::string name = program.precision_named(options.prec);
    if (const std::optional<Instance> named = support::find_instance(options.instance)) {
        const support::Precision& own = support::precision_of(*named);
        if (&own == support::parse_precision(name, named->target)) return own;
        throw std::runtime_error(concat("-instance=", options.instance, " takes -", program.precision_flag(),
                                        "=", program.name_of(own), ", not ", options.prec));
    }
    return support::find_precision(concat("-", program.precision_flag(), "=", options.prec), name);
}

support::Gemm describe_gemm(const Options& options, const support::Precision& precision) {
    std::string orders;
    for (const std::string& order : {options.a_layout, options.b_layout, options.c_layout}) {
        orders += order == "R" ? 'r' : 'c';
    }
    support::Gemm gemm(precision, {options.m, options.n, options.k}, orders);
    if (gemm.a.type.is_packed() && !gemm.a.row_major) {
        throw std::runtime_error(concat("-a_layout=C is unsupported for an ", gemm.a.type.name,
                                        " A, which must have K contiguous; use -a_layout=R"));
    }
    if (gemm.b.type.is_packed() && gemm.b.row_major) {
        throw std::runtime_error(concat("-b_layout=R is unsupported for an ", gemm.b.type.name,
                                        " B, which must have K contiguous; use -b_layout=C"));
    }
    set_stride(gemm.a, options.stride_a, "-stride_a", "A");
    set_stride(gemm.b, options.stride_b, "-stride_b", "B");
    set_stride(gemm.c, options.stride_c, "-stride_c", "C");
    return gemm;
}

Operand operand_of(Side side, const BatchLayout& values, const Options& options) {
    const auto with_scales = [&](tilecast_scaling scaling, const support::DataType& type, int64_t depth,
                                 int64_t columns) {
        const Layout matrix = Layout::packed(type, side == Side::a ? options.m : options.n, columns);
        BatchLayout layout = BatchLayout::consecutive(matrix, values.count);
        if (values.stride == 0) layout.stride = 0;
        return Operand{side, values, Scales{scaling, depth, layout}};
    };
    if (const support::DataType& type = values.matrix.type; type.group != 0) {
        // E8M0 is no DataType, so its codes are held as integers.
        return with_scales(TILECAST_SCALING_GROUPS, type.has_e8m0_scales() ? support::int8 : support::e4m3,
                           type.group, (options.k + type.group - 1) / type.group);
    }
    if (options.scale) return with_scales(TILECAST_SCALING_ROWS, support::fp32, support::max_size, 1);
    return {side, values, std::nullopt};
}

size_t traffic_of(const BatchLayout& batch) {
    return batch.matrix.bytes_of(batch.elements()) * batch.distinct_matrices();
}

tilecast_scales describe_scales(const Operand& operand) {
    tilecast_scales described{};
    if (!operand.scales) return described;
    described.scaling = operand.scales->scaling;
    described.batch_stride = operand.scales->layout.stride;
    return described;
}

}  // namespace

size_t Workload::traffic_bytes() const {
    size_t bytes = traffic_of(c);
    for (const Operand& operand : {a, b})
        bytes += traffic_of(operand.values) + (operand.scales ? traffic_of(operand.scales->layout) : 0);
    return bytes;
}

Problem Workload::problem() const {
    Problem problem = gemm.problem();
    problem.a_scales = describe_scales(a);
    problem.b_scales = describe_scales(b);
    if (products() == 1) return problem;
    problem.batch_count = products();
    problem.a_batch_stride = a.values.stride;
    problem.b_batch_stride = b.values.stride;
    problem.c_batch_stride = c.stride;
    return problem;
}

Workload describe_workload(const Program& program, const Options& options) {
    const support::Precision& precision = choose_precision(program, options);
    if (options.scale && (precision.a.format.is_integer() || precision.b.group != 0)) {
        throw std::runtime_error(concat("-scale=1 is unsupported for ", precision.name,
                                        "; it needs a floating-point A, and a B without scales of its own"));
    }
    const support::Gemm gemm = describe_gemm(options, precision);
    const int64_t count = options.batch_count;
    return {gemm,
            operand_of(Side::a, batch_of(gemm.a, count, options.batch_stride_a, "-batch_stride_a"), options),
            operand_of(Side::b, batch_of(gemm.b, count, options.batch_stride_b, "-batch_stride_b"), options),
            batch_of(gemm.c, count, options.batch_stride_c, "-batch_stride_c")};
}

void require_host_memory(const Options& options, const Workload& workload) {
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
    const auto claim_batch = [&](const char* name, const BatchLayout& batch) {
        const Layout& layout = batch.matrix;
        const std::string products =
            batch.count > 1 ? concat(", ", batch.count, " with batch stride ", batch.stride) : "";
        claim(concat(name, " (", layout.rows, "x", layout.columns, ", stride ", layout.stride, products, ")"),
              copies * batch.approximate_bytes() + batch.packed_matrix().approximate_bytes());
    };
    claim_batch("matrix A", workload.a.values);
    claim_batch("matrix B", workload.b.values);
    claim_batch("matrix C", workload.c);
    if (workload.a.scales) claim_batch("the matrix of A's scales", workload.a.scales->layout);
    if (workload.b.scales) claim_batch("the matrix of B's scales", workload.b.scales->layout);
    if (options.validation == Validation::none) return;

    const auto doubles = [](int64_t rows, int64_t columns) {
        return 8.0 * static_cast<double>(rows * columns);
    };
    double bytes = doubles(options.m, options.n);
    for (const Operand& operand : {workload.a, workload.b}) {
        if (operand.scales) bytes += copies * 4.0 * static_cast<double>(operand.values.elements());
    }
    if (options.validation == Validation::cpu) {
        bytes += doubles(options.k, options.n);
    } else if (support::emulated) {
        bytes += static_cast<double>(support::DeviceReference::bytes_for(workload.gemm.size()));
    }
    claim("the reference product, which -v=0 does without,", bytes);
}

}  // namespace tilecast::examples
