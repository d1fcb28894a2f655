// The lines and the JSON file in which CK's examples report. Scripts parse both.
#pragma once

#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "examples/check.hpp"

namespace tilecast::examples {

struct Outcome {
    Workload workload;
    std::optional<Instance> instance;  ///< none if C is empty
    int split_k;
    bool persistent;
    double milliseconds;

    double tflops() const;
    double gigabytes_per_second() const;
};

// CK's names.
inline const char* order_name(const support::Layout& layout) {
    return layout.row_major ? "RowMajor" : "ColumnMajor";
}
const char* type_name(const support::Layout& layout);
inline const char* switch_name(bool on) { return on ? "on" : "off"; }

void print_outcome(const Program& program, const Options& options, const Outcome& outcome, int64_t copies);
void print_verdict(const Program& program, Validation validation, const Check& check);
/// As in CK, any JSON file is overwritten. Throws if the file holds something else.
void check_json_file(const Options& options);
void write_json(const Program& program, const Options& options, const Outcome& outcome, bool passed);

struct Speed {
    double milliseconds, tflops, gigabytes_per_second;
};
using JsonFields = std::vector<std::pair<const char*, std::variant<int64_t, double, std::string>>>;
/// For any other program: those fields, and then the verdict and the speed as a GEMM has them.
void write_json(const Options& options, const JsonFields& fields, const Speed& speed, bool passed);

}  // namespace tilecast::examples
