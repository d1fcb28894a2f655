// The arguments of the small kernels that run before or after a GEMM. Both the host and the device compile
// this file.
#pragma once

#include <tilecast/ops/gemm/arguments.hpp>

namespace tilecast {

enum class OutputType { fp16, bf16, fp32, int32 };

struct ReduceArguments {
    static constexpr int threads = 256;
    static constexpr int shared_bytes = threads * vector_bytes;
    /// How many parts a thread loads before it adds them. With more, its registers leave the next kernel no
    /// room to start early.
    static constexpr int parts_in_flight = 4;

    Partials partials;
    Matrix c;
    OutputType c_type;
    bool integer_accumulators;
    int team;     ///< threads that share one store's parts: a power of two, at most `threads`
    int columns;  ///< as in GemmArguments
    Fusion fusion;
    Batch batch;

    template <class Visit>
    void for_each_region(Visit visit) const {
        partials.describe(visit, false);
        c.describe(visit, "C", true, batch.count);
        fusion.describe(visit, batch.count);
        batch.describe(visit);
    }
};

struct RepackArguments {
    static constexpr int threads = 256;
    static constexpr int vectors_per_thread = 4;

    Matrix source;
    Matrix packed;  ///< with aligned rows, and no padding beyond that; a batch's matrices lie one below the
                    ///< other

    template <class Visit>
    void for_each_region(Visit visit) const {
        source.describe(visit, "the operand", false, packed.rows / source.rows);
        visit("the workspace", packed.data, packed.rows, packed.row_stride, packed.row_stride, true);
    }
};

struct UngroupedArguments {
    static constexpr int threads = 128;
    static constexpr int shared_bytes = threads * sizeof(int);

    Matrix c;
    Batch batch;
    int blocks;

    template <class Visit>
    void for_each_region(Visit visit) const {
        c.describe(visit, "C", true, batch.count);
        batch.describe(visit);
    }
};

}  // namespace tilecast
