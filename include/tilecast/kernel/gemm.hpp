// The kernel of every pipeline in which all warps both load and multiply.
#pragma once

#include <tilecast/epilogue/staged.hpp>
#include <tilecast/schedule/tiles.hpp>

namespace tilecast {

template <class Config, class Pipeline, class Epilogue = StagedEpilogue<Config, Pipeline::shared_bytes>>
struct GemmKernel {
    using Arguments = GemmArguments;
    static constexpr int threads = block_threads<Config>;
    static constexpr int shared_bytes = larger(Pipeline::shared_bytes, Epilogue::shared_bytes);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        TileSchedule<Config::block_tile> schedule(arguments, arch::block_id(), 0);
        arch::follow_previous_kernel();
        while (true) {
            const Work work = schedule.work();
            BlockGemm<Config> gemm;
            const Arguments& fresh = arch::reread(arguments);
            Pipeline::run(gemm, fresh.a, fresh.b, work, shared);
            Epilogue::store(gemm, arch::reread(arguments), work, shared);

            schedule.advance();
            if (!schedule.has_work()) break;
            if constexpr (Epilogue::leaves_shared_in_use) arch::barrier();  // shared memory is free again
        }
    }
};

}  // namespace tilecast
