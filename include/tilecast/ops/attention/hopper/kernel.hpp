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
    static constexpr int resident = Config::resident;

    static TILECAST_DEVICE void run(const Arguments& all) {
        const AttentionArguments& arguments = all.attention;
        const Rings rings{arch::allocate_shared<shared_bytes>()};
        const int warp = warp_id(), role = warp - Rings::consumer_warps;
        if (arch::thread_id() == 0) rings.init();
        if (role == 1 && all.box_keys.value != 0 && arch::elect_one()) {
            arch::prefetch(all.k);
            arch::prefetch(all.v);
        }
        if (role == 0 && all.has_q_map && arch::elect_one()) arch::prefetch(all.q);
        arch::barrier();
        if (role >= 0) {
            if constexpr (moves_registers) arch::shrink_registers<producer_registers>();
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
            if constexpr (moves_registers) arch::grow_registers<consumer_registers>();
            arch::grid_dependency_wait();
            AttentionConsumer<Config>(arguments, rings, warp).run();
        }
    }

private:
    // Warpgroups start with equal shares of the registers, and the producers hand over most of theirs.
    static constexpr int warpgroups = Config::warpgroups;
    static constexpr bool moves_registers = warpgroups * resident > 1;
    static constexpr int equal_share = 512 / resident / (warpgroups + 1) / 8 * 8;
    static constexpr int producer_registers = warpgroups <= 2 ? 40 : 32;
    static constexpr int consumer_registers = equal_share + (equal_share - producer_registers) / warpgroups;
};

}  // namespace tilecast
