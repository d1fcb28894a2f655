// Reading a problem's scales.
#include <climits>

#include "common/argument_checks.hpp"
#include "common/dtype.hpp"
#include "common/message.hpp"
#include "ops/gemm/check/problem.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr int group_multiple = 32;

bool varies_along_k(const tilecast_scales& scales) {
    return scales.scaling == TILECAST_SCALING_BLOCKS || scales.scaling == TILECAST_SCALING_GROUPS;
}

tilecast_status check_own_scales(char operand, int dtype, const tilecast_scales& scales) {
    const Dtype& type = *find_dtype(dtype);
    if (type.group == 0 || scales.scaling == TILECAST_SCALING_GROUPS) return TILECAST_SUCCESS;
    return fail(TILECAST_UNSUPPORTED_PROBLEM,
                "%c_dtype is %s, which needs %c_scales with TILECAST_SCALING_GROUPS", operand, type.name,
                operand);
}

/// One of a problem's tilecast_scales.
class Side {
public:
    Side(const tilecast_problem& p, const tilecast_scales& given, const char* name, Problem& problem)
        : p_(p), given_(given), name_(name), problem_(problem) {}

    tilecast_status read() {
        if (given_.scaling < TILECAST_SCALING_NONE || given_.scaling > TILECAST_SCALING_GROUPS)
            return fail(TILECAST_BAD_ENUM, "%s.scaling is %d, which is no tilecast_scaling", name_,
                        given_.scaling);
        if (given_.scaling != TILECAST_SCALING_GROUPS && given_.group_size != 0)
            return fail(TILECAST_BAD_SIZE, "%s.group_size is %d, and only TILECAST_SCALING_GROUPS takes one",
                        name_, given_.group_size);
        const bool scaled = given_.scaling != TILECAST_SCALING_NONE;
        if (!scaled && given_.data != nullptr)
            return fail(TILECAST_BAD_ENUM, "%s has data, but its scaling is not set", name_);
        if (scaled && p_.c_dtype == TILECAST_INT32)
            return fail(TILECAST_UNSUPPORTED_PROBLEM, "%s needs a floating-point C, and c_dtype is int32",
                        name_);
        TILECAST_TRY(check_stride(name_, ".row_stride", given_.row_stride, rows_));
        TILECAST_TRY(check_stride(name_, ".k_stride", given_.k_stride, p_.k));
        TILECAST_TRY(check_stride(name_, ".batch_stride", given_.batch_stride, problem_.batch.count));
        if (!scaled) return TILECAST_SUCCESS;
        if (&given_ == &p_.b_global_scales && (varies_along_k(given_) || !varies_along_k(p_.b_scales))) {
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "%s is for a tensor or its rows, and needs b_scales of blocks or groups", name_);
        }
        if (given_.scaling == TILECAST_SCALING_BLOCKS) return read_blocks();
        return given_.scaling == TILECAST_SCALING_GROUPS ? read_groups() : read_for_epilogue();
    }

private:
    tilecast_status read_for_epilogue() {
        constexpr int bytes = sizeof(float);
        TILECAST_TRY(check_data(bytes));
        Fusion& fusion = problem_.fusion;
        const bool by_row = given_.scaling == TILECAST_SCALING_ROWS;
        const int64_t step = by_row ? larger<int64_t>(given_.row_stride, 1) * bytes : 0;
        Matrix& scales = !by_row ? fusion.tensor_scales[is_b_ ? 1 : 0]
                         : is_b_ ? fusion.column_scales
                                 : fusion.row_scales;
        scales = {static_cast<char*>(const_cast<void*>(given_.data)),
                  is_b_ ? 0 : step,
                  is_b_ ? step : 0,
                  problem_.c.rows,
                  problem_.n,
                  bytes,
                  batch_stride() * bytes};
        fusion.level = larger(fusion.level, by_row ? FusionLevel::broadcast : FusionLevel::scalar);
        return TILECAST_SUCCESS;
    }

    tilecast_status read_blocks() {
        if (type_.bits != 8 || has_nibbles(p_.b_dtype))
            return fail(TILECAST_UNSUPPORTED_PROBLEM, "%s has blocks, which need an 8-bit %s", name_,
                        is_b_ ? "B" : "A and B");
        if (is_b_ && problem_.b.gate_rows % scale_block != 0) {
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "with SwiGLU and block scales, the gate's %d rows must be a multiple of %d",
                        problem_.b.gate_rows, scale_block);
        }
        problem_.scale_span = scale_block;
        return read_grid(is_b_ ? ceil_div(rows_, scale_block) : rows_, scale_block, sizeof(float));
    }

    tilecast_status read_own_groups() {
        if (given_.group_size != 0 && given_.group_size != type_.group) {
            return fail(TILECAST_BAD_SIZE, "%s.group_size is %d, and that of %s is %d", name_,
                        given_.group_size, type_.name, type_.group);
        }
        problem_.scale_span = type_.group;
        return read_grid(rows_, type_.group, 1);
    }

    tilecast_status read_groups() {
        if (type_.group != 0) return read_own_groups();
        if (!is_b_ || p_.b_dtype != TILECAST_INT4 || find_dtype(p_.a_dtype)->bytes != 2) {
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "%s has groups, which need a 4-bit B and an fp16 or bf16 A", name_);
        }
        const int size = given_.group_size;
        if (size <= 0 || (size % group_multiple != 0 && size < p_.k)) {
            return fail(TILECAST_BAD_SIZE,
                        "%s.group_size is %d; it must be a positive multiple of %d, or at least k", name_,
                        size, group_multiple);
        }
        problem_.scale_span = size >= p_.k ? scale_block : power_of_two_in(size, scale_block);
        TILECAST_TRY(read_grid(rows_, size, sizeof(uint16_t)));
        problem_.b.scales.zero_points = p_.b_zero_points;
        return TILECAST_SUCCESS;
    }

    tilecast_status read_grid(int rows, int depth, int bytes) {
        const auto columns = static_cast<int>(ceil_div<int64_t>(p_.k, depth));
        if (columns > 0) TILECAST_TRY(check_data(bytes));
        const bool packed = given_.row_stride == 0 && given_.k_stride == 0;
        const int64_t row_stride = rows <= 1 ? 0 : packed ? columns : given_.row_stride;
        const int64_t k_stride = columns <= 1 ? 0 : packed ? 1 : given_.k_stride;
        if ((rows > 1 && columns > 0 && row_stride == 0) || (columns > 1 && rows > 0 && k_stride == 0))
            return fail(TILECAST_BAD_STRIDE,
                        "%s has only one of row_stride and k_stride; give both, or neither", name_);
        // Kernels count a product's scales in 32 bits.
        if ((rows - 1) * row_stride + (columns - 1) * k_stride > INT_MAX)
            return fail(TILECAST_BAD_STRIDE, "%s spans more than 2^31 elements", name_);
        (is_b_ ? problem_.b : problem_.a).scales = {.data = static_cast<const char*>(given_.data),
                                                    .zero_points = nullptr,
                                                    .batch_stride = batch_stride(),
                                                    .row_stride = static_cast<unsigned>(row_stride),
                                                    .column_stride = static_cast<unsigned>(k_stride),
                                                    .rows = rows,
                                                    .columns = columns,
                                                    .element_bytes = bytes,
                                                    .depth = Divisor::of(depth)};
        return TILECAST_SUCCESS;
    }

    tilecast_status check_data(int bytes) {
        if (given_.data == nullptr) problem_.missing = name_;
        return check_alignment(name_, given_.data, bytes);
    }

    int64_t batch_stride() const { return problem_.batch.count > 1 ? given_.batch_stride : 0; }

    const tilecast_problem& p_;
    const tilecast_scales& given_;
    const char* const name_;
    Problem& problem_;
    const bool is_b_ = &given_ != &p_.a_scales;
    const Dtype& type_ = *find_dtype(is_b_ ? p_.b_dtype : p_.a_dtype);
    const int rows_ = static_cast<int>(is_b_ ? p_.n : p_.m);
};

}  // namespace

tilecast_status read_scales(const tilecast_problem& given, Problem& problem) {
    const auto is_blank = [](const tilecast_scales& scales) {
        return scales.data == nullptr && scales.scaling == TILECAST_SCALING_NONE && scales.group_size == 0 &&
               (scales.row_stride | scales.k_stride | scales.batch_stride) == 0;
    };
    if (!is_blank(given.a_scales)) TILECAST_TRY(Side(given, given.a_scales, "a_scales", problem).read());
    if (!is_blank(given.b_scales)) TILECAST_TRY(Side(given, given.b_scales, "b_scales", problem).read());
    if (!is_blank(given.b_global_scales))
        TILECAST_TRY(Side(given, given.b_global_scales, "b_global_scales", problem).read());
    TILECAST_TRY(check_own_scales('a', given.a_dtype, given.a_scales));
    TILECAST_TRY(check_own_scales('b', given.b_dtype, given.b_scales));
    if (const Dtype& b = *find_dtype(given.b_dtype); b.group != 0 && given.b_zero_points != nullptr)
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "b_zero_points is given, and %s has none", b.name);
    if (given.b_zero_points != nullptr && given.b_scales.scaling != TILECAST_SCALING_GROUPS) {
        return fail(
            TILECAST_UNSUPPORTED_PROBLEM,
            "b_zero_points needs b_scales with TILECAST_SCALING_GROUPS; for one a row, let group_size be k");
    }
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
