// The forward pass of attention on Hopper. The last warpgroup loads, and each of the others takes 64 rows.
#pragma once

#include <tilecast/ops/attention/hopper/consumer.hpp>
#include <tilecast/ops/attention/hopper/producers.hpp>

namespace tilecast {

template <class Config>
class SpecialisedAttentionKernel {
    using Rings = AttentionRings<Config>;

public:
    using Arguments = TmaAttentionArguments;
    static constexpr int threads = Rings::consumer_threads + arch::warpgroup_size;
    static constexpr int shared_bytes = Rings::bytes;

    static TILECAST_DEVICE void run(const Arguments& all) {
        const AttentionArguments& arguments = all.attention;
        const Rings rings{arch::allocate_shared<shared_bytes>()};
        const int warp = warp_id(), role = warp - Rings::consumer_warps;
        if (arch::thread_id() == 0) rings.init();
        if (role == 1 && all.box_keys.value != 0 && arch::elect_one()) {
            arch::prefetch(all.k);
            arch::prefetch(all.v);
        }
        arch::barrier();
        if (role >= 0) {
            if constexpr (warpgroups > 1) arch::shrink_registers<producer_registers>();
            if (role == 0) produce_queries(all, rings);
            if (role == 1)
                KeyProducer<Config, typename Rings::RingOfK>(all, rings.k(), arguments.k, all.k,
                                                             arguments.head_size)
                    .run(rings.works());
            if (role == 2)
                KeyProducer<Config, typename Rings::RingOfV>(all, rings.v(), arguments.v, all.v,
                                                             arguments.value_size)
                    .run(rings.works());
        } else {
            if constexpr (warpgroups > 1) arch::grow_registers<consumer_registers>();
            arch::grid_dependency_wait();
            AttentionConsumer<Config>(arguments, rings, warp).run();
        }
    }

private:
    static constexpr int warpgroups = Config::warpgroups;
    static constexpr int producer_registers = warpgroups == 2 ? 40 : 32;
    static constexpr int consumer_registers = warpgroups == 2 ? 232 : warpgroups == 3 ? 160 : 112;
};

}  // namespace tilecast
