// tilecast_fit_costs SAMPLES CLUSTERS...: fits the cost model to tilecast_sample_plans' output, and prints
// its constants in the order of CostConstants. CLUSTERS are the GPU's counts of clusters of 1 to 8 blocks.
#include <tilecast_gemm.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/rows.hpp"
#include "ops/gemm/select/cost.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

using Constants = std::array<double, sizeof(CostConstants) / sizeof(double)>;

struct Sample {
    Plan plan;
    double us;
};

struct SampledShape {
    GemmDesc desc;
    std::vector<Sample> samples;  ///< the fastest first
};

Operand packed_operand(int k) {
    return {Major::k, static_cast<uint32_t>(2 * k % vector_bytes == 0 ? 2 * k : 0)};
}

/// Samples of instances that the library lacks are left out, so that a config can be pruned without new ones.
std::vector<SampledShape> read_samples(const char* path) {
    std::map<std::string, std::pair<const TargetRow*, const InstanceRow*>> rows;
    for (const TargetRow& target : targets_of(*tilecast_gemm_library())) {
        for (const InstanceRow& instance : instances_of(target)) rows[instance.name] = {&target, &instance};
    }
    std::vector<SampledShape> shapes;
    std::ifstream file(path);
    GemmDesc desc{};
    desc.a_dtype = desc.b_dtype = desc.c_dtype = TILECAST_BF16;
    std::string name;
    Split split{};
    Sample sample{};
    while (file >> desc.m >> desc.n >> desc.k >> name >> split.in_cluster >> split.parts >> sample.us) {
        desc.a = desc.b = packed_operand(desc.k);
        desc.aligned_c = 2 * desc.n % vector_bytes == 0;
        const auto row = rows.find(name);
        if (row == rows.end() ||
            !make_plan(desc, *row->second.first, *row->second.second, split, sample.plan))
            continue;
        if (shapes.empty() || shapes.back().desc != desc) shapes.push_back({desc, {}});
        shapes.back().samples.push_back(sample);
    }
    if (!file.eof() || shapes.empty())
        throw std::invalid_argument(std::string(path) + " holds no samples of this library");
    for (SampledShape& shape : shapes) std::ranges::sort(shape.samples, {}, &Sample::us);
    return shapes;
}

struct Score {
    double loss = 0;
    double regret = 0;  ///< the mean log of the chosen plan's time over the best's
};

/// What counts is the time of the plan that the model picks, softened so that it has a slope. The error of
/// the estimates themselves keeps the constants meaningful. An error that all of a shape's plans share, as
/// when the clocks fall, matters little.
Score score(const std::vector<SampledShape>& shapes, const Device& device, const Constants& constants) {
    constexpr double softness = 0.02, error_weight = 4, forgiven_bias = 0.9, slowest_weighed = 2;
    const auto model = std::bit_cast<CostConstants>(constants);
    Score total;
    std::vector<double> estimates;
    for (const auto& [desc, samples] : shapes) {
        estimates.clear();
        for (const Sample& sample : samples)
            estimates.push_back(estimate_microseconds(desc, device, sample.plan, model));
        const auto chosen = std::ranges::min_element(estimates);
        double weights = 0, regret = 0, errors = 0, squares = 0;
        double near = 0;
        for (size_t i = 0; i < samples.size(); ++i) {
            if (const double behind = estimates[i] / *chosen - 1; behind < 10 * softness) {
                const double weight = std::exp(-behind / softness);
                weights += weight;
                regret += weight * std::log(samples[i].us / samples[0].us);
            }
            if (samples[i].us > slowest_weighed * samples[0].us) continue;
            const double error = std::log(estimates[i] / samples[i].us);
            errors += error;
            squares += error * error;
            ++near;
        }
        const double bias = errors / near;
        total.loss += regret / weights + error_weight * (squares / near - forgiven_bias * bias * bias);
        total.regret += std::log(samples[chosen - estimates.begin()].us / samples[0].us) /
                        static_cast<double>(shapes.size());
    }
    return total;
}

/// A (1+1) evolution strategy on the constants' logarithms. Steps that succeed stretch the distribution of
/// later ones along their direction, since many constants can stand in for each other.
Constants fit(const std::vector<SampledShape>& shapes, const Device& device, Constants constants) {
    constexpr int trials = 8000;
    constexpr double stretch = 0.15, growth = 1.08, decay = 0.985;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a fit should repeat
    std::normal_distribution<double> normal;
    std::array<Constants, std::tuple_size_v<Constants>> axes{};
    for (size_t i = 0; i < axes.size(); ++i) axes[i][i] = 1;
    double stride = 0.05, best = score(shapes, device, constants).loss;

    for (int turn = 0; turn < trials; ++turn) {
        Constants draw, direction, trial;
        std::ranges::generate(draw, [&] { return normal(random); });
        for (size_t i = 0; i < axes.size(); ++i) {
            direction[i] = std::inner_product(draw.begin(), draw.end(), axes[i].begin(), 0.0);
            trial[i] = constants[i] * std::exp(stride * direction[i]);
        }
        const double loss = score(shapes, device, trial).loss;
        stride *= loss < best ? growth : decay;
        if (!(loss < best)) continue;
        best = loss;
        constants = trial;
        const double length = std::inner_product(draw.begin(), draw.end(), draw.begin(), 0.0);
        for (size_t i = 0; i < axes.size(); ++i) {
            for (size_t j = 0; j < axes.size(); ++j) axes[i][j] += stretch * direction[i] * draw[j] / length;
        }
    }
    return constants;
}

void run(std::span<char*> arguments) {
    if (arguments.size() != 2 + max_cluster_blocks)
        throw std::invalid_argument("usage: tilecast_fit_costs SAMPLES CLUSTERS...");
    constexpr int hopper_shared_bytes = 228 << 10;
    Device device{};
    for (int blocks = 1; blocks <= max_cluster_blocks; ++blocks)
        device.clusters[blocks] = std::stoi(arguments[1 + blocks]);
    device.units = device.clusters[1];
    device.unit_shared_bytes = hopper_shared_bytes;
    const std::vector<SampledShape> shapes = read_samples(arguments[1]);

    const auto before = std::bit_cast<Constants>(CostConstants{});
    const Constants after = fit(shapes, device, before);
    for (const double constant : after) std::cout << constant << "\n";
    std::cerr << "The choice's share of the best plan's speed, over " << shapes.size()
              << " shapes: " << std::exp(-score(shapes, device, before).regret) << " before, "
              << std::exp(-score(shapes, device, after).regret) << " after\n";
}

}  // namespace
}  // namespace tilecast::TILECAST_BACKEND

int main(int argc, char** argv) {
    try {
        tilecast::TILECAST_BACKEND::run({argv, static_cast<size_t>(argc)});
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
        return 1;
    }
}
