// Verifies and times the library and its peer, one shape at a time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/options.hpp"
#include "bench/peer.hpp"
#include "bench/timing.hpp"
#include "support/device_reference.hpp"

namespace tilecast::bench {

struct Result {
    std::string instance;
    int split_k;
    bool chosen;
    double us;
    double error, error_limit;

    bool correct() const { return error <= error_limit; }  // and not NaN
};

struct Measurement {
    std::vector<Result> results;  ///< the fastest first
    std::optional<double> peer_us, peer_best_us;
};

class Benchmark {
public:
    /// Allocates all that `gemms` need.
    Benchmark(const Options& options, const std::vector<support::Gemm>& gemms);

    const Peer* peer() const { return peer_.get(); }

    Measurement measure(const support::Gemm& gemm);

private:
    std::vector<Contender> peer_contenders(const support::Gemm& gemm) const;
    double error_of(const support::Gemm& gemm, const std::function<void()>& run) const;

    const Options* options_;
    support::Stream stream_;
    support::DeviceBuffer workspace_;
    OperandPool pool_;
    support::DeviceReference reference_;
    Timer timer_;
    std::unique_ptr<Peer> peer_;
    bool warm_ = false;
};

}  // namespace tilecast::bench
