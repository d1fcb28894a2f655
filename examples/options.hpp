// The example programs' command line, which is that of CK Tile's examples.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "examples/program.hpp"
#include "support/gpu.hpp"

namespace tilecast::examples {

struct BadFlag : std::runtime_error {
    using std::runtime_error::runtime_error;
};

enum class Validation { none, cpu, gpu };
enum class Init { random, ramp, ones };

/// The defaults are those of CK's GEMM example.
struct Options {
    int64_t m = 1024, n = 2048, k = 64;
    std::string a_layout = "R", b_layout = "C", c_layout = "R";
    int64_t stride_a = 0, stride_b = 0, stride_c = 0;
    std::string prec = "fp16";
    Init init = Init::random;
    bool scale = false;

    int64_t batch_count = 1;
    std::optional<int64_t> batch_stride_a, batch_stride_b, batch_stride_c;

    std::string instance;
    std::optional<WarpTile> warp_tile;
    int split_k = 1;
    bool persistent = false;

    Validation validation = Validation::gpu;
    std::optional<double> rtol, atol;

    int warmup = support::emulated ? 0 : 50;
    int repeat = support::emulated ? 1 : 100;
    std::string timer = "gpu";
    bool flush_cache = false;
    int rotating_count = 1;

    bool accesses = false;
    bool json = false;
    std::string jsonfile = "gemm.json";
    bool list = false;
};

/// Gives nothing if it printed the help. Throws BadFlag.
std::optional<Options> parse_options(const Program& program, int argc, const char* const* argv);

/// A flag whose value its program reads itself.
struct TextFlag {
    const char* name;
    std::string value;  ///< at first, the default
    const char* help;
};

/// Returns false if it printed the help. Throws BadFlag.
bool parse_flags(const char* program, const char* summary, std::vector<TextFlag>& flags, int argc,
                 const char* const* argv);

}  // namespace tilecast::examples
