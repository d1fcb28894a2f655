// A product as selection sees it: its sizes, types, alignment and options, without the pointers.
#pragma once

#include <optional>

#include "ops/gemm/check/problem.hpp"
#include "tuning/problem_key.hpp"

namespace tilecast::TILECAST_BACKEND {

class Catalog;

/// What selection knows of an operand's place in memory.
struct Operand {
    Major major;
    /// Bytes between its lines, up to the largest value. Zero if they are not aligned, and need repacking.
    uint32_t stride;

    bool operator==(const Operand&) const = default;
};

/// All that the choice of a plan depends on. Equal descriptions get equal plans, and so equal bits.
struct GemmDesc {
    const tilecast_library* library;
    const InstanceRow* instance;  ///< the one demanded, if any
    const char* functor;          ///< the table's own string, if one is named
    uint64_t workspace_bytes;
    uint64_t tuning_version;
    int device;
    int m, n, k;           ///< M is the typical one, for masked groups
    int masked_rows = 0;   ///< the M that masked groups have room for; otherwise 0
    int gathers_from = 0;  ///< the rows in memory of a gathered A; otherwise 0
    int a_dtype, b_dtype, c_dtype;
    Operand a, b;
    int batches = 1;      ///< or groups
    uint16_t scale_span;  ///< as in Problem
    bool column_major_c, aligned_c;
    bool grouped;  ///< whether groups share out the rows
    bool gated, batch_invariant;
    bool batched_a, batched_b;  ///< whether each product has its own
    bool has_zero_points, keeps_partials;
    uint8_t schedule;
    int split_k;
    TargetName b_target{};  ///< for which B was preshuffled; empty if it is plain

    bool has_preshuffled_b() const { return b_target[0] != '\0'; }
    /// Whether only the device knows how many rows each product has.
    bool has_counts() const { return grouped || masked_rows != 0; }
    int most_rows() const { return masked_rows != 0 ? masked_rows : m; }
    /// Of C's M x N: groups share one.
    int products() const { return grouped ? 1 : batches; }
    bool operator==(const GemmDesc&) const = default;
};

/// Finds the named instance and functor. It leaves the device and the tuning table's version 0.
tilecast_status describe_gemm(const Catalog& catalog, const Problem& problem, GemmDesc& desc);

/// The same product as B · Aᵀ into C's transpose, where that makes C row-major and nothing else in the
/// problem ties the operands to their places.
std::optional<GemmDesc> transposed(const GemmDesc& desc);

/// One description for all that differ only in what a batch-invariant product's bits may not depend on: M,
/// the batch, the orders of A and C, strides, alignment and the workspace.
GemmDesc typical(const GemmDesc& desc);

/// The problem as tuning tables and the log know it.
ProblemKey key_of(const GemmDesc& desc);

}  // namespace tilecast::TILECAST_BACKEND
