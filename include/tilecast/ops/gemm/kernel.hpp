// The kernel of every pipeline in which all warps both load and multiply.
#pragma once

#include <tilecast/ops/gemm/epilogue/staged.hpp>
#include <tilecast/ops/gemm/mainloop/choice.hpp>
#include <tilecast/ops/gemm/schedule.hpp>

namespace tilecast {

template <class Config, class Pipeline, class Epilogue = StagedEpilogue<Config, Pipeline::shared_bytes>>
struct GemmKernel {
    using Arguments = GemmArguments;
    static constexpr int threads = block_threads<Config>;
    static constexpr int shared_bytes = larger(Pipeline::shared_bytes, Epilogue::shared_bytes);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        TileSchedule<Config::block_tile> schedule(arch::block_id(), 0);
        arch::grid_dependency_wait();
        if (!schedule.start(arch::reread(arguments))) return;
        while (true) {
            const Arguments& fresh = arch::reread(arguments);
            Work work = schedule.work(fresh);
            work.stagger = stagger_of<Config>(fresh.tiling, work);
            const GemmOperand a = fresh.a.of_batch(work.batch, work.end_row);
            const GemmOperand b = fresh.b.of_batch(work.batch, fresh.b_rows);
            BlockGemmOf<Config> gemm(a, b, work);
            Pipeline::run(gemm, source_of_a<Config>(a, fresh.gathered_rows), SourceOfB<Config>{b}, work,
                          shared);
            Epilogue::store(gemm, arch::reread(arguments), work, shared);

            if (!schedule.advance(arch::reread(arguments))) break;
            if constexpr (Epilogue::leaves_shared_in_use) arch::barrier();  // shared memory is free again
        }
    }
};

}  // namespace tilecast
