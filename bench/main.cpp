// tilecast_bench. Exit status: 0 if every result is correct; 1 for a wrong one or a failure; 2 for bad input.
#include <iostream>
#include <stdexcept>

#include "bench/benchmark.hpp"
#include "bench/host_cost.hpp"
#include "bench/report.hpp"
#include "support/library.hpp"

namespace tilecast::bench {
namespace {

bool run(const Options& options) {
    const support::Precision& precision = support::find_precision("--dtype", options.dtype);
    std::vector<support::Gemm> gemms;
    gemms.reserve(options.shapes.size());
    for (const Shape& shape : options.shapes) gemms.emplace_back(precision, shape.size, options.layout);
    if (options.host_cost) {
        report_host_cost(options, gemms);
        return true;
    }

    Report report(options);
    Benchmark benchmark(options, gemms);
    report.print_heading(benchmark.peer());
    for (size_t i = 0; i < gemms.size(); ++i) report.add(options.shapes[i], benchmark.measure(gemms[i]));
    report.print_summary(benchmark.peer());
    return report.all_correct();
}

}  // namespace
}  // namespace tilecast::bench

int main(int argc, char** argv) {
    try {
        const auto options = tilecast::bench::parse_options(argc, argv);
        return !options || tilecast::bench::run(*options) ? 0 : 1;
    } catch (const std::invalid_argument& error) {
        std::cerr << "error: " << error.what() << "\n";
        return 2;
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
        return 1;
    }
}
