#include "bench/benchmark.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "bench/candidates.hpp"
#include "bench/our_b.hpp"
#include "bench/peer_widened.hpp"
#include "support/library.hpp"
#include "support/text.hpp"
#include "support/validate.hpp"

namespace tilecast::bench {
namespace {

using support::Gemm;

constexpr double graph_us = 2500;

// An idle GPU needs the first to reach its clocks, and a busy one the second to settle at a new shape's
// power.
constexpr double first_warm_up_us = 500e3;
constexpr double warm_up_us = 100e3;

// The peer's algorithms are screened briefly, and only the winner joins the timed rounds.
constexpr int peer_algorithms = 16;
constexpr double screening_graph_us = 400;
constexpr int screening_rounds = 3;

constexpr double error_over_peers = 1.5;

/// A peer may round split-K partial sums to C's type. Beyond this it is wrong, and would excuse any error.
constexpr double peer_error_over_bound = 8;

template <class Bytes>
size_t most(const std::vector<Gemm>& gemms, Bytes bytes) {
    size_t largest = 0;
    for (const Gemm& gemm : gemms) largest = std::max(largest, bytes(gemm));
    return largest;
}

size_t reference_bytes(const Gemm& gemm) { return support::DeviceReference::bytes_for(gemm.size()); }

double error_bound(const Gemm& gemm, const Plan& plan) {
    const std::optional<Instance> row = support::find_instance(plan.instance);
    return support::relative_error_bound(gemm, row ? support::sums_of(*row) : support::Sums::full);
}

}  // namespace

Benchmark::Benchmark(const Options& options, const std::vector<Gemm>& gemms)
    : options_(&options),
      workspace_(most(gemms, [&](const Gemm& gemm) { return workspace_bytes(options, gemm); }),
                 "the workspace"),
      pool_(stream_, gemms),
      reference_(stream_, most(gemms, reference_bytes)),
      timer_(stream_, pool_),
      peer_(widen_int4_for(make_peer(stream_), gemms.at(0), pool_, stream_)) {}

double Benchmark::error_of(const Gemm& gemm, const std::function<void()>& run) const {
    void* const c = pool_.operands(gemm, 0).c;
    stream_.fill(c, gemm.c.type.format.poison(), gemm.c.bytes());
    run();
    return reference_.relative_error(c);
}

/// The peer's first choice, and then its best if that is another. Nothing if it has no kernel.
std::vector<Contender> Benchmark::peer_contenders(const Gemm& gemm) const {
    std::vector<Contender> finalists;
    if (!peer_) return finalists;
    const Operands trial = pool_.operands(gemm, 0);
    const std::vector<Launch> first = peer_->algorithms(gemm, 1, trial);
    if (first.empty()) return finalists;
    finalists.push_back(timer_.prepare(gemm, first.front(), graph_us));
    if (options_->skip_peer_best) return finalists;

    const std::vector<Launch> algorithms = peer_->algorithms(gemm, peer_algorithms, trial);
    std::vector<Contender> entrants;
    entrants.reserve(algorithms.size());
    for (const Launch& launch : algorithms)
        entrants.push_back(timer_.prepare(gemm, launch, screening_graph_us));
    const std::vector<double> us = timer_.race(entrants, screening_rounds, 0);
    const auto best = std::ranges::min_element(us) - us.begin();
    if (best != 0) finalists.push_back(timer_.prepare(gemm, algorithms[best], graph_us));
    return finalists;
}

Measurement Benchmark::measure(const Gemm& gemm) {
    const Operands first = pool_.operands(gemm, 0);
    reference_.compute(gemm, first.a, first.b);
    const OurB our_b(*options_, gemm, pool_, stream_);

    std::vector<Contender> contenders = peer_contenders(gemm);
    const size_t peers = contenders.size();
    const std::vector<Candidate> ours = candidates(*options_, gemm, workspace_, stream_);
    for (const Candidate& candidate : ours) {
        const Launch launch = [&](const Operands& operands) { candidate.launch(our_b.put_in(operands)); };
        contenders.push_back(timer_.prepare(gemm, launch, graph_us));
    }

    // What is verified is the very graph that is timed. No candidate inherits another's workspace.
    std::vector<double> errors;
    for (const Contender& contender : contenders) {
        stream_.fill(workspace_.data(), support::poison, workspace_.size());
        errors.push_back(error_of(gemm, [&] { contender.graph.replay(); }));
    }
    const std::vector<double> us =
        timer_.race(contenders, options_->rounds, std::exchange(warm_, true) ? warm_up_us : first_warm_up_us);

    Measurement measurement;
    if (peers > 0) {
        const double bound = support::relative_error_bound(
            gemm, gemm.a.type.is_8_bit_float() ? support::Sums::brief : support::Sums::full);
        for (size_t i = 0; i < peers; ++i) {
            if (errors[i] <= peer_error_over_bound * bound) continue;
            throw std::runtime_error(support::concat(gemm.size().text(), ": ", peer_->description(),
                                                     " and the reference differ by ", errors[i]));
        }
        measurement.peer_us = us[0];
        if (!options_->skip_peer_best) measurement.peer_best_us = std::min(us[0], us[peers - 1]);
    }
    for (size_t i = 0; i < ours.size(); ++i) {
        const Plan& plan = ours[i].plan;
        const double limit = peers > 0 ? error_over_peers * errors[0] : error_bound(gemm, plan);
        measurement.results.push_back(
            {plan.instance, plan.split_k, ours[i].chosen, us[peers + i], errors[peers + i], limit});
    }
    std::ranges::sort(measurement.results, {}, &Result::us);
    return measurement;
}

}  // namespace tilecast::bench
