#include "dispatch/sieve.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "dispatch/ranking.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// As rough_margin, against a plan of another family.
constexpr float margin_between_families = 1.1F;

/// Whether it is at least as fast for every request.
bool dominates(const Sketch<float>& one, const Sketch<float>& other) {
    return one.multiply_us <= other.multiply_us && one.lone_multiply_us <= other.lone_multiply_us &&
           one.latency_us <= other.latency_us && one.most_pieces >= other.most_pieces;
}

}  // namespace

Sieve::Sieve(const Device& device, const TargetRow& target, std::span<const InstanceRow* const> instances)
    : bytes_per_us_(static_cast<float>(target.figures.memory_bytes_per_us)) {
    using Sketched = std::pair<const InstanceRow*, Sketch<float>>;
    std::map<std::array<int, 6>, std::vector<Sketched>> by_tile;
    for (const InstanceRow* instance : instances) {
        const Shape tile = instance->block_tile, cluster = instance->cluster;
        std::vector<Sketched>& alike =
            by_tile[{tile.m, cluster.m, cluster.n, tile.n, tile.k, blocks_per_unit(device, *instance)}];
        const Sketch<float> sketch = sketch_of(device, target, *instance);
        if (std::ranges::any_of(alike,
                                [&](const Sketched& other) { return dominates(other.second, sketch); }))
            continue;
        std::erase_if(alike, [&](const Sketched& other) { return dominates(sketch, other.second); });
        alike.emplace_back(instance, sketch);
    }
    for (const auto& [tile, alike] : by_tile) {
        for (const auto& [instance, sketch] : alike) add(*instance, sketch);
    }
}

void Sieve::add(const InstanceRow& instance, const Sketch<float>& sketch) {
    const size_t lane = instances_.size() % block_lanes;
    if (lane == 0) blocks_.emplace_back();
    instances_.push_back(&instance);
    // Spare lanes repeat the last instance.
    for (int field = 0; field < sketch_fields; ++field) {
        float* const values = fields_of(blocks_.back())[field];
        std::fill(values + lane, values + block_lanes, fields_of(sketch)[field]);
    }
}

bool Sieve::takes(const Request& request) {
    constexpr int most_side = 1 << 22, least_tile = 8;
    constexpr double most_tiles = 1 << 30;
    return request.split_k <= 1 && request.k > 0 &&
           std::max({request.m, request.n, request.k}) <= most_side &&
           (1.0 * request.m / least_tile + 1) * (1.0 * request.n / least_tile + 1) * request.batches <
               most_tiles;
}

Shortlist Sieve::sift(const Request& request, double to_beat_us) const {
    float bound_us = static_cast<float>(std::min<double>(to_beat_us, never_us / 2)) * margin_between_families;
    Ranking ranking;
    rank(rough_problem(request, *instances_.front(), bytes_per_us_), blocks_,
         static_cast<int>(instances_.size()), bound_us, ranking);

    Shortlist shortlist;
    const auto add_best = [&](int first_kind, int last_kind, int most) {
        for (int place = 0; place < ranking.count; ++place)
            bound_us = std::min(bound_us, ranking.us[first_kind][place] * rough_margin);
        // Positive floats order as their bits do, which leaves room below for where each lies.
        uint64_t keys[Ranking::kinds * finalists];
        int count = 0;
        for (int kind = first_kind; kind <= last_kind; ++kind) {
            for (int place = 0; place < ranking.count; ++place) {
                keys[count] = uint64_t{std::bit_cast<uint32_t>(ranking.us[kind][place])} << 32 |
                              (kind * finalists + place);
                count += ranking.us[kind][place] <= bound_us ? 1 : 0;
            }
        }
        if (count > most) std::nth_element(keys, keys + most, keys + count);
        for (const uint64_t key : std::span(keys, std::min(count, most))) {
            const unsigned kind = static_cast<uint32_t>(key) / finalists, place = key % finalists;
            const auto pieces = static_cast<int>(ranking.pieces[kind][place]);
            shortlist.add({instances_[ranking.instances[place]],
                           kind == Ranking::in_workspace ? Split{1, pieces} : Split{pieces, 1}});
        }
    };
    add_best(Ranking::in_cluster, Ranking::second_in_cluster, Shortlist::most_in_cluster);
    add_best(Ranking::in_workspace, Ranking::in_workspace, Shortlist::most_in_workspace);
    return shortlist;
}

}  // namespace tilecast::TILECAST_BACKEND
