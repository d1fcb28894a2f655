// Choosing among registers at run time.
#pragma once

#include <tilecast/core/compiler.hpp>

namespace tilecast {

// As std::make_integer_sequence, whose header would add a tenth to an instance's compile time.
template <class T, T... Values>
struct Sequence {};
template <int Count>
#if __has_builtin(__make_integer_seq)
using Below = __make_integer_seq<Sequence, int, Count>;
#else
using Below = Sequence<int, __integer_pack(Count)...>;
#endif

template <int Known, class Body>
TILECAST_DEVICE void branch_for(Body& body) {
    body.template operator()<Known>();
    TILECAST_END_BRANCH(Known);
}

template <class Body, int... Known>
TILECAST_DEVICE void with_known(int index, Body body, Sequence<int, Known...> /*all*/) {
    ((index == Known ? branch_for<Known>(body) : void()), ...);
}

/// Calls `body.operator()<index>()`, for an index below `Count`. Registers cannot be indexed, so each value
/// gets a branch of its own. The optimiser would fold a loop of such branches back into an array in memory.
template <int Count, class Body>
TILECAST_DEVICE void with_known(int index, Body body) {
    with_known(index, body, Below<Count>{});
}

template <class Body, int... Known>
TILECAST_DEVICE void for_each_known(Body body, Sequence<int, Known...> /*all*/) {
    (body(Known), ...);
}

/// Calls `body(index)` for each index below `Count`. A compiler may leave a long loop rolled in spite of a
/// pragma, and then keeps the arrays that it indexes in memory. The emulator compiles faster with a loop.
template <int Count, class Body>
TILECAST_DEVICE void for_each_known(Body body) {
    if constexpr (compiles_for_gpu) {
        for_each_known(body, Below<Count>{});
    } else {
        for (int index = 0; index < Count; ++index) body(index);
    }
}

template <class Body, int... Known>
TILECAST_DEVICE bool all_known(Body body, Sequence<int, Known...> /*all*/) {
    return (body(Known) && ...);
}

/// As for_each_known(), until `body` returns false. Returns whether it never did.
template <int Count, class Body>
TILECAST_DEVICE bool all_known(Body body) {
    return all_known(body, Below<Count>{});
}

/// Calls `body(first, run)` for each run of `Length` values, in a loop that is compiled once. The values move
/// up to the front, since registers cannot be indexed.
template <int Length, class T, int Count, class Body>
TILECAST_DEVICE void for_each_rolled(T (&values)[Count], Body body) {
    TILECAST_NO_UNROLL
    for (int first = 0; first < Count; first += Length) {
        Vector<T, Length> run;
        TILECAST_UNROLL
        for (int i = 0; i < Length; ++i) run[i] = values[i];
        body(first, run);
        TILECAST_UNROLL
        for (int i = Length; i < Count; ++i) values[i - Length] = values[i];
    }
}

}  // namespace tilecast
