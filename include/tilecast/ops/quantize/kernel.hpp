// Cuts a matrix down to 8 or 4 bits, with a scale for each row or each block of a row, or with one that is
// given.
//
// A team holds its span in registers while it agrees on the scale, so memory is read once. Only a span that
// is too long for that takes several rounds, all but one of which are read twice.
//
// Magnitudes are compared by their bits. Those order as the values do, with infinity and NaN on top, where
// fmax would pass over a NaN.
#pragma once

#include <tilecast/ops/quantize/arguments.hpp>
#include <tilecast/ops/quantize/narrow.hpp>
#include <tilecast/tile/loader.hpp>
#include <tilecast/tile/widen.hpp>

namespace tilecast {

struct QuantizeKernel {
    using Arguments = QuantizeArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;
    static constexpr int resident = 2;  // so that one block computes while another loads

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        const int shift = arguments.team_shift, team = 1 << shift, member = arch::thread_id() & (team - 1);
        const unsigned span = arch::block_id() * (threads >> shift) + (arch::thread_id() >> shift);
        const unsigned turn = arguments.row_spans.quotient(span);
        const auto row = static_cast<int>(arguments.row_teams.quotient(turn));
        const auto index = static_cast<int>(arguments.row_spans.remainder(span));
        const bool exists = row < arguments.in.rows;
        const int start = index * arguments.span_length;
        const int end = exists ? smaller(start + arguments.span_length, arguments.in.columns) : 0;
        const int round_length = team * count;
        const int last_round = larger(arguments.span_length - 1, 0) / (piece * held) >> shift;
        arch::grid_dependency_wait();
        const int copies = static_cast<int>(arguments.row_teams.quotient(arguments.scattered.copies));
        const auto row_of = [&](int copy) TILECAST_INLINE {
            return OptionallyGatheredRows{arguments.scattered.indices}(static_cast<int>(turn) * copies +
                                                                       copy);
        };
        const int first_out_row = exists ? row_of(0) : 0;

        unsigned largest = 0, code = 0;
        float scale = 1;
        // Down to round 0 for the scale, and from there up again for the codes.
        TILECAST_NO_UNROLL
        for (int step = -last_round; step <= last_round; ++step) {
            const int column = start + larger(step, -step) * round_length + member * piece;
            const Share share{exists ? row : 0, start, end, column, team * piece};
            float values[count];
            read(arguments, share, values);
            if (step <= 0) largest = largest_magnitude(values, largest);
            if (arguments.is_static) {
                scale = arch::load_global<float>(arguments.scales.data);
                clamp(values, arguments.format.largest * __builtin_fabsf(scale));
            } else if (arguments.is_e8m0) {
                code = e8m0_for(largest, arguments.format);
                scale = e8m0_as_fp32(code);
            } else if (step == 0) {
                scale = scale_for(largest_in_team(largest, team, shared), arguments.format);
            }
            if (step < 0 || !exists) continue;
            divide(values, scale);
            unsigned words[count / 4];
            narrow(values, arguments.format, words);
            TILECAST_NO_UNROLL
            for (int copy = 0; copy < copies; ++copy) {
                const int to = copy == 0 ? first_out_row : row_of(copy);
                write(arguments, share, to, words);
                if (arguments.is_static || step > 0 || member > 0) continue;
                char* const at = arguments.scales.data + to * arguments.scales_row_stride +
                                 index * arguments.scales_k_stride;
                arguments.is_e8m0 ? arch::store_global(at, static_cast<uint8_t>(code))
                                  : arch::store_global(at, scale);
            }
        }
    }

private:
    static constexpr int piece = Arguments::piece, held = Arguments::held, count = piece * held;

    /// A thread's pieces in one round.
    struct Share {
        int row, start, end;  ///< of the span
        int first_column, column_step;

        TILECAST_DEVICE int column(int i) const { return first_column + i * column_step; }
    };

    static TILECAST_DEVICE bool is_aligned(const char* address, unsigned bytes) {
        return reinterpret_cast<uintptr_t>(address) % bytes == 0;
    }

    /// Past the span's end come zeros, or its first values again. Neither changes its scale.
    template <class T>
    static TILECAST_DEVICE void load(const Matrix& in, const Share& share,
                                     Words<4> (&vectors)[count * sizeof(T) / vector_bytes]) {
        constexpr int length = vector_bytes / sizeof(T), per_piece = piece / length;
        const char* const row = in.at(share.row, 0);
        const auto column = [&](int v) TILECAST_INLINE {
            return share.column(v / per_piece) + v % per_piece * length;
        };
        bool whole = is_aligned(row, vector_bytes) && share.start + length <= share.end;
        TILECAST_UNROLL
        for (int v = 0; v < count / length; ++v)
            whole = whole && (column(v) >= share.end || column(v) + length <= share.end);
        // A branch between the loads of vectors would wait for each of them.
        if (whole) {
            TILECAST_UNROLL
            for (int v = 0; v < count / length; ++v) {
                const int inside = column(v) < share.end ? column(v) : share.start;
                vectors[v] = arch::load_global<Words<4>>(row + inside * sizeof(T));
            }
        } else {
            TILECAST_UNROLL
            for (int v = 0; v < count / length; ++v)
                vectors[v] = gather<T>(row + column(v) * sizeof(T), sizeof(T), share.end - column(v));
        }
    }

    static TILECAST_DEVICE void read(const Arguments& arguments, const Share& share, float (&values)[count]) {
        if (arguments.in.element_bytes == sizeof(float)) {
            Words<4> vectors[count / 4];
            load<uint32_t>(arguments.in, share, vectors);
            TILECAST_UNROLL
            for (int i = 0; i < count; ++i) values[i] = bit_cast<float>(unsigned{vectors[i / 4][i % 4]});
            return;
        }
        Words<4> vectors[count / 8];
        load<uint16_t>(arguments.in, share, vectors);
        if (arguments.in_is_bf16) {
            TILECAST_UNROLL
            for (int i = 0; i < count; ++i)
                values[i] = arch::unpack<bf16>(vectors[i / 8][i % 8 / 2], i % 2 == 1);
        } else {
            TILECAST_UNROLL
            for (int i = 0; i < count; ++i)
                values[i] = arch::unpack<fp16>(vectors[i / 8][i % 8 / 2], i % 2 == 1);
        }
    }

    static TILECAST_DEVICE unsigned largest_magnitude(const float (&values)[count], unsigned largest) {
        constexpr unsigned all_but_sign = 0x7fffffff;
        TILECAST_UNROLL
        for (const float value : values) largest = larger(largest, bit_cast<unsigned>(value) & all_but_sign);
        return largest;
    }

    /// Of `length` magnitudes in shared memory: a power of two of them, from 4 on, that includes `slot`.
    static TILECAST_DEVICE unsigned largest_around(unsigned shared, int slot, int length) {
        const unsigned first = shared + (slot & -length) * sizeof(float);
        unsigned largest = 0;
        TILECAST_NO_UNROLL
        for (int i = 0; i < length; i += 4) {
            const auto four = arch::load_shared<Words<4>>(first + i * sizeof(float));
            TILECAST_UNROLL
            for (int j = 0; j < 4; ++j) largest = larger(largest, unsigned{four[j]});
        }
        return largest;
    }

    /// A team that fits any wave needs no barrier. A larger one meets in squads first.
    static TILECAST_DEVICE unsigned largest_in_team(unsigned largest, int team, unsigned shared) {
        constexpr int smallest_wave = 32, squad = 16;
        const int thread = arch::thread_id();
        arch::store_shared(shared + thread * sizeof(float), largest);
        arch::wave_barrier();
        largest = largest_around(shared, thread, team <= smallest_wave ? team : squad);
        if (team <= smallest_wave) return largest;

        const unsigned squads = shared + threads * sizeof(float);
        if (thread % squad == 0) arch::store_shared(squads + thread / squad * sizeof(float), largest);
        arch::barrier();
        return largest_around(squads, thread / squad, team / squad);
    }

    /// A normal number, so that its reciprocal is finite. Not every format has a code for an infinity or a
    /// NaN, so it is the scale that carries those into the product.
    static TILECAST_DEVICE float scale_for(unsigned magnitude, const ByteFormat& format) {
        constexpr float smallest_normal = 0x1p-126F;
        constexpr unsigned infinity = 0x7f800000, quiet_nan = 0x7fc00000;
        if (magnitude >= infinity) return bit_cast<float>(unsigned{quiet_nan});
        const auto largest = bit_cast<float>(magnitude);
        return largest == 0 ? 1 : __builtin_fmaxf(largest / format.largest, smallest_normal);
    }

    /// The least power of two with which no value is clipped.
    static TILECAST_DEVICE unsigned e8m0_for(unsigned magnitude, const ByteFormat& format) {
        constexpr int fraction_bits = 23, bias = 127, infinity = 0x7f800000, nan = 255;
        const int excess = static_cast<int>(magnitude) - bit_cast<int>(format.largest);
        const int exponent = (excess + (1 << fraction_bits) - 1) >> fraction_bits;
        return magnitude >= infinity ? nan : larger(0, bias + exponent);
    }

    /// Keeps a NaN. What lies beyond a static scale's range would otherwise overflow in divide().
    static TILECAST_DEVICE void clamp(float (&values)[count], float limit) {
        TILECAST_UNROLL
        for (float& value : values) value = value > limit ? limit : value < -limit ? -limit : value;
    }

    /// A product with the reciprocal can be a last place off, and so land on the other side of a tie between
    /// two codes. Its remainder corrects it, for a fraction of a division's cost.
    static TILECAST_DEVICE void divide(float (&values)[count], float scale) {
        const float reciprocal = 1 / scale;
        TILECAST_UNROLL
        for (float& value : values) {
            const float guess = value * reciprocal, excess = arch::multiply_add(guess, scale, -value);
            value = arch::multiply_add(-excess, reciprocal, guess);
        }
    }

    static TILECAST_DEVICE void write(const Arguments& arguments, const Share& share, int out_row,
                                      const unsigned (&words)[count / 4]) {
        char* const row = arguments.out.at(out_row, 0);
        TILECAST_UNROLL
        for (int i = 0; i < count / 4; i += 2) {
            const int column = share.column(i / 2), left = share.end - column;
            if (arguments.format.is_packed) {
                write_nibbles(row + column / 2, left, words[i], words[i + 1]);
                continue;
            }
            if (left >= piece && is_aligned(row, piece)) {
                arch::store_global(row + column, Words<2>{words[i], words[i + 1]});
                continue;
            }
            uint64_t codes = uint64_t{words[i + 1]} << 32 | words[i];
            TILECAST_NO_UNROLL
            for (int j = 0; j < smaller(left, piece); ++j, codes >>= 8)
                arch::store_global(row + column + j, static_cast<uint8_t>(codes));
        }
    }

    /// Up to a piece of codes, each given in a byte whose top bit is its sign.
    static TILECAST_DEVICE void write_nibbles(char* first, int left, unsigned low, unsigned high) {
        const auto nibbles = [](unsigned bytes) TILECAST_INLINE {
            return (bytes & in_each_byte(7)) | (bytes >> 4 & in_each_byte(8));
        };
        unsigned codes = nibbles(arch::pick_bytes(low, high, 0x06040200)) |
                         nibbles(arch::pick_bytes(low, high, 0x07050301)) << 4;
        if (left >= piece && is_aligned(first, sizeof(codes))) return arch::store_global(first, codes);
        TILECAST_NO_UNROLL
        for (int j = 0; 2 * j < smaller(left, piece); ++j, codes >>= 8)
            arch::store_global(first + j, static_cast<uint8_t>(codes));
    }
};

}  // namespace tilecast
