#include "bench/benchmark.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "bench/candidates.hpp"
#include "bench/our_b.hpp"
#include "bench/reference.hpp"
#include "support/library.hpp"
#include "support/text.hpp"
#include "support/validate.hpp"

namespace tilecast::bench {
namespace {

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
size_t most(const std::vector<Workload>& works, Bytes bytes) {
    size_t largest = 0;
    for (const Workload& work : works) largest = std::max(largest, bytes(work));
    return largest;
}

/// The error of fp32 inputs is that of their sums, which falls as K is split. A peer that splits more than we
/// do must not make our result wrong.
double limit_beside(double peer_error, const Workload& work) {
    if (work.gemm.a.type.id != TILECAST_FP32) return error_over_peers * peer_error;
    const support::Size size = work.gemm.size();
    const double scatter = 1 + 4 / std::sqrt(static_cast<double>(size.m * size.n));  // of few sums
    return error_over_peers * std::max(peer_error, scatter * support::unsplit_sum_error(size.k));
}

support::Sums sums_of(const Plan& plan) {
    const std::optional<Instance> row = support::find_instance(plan.instance);
    return row ? support::sums_of(*row) : support::Sums::full;
}

}  // namespace

Benchmark::Benchmark(const Options& options, const std::vector<Workload>& works, PeerKind peer)
    : options_(&options),
      peer_kind_(peer),
      pool_(stream_, with_peers(works, peer)),
      workspace_(most(works, [&](const Workload& work) { return workspace_bytes(options, work, pool_); }),
                 "the workspace"),
      reference_(stream_, most(works, reference_bytes)),
      timer_(stream_, pool_),
      peer_(make_peer(peer, options, works.at(0), pool_, stream_)) {}

/// What is verified is the very graph that is timed. No candidate inherits another's workspace.
double Benchmark::error_of(const Workload& work, const Contender& contender) const {
    void* const c = pool_.operands(work, 0)[Part::c];
    stream_.fill(workspace_.data(), support::poison, workspace_.size());
    stream_.fill(c, work.gemm.c.type.format.poison(), work.bytes(Part::c));
    contender.graph.replay();
    return reference_.relative_error(c);
}

bool Benchmark::searches_peer(const Workload& work) const {
    return peer_kind_ == PeerKind::vendor && !work.grouped() && !options_->skip_peer_best;
}

/// The peer's first choice, and then its best if that is another. Nothing if it has no kernel.
std::vector<Contender> Benchmark::peer_contenders(const Workload& work) {
    std::vector<Contender> finalists;
    if (!peer_) return finalists;
    peer_->prepare(work);
    const Operands trial = pool_.operands(work, 0);
    const std::vector<Launch> first = peer_->algorithms(work, 1, trial);
    if (first.empty()) return finalists;
    finalists.push_back(timer_.prepare(work, first.front(), graph_us));
    if (!searches_peer(work)) return finalists;

    const std::vector<Launch> algorithms = peer_->algorithms(work, peer_algorithms, trial);
    std::vector<Contender> entrants;
    entrants.reserve(algorithms.size());
    for (const Launch& launch : algorithms)
        entrants.push_back(timer_.prepare(work, launch, screening_graph_us));
    const std::vector<double> us = timer_.race(entrants, screening_rounds, 0);
    const auto best = std::ranges::min_element(us) - us.begin();
    if (best != 0) finalists.push_back(timer_.prepare(work, algorithms[best], graph_us));
    return finalists;
}

/// The first one's error. Throws if any is wrong.
double Benchmark::check_peer(const Workload& work, const std::vector<Contender>& contenders) const {
    const double bound =
        error_bound(work, work.gemm.a.type.is_8_bit_float() ? support::Sums::brief : support::Sums::full);
    const double limit = peer_kind_ == PeerKind::vendor ? peer_error_over_bound * bound : bound;
    std::vector<double> errors;
    for (const Contender& contender : contenders) {
        if (errors.emplace_back(error_of(work, contender)) <= limit) continue;
        throw std::runtime_error(support::concat(work.gemm.size().text(), ": ", peer_->description(),
                                                 " and the reference differ by ", errors.back()));
    }
    return errors.front();
}

Measurement Benchmark::measure(const Workload& work) {
    pool_.prepare(work);
    const Workload peer_work = work_of(peer_kind_, work);
    std::vector<Contender> contenders = peer_contenders(peer_work);
    const size_t peers = contenders.size();
    if (peers > 0 && peer_kind_ == PeerKind::plain) {
        reference_.compute(products_of(peer_work, pool_.operands(peer_work, 0)));
        check_peer(peer_work, contenders);
    }
    reference_.compute(products_of(work, pool_.operands(work, 0)));
    std::optional<double> limit;
    if (peers > 0 && peer_kind_ == PeerKind::vendor) limit = limit_beside(check_peer(work, contenders), work);

    Measurement measurement;
    measurement.flops = work.flops();
    const OurB our_b(*options_, work, pool_, stream_);
    const std::vector<Candidate> ours = candidates(*options_, work, pool_, workspace_, stream_);
    for (const Candidate& candidate : ours) {
        const Launch launch = [&](const Operands& operands) { candidate.launch(our_b.put_in(operands)); };
        contenders.push_back(timer_.prepare(work, launch, graph_us));
        const Plan& plan = candidate.plan;
        measurement.results.push_back({plan.instance, plan.split_k, candidate.chosen, 0,
                                       error_of(work, contenders.back()),
                                       limit.value_or(error_bound(work, sums_of(plan)))});
    }

    const std::vector<double> us =
        timer_.race(contenders, options_->rounds, std::exchange(warm_, true) ? warm_up_us : first_warm_up_us);
    if (peers > 0) measurement.peer_us = us[0];
    if (peers > 0 && searches_peer(work)) measurement.peer_best_us = std::min(us[0], us[peers - 1]);
    for (size_t i = 0; i < ours.size(); ++i) measurement.results[i].us = us[peers + i];
    std::ranges::sort(measurement.results, {}, &Result::us);
    return measurement;
}

}  // namespace tilecast::bench
