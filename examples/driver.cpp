#include "examples/driver.hpp"

#include <iostream>
#include <new>

#include "examples/inputs.hpp"
#include "examples/report.hpp"
#include "examples/timing.hpp"
#include "support/library.hpp"
#include "support/preshuffled.hpp"

#ifdef TILECAST_SUPPORT_EMULATOR
#include <tilecast/emulator/testing.hpp>
#endif

namespace tilecast::examples {
namespace {

using support::DeviceBuffer;
using support::Stream;

DeviceBuffer upload(const Stream& stream, const HostBatch& batch, int64_t copies, const char* name) {
    const size_t pitch = batch.layout().pitch();
    DeviceBuffer buffer(pitch * copies, name);
    for (int64_t copy = 0; copy < copies; ++copy) {
        stream.upload(buffer.data() + copy * pitch, batch.bytes().data(), batch.bytes().size());
    }
    return buffer;
}

/// Points `scales` at the copy.
std::optional<DeviceBuffer> upload_scales(const Stream& stream, const Input& input, tilecast_scales& scales) {
    const std::optional<HostBatch>& batch = input.scales();
    if (!batch) return std::nullopt;
    DeviceBuffer buffer = upload(stream, *batch, 1, "the scales");
    scales.data = buffer.data();
    return buffer;
}

/// A, B and C on both sides. The device has `copies` of A and B, and C starts as poison.
struct Matrices {
    Input a, b;
    HostBatch c;
    DeviceBuffer device_a, device_b, device_c;

    Matrices(const Stream& stream, const Workload& workload, Init init, int64_t copies)
        : a(workload.gemm, workload.a, init),
          b(workload.gemm, workload.b, init),
          c(workload.c),
          device_a(upload(stream, a.values(), copies, "matrix A")),
          device_b(upload(stream, b.values(), copies, "matrix B")),
          device_c(upload(stream, c, 1, "matrix C")) {}
};

bool validate(const Program& program, const Options& options, const Stream& stream, const Outcome& outcome,
              Matrices& matrices) {
    stream.download(matrices.c.bytes().data(), matrices.device_c.data(), matrices.c.bytes().size());
    const support::Accumulation accumulation =
        outcome.instance ? support::accumulation_of(*outcome.instance) : support::Accumulation::fp32;
    const Check check =
        check_products(options, stream, matrices.a, matrices.b, std::move(matrices.c), accumulation);
    print_verdict(program, options.validation, check);
    return check.passed();
}

bool run_gemm(const Program& program, const Options& options) {
    if (options.json) check_json_file(options);
    const Workload workload = describe_workload(program, options);
    require_host_memory(options, workload);

    Problem problem = workload.problem();
    problem.split_k = options.split_k;
    problem.schedule = options.persistent ? TILECAST_SCHEDULE_PERSISTENT : TILECAST_SCHEDULE_GRID;
    problem.instance = program.choose_instance(problem, options.instance);
    const bool preshuffles = program.preshuffles(problem);
    Weights weights = support::weights_of(problem);
    Preshuffled descriptor;
    const size_t shuffled_bytes = preshuffles ? support::preshuffled_bytes(weights, descriptor) : 0;
    if (preshuffles) support::use_preshuffled(problem, descriptor);
    if (options.warp_tile) problem.instance = Program::choose_by_warp_tile(problem, *options.warp_tile);
    const DeviceBuffer workspace(support::workspace_bytes(problem), "the workspace");
    problem.workspace = workspace.data();
    problem.workspace_bytes = workspace.size();
    const Plan plan = support::plan_of(problem);
    if (plan.instance != nullptr && plan.split_k < options.split_k) {
        std::cerr << "note: -split_k=" << options.split_k << " is lowered to " << plan.split_k
                  << ", one part for each step of K\n";
    }
    std::cout << support::describe_device() << "\n" << std::flush;

    const Stream stream;
    const int64_t copies = rotating_copies(options, workload);
    Matrices matrices(stream, workload, options.init, copies);
    problem.c = matrices.device_c.data();
    const std::optional<DeviceBuffer> a_scales = upload_scales(stream, matrices.a, problem.a_scales);
    const std::optional<DeviceBuffer> b_scales = upload_scales(stream, matrices.b, problem.b_scales);
    const DeviceBuffer shuffled(shuffled_bytes * copies, "the preshuffled B");
    weights.b = matrices.device_b.data();
    for (size_t at = 0; at < shuffled.size(); at += shuffled_bytes)
        support::check(support::library().preshuffle(weights, shuffled.data() + at, shuffled_bytes,
                                                     descriptor, stream.get()));

    int64_t copy = 0;
    const double milliseconds = milliseconds_per_run(options, stream, [&] {
        problem.a = matrices.device_a.data() + copy * workload.a.values.pitch();
        problem.b = preshuffles ? shuffled.data() + copy * shuffled_bytes
                                : matrices.device_b.data() + copy * workload.b.values.pitch();
        copy = (copy + 1) % copies;
        support::check(support::library().gemm(problem, stream.get()));
    });

    const bool ran = plan.instance != nullptr;
    const Outcome outcome{workload, ran ? support::find_instance(plan.instance) : std::nullopt, plan.split_k,
                          ran ? plan.schedule == TILECAST_SCHEDULE_PERSISTENT : options.persistent,
                          milliseconds};
    print_outcome(program, options, outcome, copies);
    const bool passed =
        options.validation == Validation::none || validate(program, options, stream, outcome, matrices);
#ifdef TILECAST_SUPPORT_EMULATOR
    if (options.accesses) {
        // A run of its own, as counting would slow the timed ones.
        emulator::AccessCounter counter;
        support::check(support::library().gemm(problem, stream.get()));
        std::cout << "\n" << emulator::table_of(counter.counts());
    }
#endif
    if (options.json) write_json(program, options, outcome, passed);
    return passed;
}

}  // namespace

int run(const Program& program, int argc, const char* const* argv) {
    try {
        const std::optional<Options> options = parse_options(program, argc, argv);
        if (!options) return 0;
        if (!options->list) return run_gemm(program, *options) ? 0 : 1;
        program.print_instances();
        return 0;
    } catch (const BadFlag& error) {
        std::cerr << "error: " << error.what() << "\nhelp: -? lists the flags\n";
        return 255;
    } catch (const std::bad_alloc&) {
        std::cerr << "error: the matrices are too large for the memory that this process may use\n";
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
    }
    return 1;
}

}  // namespace tilecast::examples
