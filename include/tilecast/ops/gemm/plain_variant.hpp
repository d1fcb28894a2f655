// A second copy of a kernel's code, for the products that need none of its rarer parts.
//
// ptxas leaves those parts in line. A short kernel runs from a cold instruction cache, where each jump over
// one of them costs about a tenth of a microsecond.
#pragma once

#include <tilecast/ops/gemm/fusion.hpp>

namespace tilecast {

/// It runs only if GemmArguments::is_plain.
template <class Config>
struct PlainVariant : Config {
    static constexpr bool plain_variant = true;
};

template <class Config>
inline constexpr bool is_plain_variant = requires { Config::plain_variant; };

/// A functor makes no product plain.
template <class Config>
inline constexpr bool has_plain_variant =
    !is_plain_variant<Config> && same_type<FunctorOf<Config>, NoFunctor>;

template <class Part>
struct PlainPart;
template <template <class> class Part, class Config>
struct PlainPart<Part<Config>> {
    using Type = Part<PlainVariant<Config>>;
};
/// The same pipeline or epilogue for the PlainVariant.
template <class Part>
using PlainOf = typename PlainPart<Part>::Type;

}  // namespace tilecast
