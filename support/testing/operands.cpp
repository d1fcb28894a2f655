#include "support/testing/operands.hpp"

#include <stdexcept>
#include <utility>

#include "support/preshuffled.hpp"

namespace tilecast::support {
namespace {

/// Each argument has a sequence of random numbers of its own in each product.
enum class Seed {
    a = 1,
    b,
    c,
    a_scales,
    b_scales,
    zero_points,
    bias,
    residual,
    row_terms,
    b_global_scales,
    count
};

uint64_t seed_of(Seed argument, int64_t product) {
    return static_cast<uint64_t>(argument) + product * static_cast<uint64_t>(Seed::count);
}

/// A 4-bit A has an even K.
Case with_whole_bytes(Case what) {
    if (what.precision->a.is_packed()) what.size.k += what.size.k % 2;
    return what;
}

Gemm lay_out(const Case& what) {
    Gemm gemm(*what.precision, what.size, what.orders);
    gemm.a = placed(gemm.a, what.a);
    gemm.b = placed(gemm.b, what.b);
    gemm.c = placed(Layout::packed(gemm.c.type, what.size.m, what.c_columns(), gemm.c.row_major), what.c);
    return gemm;
}

int64_t copies(const Case& what, bool shared) { return shared ? 1 : what.batch.products(); }

/// For 8-bit floats, 128 products stay within 2^11, and so are exact even in 14-bit accumulators.
int largest_small_integer(const Precision& precision) {
    if (!precision.a.is_8_bit_float()) return 7;
    return precision.b == int4 ? 2 : 4;
}

void fill_factor(HostMatrix& matrix, const Case& what, uint64_t seed) {
    const DataType& type = matrix.layout().type;
    if (type.is_packed() && type != int4) {
        matrix.fill([seed, format = type.format](int64_t i) {
            return format.decode(static_cast<uint32_t>(8 + uniform_whole(seed, i, 8)));
        });
    } else if (type == int4 || (type == int8 && what.values == Values::random)) {
        matrix.fill([seed, reach = random_reach(type, what.precision->c)](int64_t i) {
            return uniform_whole(seed, i, reach);
        });
    } else if (what.values == Values::integers) {
        matrix.fill([seed, largest = largest_small_integer(*what.precision)](int64_t i) {
            return round_to_whole(largest * uniform(seed, i));
        });
    } else {
        matrix.fill([seed](int64_t i) { return 2 * uniform(seed, i); });
    }
}

/// What the epilogue adds: from -4 to 4, and in quarters unless the values are random.
void fill_terms(Stack& stack, const Case& what, Seed argument) {
    for (int64_t product = 0; product < stack.count(); ++product) {
        stack[product].fill([&what, seed = seed_of(argument, product)](int64_t i) {
            return what.values == Values::random ? 4 * uniform(seed, i) : uniform_whole(seed, i, 16) / 4;
        });
    }
    stack.upload();
}

Layout layout_of(const Scales& scales, const Case& what, bool of_b) {
    const auto count = [](int64_t size, int64_t unit) { return (size + unit - 1) / unit; };
    const int64_t rows = of_b ? what.size.n : what.size.m;
    const int64_t k = what.size.k;
    switch (scales.scaling) {
        case TILECAST_SCALING_BLOCKS:
            return Layout::packed(fp32, of_b ? count(rows, scale_block) : rows, count(k, scale_block),
                                  scales.k_contiguous);
        case TILECAST_SCALING_GROUPS:
            // E8M0 is held as e4m3's codes, whose poison is a NaN in both.
            if (const int group = (of_b ? what.precision->b : what.precision->a).group; group != 0)
                return Layout::packed(e4m3, rows, count(k, group), scales.k_contiguous);
            return Layout::packed(what.precision->a, rows, count(k, scales.group_size), scales.k_contiguous);
        default:
            return Layout::packed(fp32, scales.scaling == TILECAST_SCALING_ROWS ? rows : 1, 1,
                                  scales.k_contiguous);
    }
}

/// The count is prime, so that a scale taken from a power of two away is always a wrong one. None is 1.
constexpr double coarse_scales[] = {0.5,  -1.25, 1.75,  -0.25, 0.75,  -1.5, 1.25,
                                    -0.5, 0.25,  -1.75, 1.5,   -0.75, -1};

/// From 1/4 to 4, and a prime count too.
constexpr uint8_t e8m0_scales[] = {126, 128, 125, 127, 129};

void fill_scales(Stack& stack, const Scales& scales, bool is_e8m0, Seed argument) {
    const ScaleValues values = scales.values;
    const Layout& layout = stack.layout();
    const int64_t period = values == ScaleValues::repeated ? (layout.columns + 1) / 2 : layout.columns;
    for (int64_t product = 0; product < stack.count(); ++product) {
        const uint64_t seed = seed_of(argument, product);
        for (int64_t row = 0; row < layout.rows; ++row) {
            for (int64_t column = 0; column < layout.columns; ++column) {
                double scale = coarse_scales[(row + 5 * column + seed) % std::size(coarse_scales)];
                if (values == ScaleValues::with_zeros && (row + column + seed) % 3 == 0) scale = 0;
                if (values == ScaleValues::fine || values == ScaleValues::repeated)
                    scale = 0.75 + uniform(seed, row * period + column % period) / 4;
                stack[product].set(row, column, scale);
                if (is_e8m0) {
                    const uint64_t at = row + 2 * (column % period) + seed;
                    stack[product].set_code(row, column, e8m0_scales[at % std::size(e8m0_scales)]);
                }
                if (scales.codes) stack[product].set_code(row, column, scales.codes(row, column));
            }
        }
    }
    stack.upload();
}

tilecast_scales describe(const Scales& scales, const std::optional<Stack>& stack) {
    if (!stack) return {};
    const bool is_default = scales.k_contiguous && scales.placement == Placement::packed;
    return {.data = stack->data(),
            .scaling = scales.scaling,
            .group_size = scales.group_size,
            .row_stride = is_default ? 0 : stack->layout().row_step(),
            .k_stride = is_default ? 0 : stack->layout().column_step(),
            .batch_stride = stack->batch_stride()};
}

}  // namespace

Operands::Operands(const Stream& stream, const Case& described)
    : what(with_whole_bytes(described)),
      gemm(lay_out(what)),
      a(stream, gemm.a, what.a, copies(what, what.batch.shares_a || what.batch.shares_rows()),
        what.batch.aligned),
      b(stream, gemm.b, what.b, copies(what, what.batch.shares_b), what.batch.aligned),
      c(stream, gemm.c, what.c, copies(what, what.batch.shares_rows()), what.batch.aligned),
      stream_(&stream) {
    fill_factors();
    add_scales();
    add_epilogue();
    if (what.batch.is_grouped()) {
        group_rows = make(Layout::packed(int32, 1, what.batch.products()), Placement::shifted, true);
        regroup(what.batch.group_rows);
    }
    if (what.preshuffled) preshuffle();
}

Stack Operands::make(const Layout& packed, Placement placement, bool shared) const {
    return {*stream_, placed(packed, placement), placement, copies(what, shared), what.batch.aligned};
}

void Operands::fill_factors() {
    for (int64_t i = 0; i < what.batch.products(); ++i) {
        if (what.inputs) {
            what.inputs(a[i], b[i]);
            continue;
        }
        if (i < a.count()) fill_factor(a[i], what, seed_of(Seed::a, i));
        if (i < b.count()) fill_factor(b[i], what, seed_of(Seed::b, i));
    }
    a.upload();
    b.upload();
}

void Operands::add_scales() {
    const bool shared = what.batch.shares_the_rest;
    const auto add = [&](std::optional<Stack>& stack, Scales scales, Seed argument, bool is_shared) {
        if (scales.scaling == TILECAST_SCALING_NONE) return;
        const bool of_b = argument != Seed::a_scales;
        stack = make(layout_of(scales, what, of_b), scales.placement, is_shared);
        if (what.values == Values::random && scales.values == ScaleValues::coarse)
            scales.values = ScaleValues::fine;
        const DataType& type = of_b ? what.precision->b : what.precision->a;
        fill_scales(*stack, scales, scales.vary_along_k() && type.has_e8m0_scales(), argument);
    };
    const bool follow_groups = what.batch.shares_rows() && what.a_scales.scaling != TILECAST_SCALING_TENSOR;
    add(a_scales, what.a_scales, Seed::a_scales, shared || follow_groups);
    add(b_scales, what.b_scales, Seed::b_scales, shared);
    add(b_global_scales, what.b_global_scales, Seed::b_global_scales, shared);
    if (!b_scales || !what.b_scales.zero_points) return;

    Stack& zeros = zero_points.emplace(*stream_, *b_scales, int8, what.b_scales.placement);
    for (int64_t product = 0; product < zeros.count(); ++product) {
        zeros[product].fill([seed = seed_of(Seed::zero_points, product)](int64_t i) {
            return round_to_whole(8 + 8.49 * uniform(seed, i));
        });
    }
    zeros.upload();
}

void Operands::add_epilogue() {
    const Epilogue& epilogue = what.epilogue;
    const bool shared = what.batch.shares_the_rest;
    // Where it is not read, C stays poison, except that rows which no group takes must show a written NaN.
    if (epilogue.beta.value_or(0) != 0 || epilogue.residual == Residual::in_place || what.batch.is_grouped())
        fill_terms(c, what, Seed::c);
    if (epilogue.bias != Bias::none) {
        bias = make(Layout::packed(epilogue.bias == Bias::of_fp32 ? fp32 : gemm.c.type, 1, what.size.n),
                    epilogue.bias_placement, shared);
        fill_terms(*bias, what, Seed::bias);
        if (epilogue.bias_values) {
            (*bias)[0].fill(epilogue.bias_values);
            bias->upload();
        }
    }
    if (epilogue.residual == Residual::apart) {
        residual = make(Layout::packed(gemm.c.type, gemm.c.rows, gemm.c.columns, gemm.c.row_major),
                        epilogue.residual_placement, shared || what.batch.shares_rows());
        fill_terms(*residual, what, Seed::residual);
    }
    if (what.functor == Functor::stamp) {
        row_terms = make(Layout::packed(fp32, 1, what.size.m), Placement::packed, true);
        fill_terms(*row_terms, what, Seed::row_terms);
        stamp = {-0.5F, reinterpret_cast<const float*>(row_terms->data())};
    }
}

void Operands::preshuffle() {
    Weights weights = weights_of(plain_problem());
    const size_t bytes = preshuffled_bytes(weights, descriptor_);
    const size_t pitch = bytes + 16;
    preshuffled_pitch_ = b.count() > 1 ? static_cast<int64_t>(pitch * 8 / gemm.b.type.format.bits()) : 0;
    const GuardedBuffer& out =
        preshuffled_b_.emplace(*stream_, (b.count() - 1) * pitch + bytes, 0, gemm.b.type.format.poison());
    for (int64_t i = 0; i < b.count(); ++i) {
        weights.b = b.data(i);
        check(library().preshuffle(weights, out.data() + i * pitch, bytes, descriptor_, stream_->get()));
    }
}

void Operands::regroup(const std::vector<int32_t>& rows) {
    if (!group_rows || rows.size() != what.batch.group_rows.size())
        throw std::logic_error("the count of groups is fixed");
    what.batch.group_rows = rows;
    (*group_rows)[0].fill([&](int64_t i) { return rows[i]; });
    group_rows->upload();
}

Problem Operands::plain_problem() const {
    Problem problem = gemm.problem(a.data(), b.data(), c.data());
    problem.n = what.size.n;
    problem.instance = what.instance;
    problem.split_k = what.split_k;
    problem.schedule = what.schedule;
    return problem;
}

Problem Operands::problem() const {
    Problem problem = plain_problem();
    problem.batch_invariant = what.batch_invariant ? 1 : 0;
    problem.batch_count = what.batch.is_grouped() ? what.batch.products() : what.batch.count;
    problem.masked_groups = what.batch.masked ? 1 : 0;
    problem.typical_rows = what.batch.typical_rows;
    problem.a_batch_stride = a.batch_stride();
    problem.b_batch_stride = preshuffled_b_ ? preshuffled_pitch_ : b.batch_stride();
    problem.c_batch_stride = c.batch_stride();
    if (preshuffled_b_) use_preshuffled(problem, descriptor_, preshuffled_b_->data());
    if (group_rows) problem.group_rows = reinterpret_cast<const int32_t*>(group_rows->data());

    problem.a_scales = describe(what.a_scales, a_scales);
    problem.b_scales = describe(what.b_scales, b_scales);
    problem.b_global_scales = describe(what.b_global_scales, b_global_scales);
    if (zero_points) problem.b_zero_points = reinterpret_cast<const uint8_t*>(zero_points->data());

    const Epilogue& epilogue = what.epilogue;
    if (epilogue.alpha) problem.alpha = &*epilogue.alpha;
    if (epilogue.beta) problem.beta = &*epilogue.beta;
    problem.activation = epilogue.activation;
    if (bias) {
        problem.bias = bias->data();
        problem.bias_dtype = epilogue.bias == Bias::of_fp32 ? TILECAST_FP32 : 0;
        problem.bias_batch_stride = bias->batch_stride();
    }
    if (epilogue.residual != Residual::none) {
        const Stack& stack = residual ? *residual : c;
        problem.residual = stack.data();
        problem.residual_stride =
            residual && epilogue.residual_placement == Placement::packed ? 0 : stack.layout().stride;
        problem.residual_batch_stride = stack.batch_stride();
    }
    problem.functor = name_of(what.functor);
    if (what.functor == Functor::stamp) {
        problem.functor_arguments = &stamp;
        problem.functor_arguments_bytes = sizeof(stamp);
    }
    return problem;
}

const char* Operands::changed_input() const {
    if (!a.is_unchanged()) return "A";
    if (!b.is_unchanged()) return "B";
    if (preshuffled_b_ && !preshuffled_b_->guards_are_intact()) return "the preshuffled B";
    for (const auto& [name, stack] : {std::pair{"a_scales", &a_scales},
                                      {"b_scales", &b_scales},
                                      {"b_global_scales", &b_global_scales},
                                      {"b_zero_points", &zero_points},
                                      {"the bias", &bias},
                                      {"the residual", &residual},
                                      {"group_rows", &group_rows}}) {
        if (*stack && !(*stack)->is_unchanged()) return name;
    }
    return nullptr;
}

}  // namespace tilecast::support
