#include "examples/fmha/reference.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "examples/fmha/calls.hpp"
#include "support/parallel.hpp"

namespace tilecast::examples::fmha {
namespace {

/// One head of one sequence.
class HeadReference {
public:
    HeadReference(const Tensors& tensors, int sequence, int head)
        : tensors_(tensors),
          flags_(tensors.flags),
          sequence_(sequence),
          head_(head),
          queries_(flags_.queries[sequence]),
          keys_(flags_.keys[sequence]) {
        const int kv_head = head / (flags_.heads / flags_.kv_heads);
        for (int key = 0; key < keys_; ++key) {
            k_.push_back(decoded(tensors.k, tensors.key(sequence, key), kv_head));
            v_.push_back(decoded(tensors.v, tensors.key(sequence, key), kv_head));
        }
    }

    int64_t mismatches(int query) const {
        const Place place = tensors_.query(sequence_, query);
        const auto [first, end] = flags_.mask.visible(query, queries_, keys_);
        std::vector<double> logits = logits_of(query, first, end);
        if (flags_.has_sinks) logits.push_back(tensors_.sinks[head_]);
        double lse = -HUGE_VAL;
        if (!logits.empty()) {
            const double maximum = std::ranges::max(logits);
            double sum = 0;
            for (const double logit : logits) sum += std::exp(logit - maximum);
            lse = maximum + std::log(sum);
        }

        std::vector<double> exact(flags_.value_size);
        for (int key = first; key < end; ++key) {
            const double weight = std::exp(logits[key - first] - lse);
            for (size_t column = 0; column < exact.size(); ++column)
                exact[column] += weight * v_[key][column];
        }
        const std::vector<double> found = decoded(tensors_.out, place, head_);
        int64_t count =
            flags_.has_lse && !is_close(tensors_.lse[Calls(tensors_).lse_index(place, head_)], lse) ? 1 : 0;
        for (size_t column = 0; column < exact.size(); ++column)
            count += is_close(found[column], exact[column]) ? 0 : 1;
        return count;
    }

private:
    std::vector<double> decoded(const Tensor& tensor, Place place, int head) const {
        const uint16_t* const codes = tensor.row(place.batch, place.token, head);
        std::vector<double> row(tensor.row_size);
        for (double& value : row) value = flags_.dtype().format.decode(codes[&value - row.data()]);
        return row;
    }

    std::vector<double> logits_of(int query, int first, int end) const {
        const Place place = tensors_.query(sequence_, query);
        const std::vector<double> q = decoded(tensors_.q, place, head_),
                                  bias = decoded(tensors_.bias, place, head_);
        const double slope = tensors_.slope_of(sequence_, head_);
        std::vector<double> logits;
        for (int key = first; key < end; ++key) {
            double logit = flags_.scale * std::inner_product(q.begin(), q.end(), k_[key].begin(), 0.0);
            if (flags_.softcap > 0) logit = flags_.softcap * std::tanh(logit / flags_.softcap);
            logit -= slope * std::abs(key - flags_.mask.position(query, queries_, keys_));
            logits.push_back(bias.empty() ? logit : logit + bias[key]);
        }
        return logits;
    }

    bool is_close(double found, double exact) const {
        const double tolerance = flags_.dtype() == support::bf16 ? 1e-2 : 1e-3;
        return std::isinf(exact) ? found == exact
                                 : std::abs(found - exact) <= tolerance * (1 + std::abs(exact));
    }

    const Tensors& tensors_;
    const Flags& flags_;
    int sequence_, head_, queries_, keys_;
    std::vector<std::vector<double>> k_, v_;
};

}  // namespace

int64_t count_mismatches(const Tensors& tensors) {
    const Flags& flags = tensors.flags;
    std::atomic<int64_t> count = 0;
    for (int sequence = 0; sequence < flags.batch; ++sequence) {
        const int64_t cost = int64_t{flags.keys[sequence]} * (flags.head_size + flags.value_size);
        for (int head = 0; head < flags.heads; ++head) {
            const HeadReference reference(tensors, sequence, head);
            support::parallel_for(flags.queries[sequence], cost, [&](int64_t query) {
                count += reference.mismatches(static_cast<int>(query));
            });
        }
    }
    return count;
}

}  // namespace tilecast::examples::fmha
