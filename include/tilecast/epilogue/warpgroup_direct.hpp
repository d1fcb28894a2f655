// The warpgroups' direct epilogue: each lane stores its sums from where wgmma left them, before the next tile
// begins. It needs no shared memory, and takes a C of any type.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/epilogue/output.hpp>

namespace tilecast {

template <class Config>
class WarpgroupDirectEpilogue {
    using Gemm = WarpgroupGemm<Config>;
    using Run = typename Gemm::Run;
    using Rounded = RoundedRun<typename Config::C, Run>;

public:
    static constexpr int shared_bytes = 0;

    TILECAST_DEVICE WarpgroupDirectEpilogue(const Matrix& c, unsigned /*shared*/) : c_(c) {}

    TILECAST_DEVICE void store(const Gemm& gemm, const Work& work, bool /*is_last*/) const {
        char* const corner = c_.at(work.row, work.column);
        const int rows = c_.rows - work.row, columns = c_.columns - work.column;
        if (c_.has_aligned_rows() && columns % Rounded::count == 0) {
            gemm.for_each_run([&](auto at, Run run) {
                if (at.row < rows && at.column < columns)
                    Rounded(run).store_whole(corner + at.row * c_.row_stride +
                                             at.column * sizeof(typename Config::C));
            });
        } else {
            gemm.for_each_run([&](auto at, Run run) {
                if (at.row < rows) {
                    Rounded(run).store_each(corner + at.row * c_.row_stride + at.column * c_.column_stride,
                                            c_.column_stride, columns - at.column);
                }
            });
        }
    }

    /// Nothing is left over for the next tile's steps.
    TILECAST_DEVICE void store_due_piece(const Gemm& /*gemm*/, int /*step*/) const {}

private:
    const Matrix& c_;
};

}  // namespace tilecast
