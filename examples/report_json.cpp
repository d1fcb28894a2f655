#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "examples/report.hpp"
#include "support/library.hpp"
#include "support/text.hpp"

namespace tilecast::examples {
namespace {

using Json = nlohmann::ordered_json;

Json perf_of(const Speed& speed) {
    const Json perf = {
        {"time", speed.milliseconds}, {"tflops", speed.tflops}, {"gbytes", speed.gigabytes_per_second}};
    return Json::array({perf});
}

void save(const Json& record, const Options& options) {
    std::ofstream file(options.jsonfile);
    file << record.dump(2) << "\n";
    if (!file.flush())
        throw std::runtime_error(support::concat("-jsonfile: cannot write ", options.jsonfile));
}

}  // namespace

void check_json_file(const Options& options) {
    std::error_code absent;
    if (!std::filesystem::is_regular_file(options.jsonfile, absent) ||
        std::filesystem::is_empty(options.jsonfile))
        return;
    std::ifstream file(options.jsonfile);
    if (!nlohmann::json::accept(file)) {
        throw std::runtime_error(support::concat("-jsonfile: ", options.jsonfile,
                                                 " is not JSON, and would be lost; name a new file"));
    }
}

void write_json(const Program& program, const Options& options, const Outcome& outcome, bool passed) {
    const auto& [a, b, c] = outcome.workload.gemm;
    const std::optional<Instance>& instance = outcome.instance;
    Json record = {
        {"name", instance ? instance->name : ""},
        {"M", c.rows},
        {"N", c.columns},
        {"K", a.columns},
        {"stride_A", a.stride},
        {"stride_B", b.stride},
        {"stride_C", c.stride},
        {"A_layout", order_name(a)},
        {"B_layout", order_name(b)},
        {"C_layout", order_name(c)},
        {"A_type", type_name(a)},
        {"B_type", type_name(b)},
        {"C_type", type_name(c)},
        {"structured_sparsity", "off"},
        {"warp_tile", instance ? support::tile_text(instance->warp_tile) : ""},
        {"persistent", switch_name(outcome.persistent)},
        {"verification", passed ? "pass" : "fail"},
        {"perf", perf_of({outcome.milliseconds, outcome.tflops(), outcome.gigabytes_per_second()})},
        // CK has none of these.
        {"split_k", outcome.split_k},
        {"validated", switch_name(options.validation != Validation::none)},
        {"backend", support::library().backend()},
    };
    if (program.example == Example::batched_gemm) {
        record["op_name"] = "Batched Gemm";
        record["batch_stride_A"] = outcome.workload.a.values.stride;
        record["batch_stride_B"] = outcome.workload.b.values.stride;
        record["batch_stride_C"] = outcome.workload.c.stride;
        record["batch_count"] = outcome.workload.products();
    }
    save(record, options);
}

void write_json(const Options& options, const JsonFields& fields, const Speed& speed, bool passed) {
    Json record;
    for (const auto& [key, value] : fields) {
        Json& field = record[key];
        std::visit([&](const auto& known) { field = known; }, value);
    }
    record["verification"] = passed ? "pass" : "fail";
    record["perf"] = perf_of(speed);
    // CK has neither of these.
    record["validated"] = switch_name(options.validation != Validation::none);
    record["backend"] = support::library().backend();
    save(record, options);
}

}  // namespace tilecast::examples
