// Converting a 4-bit B for the register operand of wgmma or mma.sync, where each register is a pair of
// neighbours along K: one byte. Each format's type has these members:
//
//   groups, Loaded                how many neighbouring groups' scales are loaded at once, and in what form
//   Terms, terms_of(loaded)       the form in which those wait in shared memory
//   of_group(terms, group)        those of one group, as convert() takes them
//   has_fast_path                 whether there is a quicker conversion for a B without zero points
//   convert(word, byte, terms)    the register for that byte of the word
//   has_outliers                  whether some groups' registers then need `corrected(register, terms)`. That
//                                 leaves the others as they are. `has_outlier(terms)` takes any OR of terms.
//   remaining_factor              what the accumulators must be multiplied by in the end
#pragma once

#include <tilecast/ops/gemm/weights/float4_operand.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>
#include <tilecast/ops/gemm/weights/int4_operand.hpp>

namespace tilecast {

template <class Config>
using WeightOperand =
    Either<is_float4<typename Config::B>, Float4Operand<typename Config::A, typename Config::B>,
           Int4Operand<typename Config::A>>;

}  // namespace tilecast
