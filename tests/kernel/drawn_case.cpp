#include "tests/kernel/drawn_case.hpp"

#include <algorithm>
#include <random>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

/// The standard fixes the engine's numbers but not the distributions', so this has its own.
class Dice {
public:
    Dice(uint64_t seed, uint64_t index) : engine_(std::mt19937_64(seed)() + index) {}

    /// Both ends included.
    int64_t between(int64_t least, int64_t most) {
        return least + static_cast<int64_t>(engine_() % static_cast<uint64_t>(most - least + 1));
    }
    bool one_in(int count) { return between(1, count) == 1; }

    template <class T>
    T one_of(std::initializer_list<T> values) {
        return values.begin()[between(0, std::ssize(values) - 1)];
    }

private:
    std::mt19937_64 engine_;
};

class Drawing {
public:
    Drawing(const std::vector<Instance>& table, uint64_t seed, uint64_t index)
        : dice_(seed, index),
          instance_(table[dice_.between(0, std::ssize(table) - 1)]),
          what_(case_for(instance_, {})),
          is_named_(dice_.one_in(2)) {}

    DrawnCase draw() {
        draw_size();
        draw_memory();
        what_.values = dice_.one_of({Values::integers, Values::random});
        if (has_float_c(instance_)) {
            draw_scales();
            if (!dice_.one_in(4)) draw_epilogue();
        }
        if (dice_.one_in(3)) draw_batch();
        what_.split_k = dice_.one_of({0, 0, 0, 0, 1, 2, 2, 3, static_cast<int>(dice_.between(4, 20))});
        what_.schedule = static_cast<tilecast_schedule>(dice_.between(0, TILECAST_SCHEDULE_PERSISTENT));
        what_.batch_invariant = dice_.one_in(8);
        return {what_, is_named_,
                dice_.one_of({WorkspaceSize::all, WorkspaceSize::all, WorkspaceSize::more,
                              WorkspaceSize::part, WorkspaceSize::none}),
                static_cast<int>(dice_.between(1, 7))};
    }

private:
    /// Whether only this instance's layout, and what it has code for, may be drawn.
    bool is_bound() const { return is_named_ && instance_.fallback == 0; }

    int64_t side(int64_t tile, int64_t most_tiles) {
        if (dice_.one_in(100)) return 0;
        const int64_t whole = tile * dice_.between(1, dice_.between(1, most_tiles));
        return dice_.one_of({whole, std::max<int64_t>(1, whole + dice_.between(-2, 2)),
                             dice_.between(1, whole), dice_.between(1, whole),
                             16 * dice_.between(1, (whole + 15) / 16), dice_.between(1, 17)});
    }

    /// The emulator's time goes into whole tiles, and a GPU's into the host's reference.
    void draw_size() {
        const int64_t m = instance_.block_tile[0], n = instance_.block_tile[1], k = instance_.block_tile[2];
        const bool large = dice_.one_in(32);
        const int64_t most = emulated ? std::max<int64_t>(1 << 21, 12 * m * n * k) * (large ? 4 : 1)
                                      : int64_t{1} << (large ? 28 : 25);
        const auto cost = [](int64_t size, int64_t tile) {
            // To fill or judge an element takes the host about as long as this many multiplications.
            constexpr int64_t element = 128;
            return emulated ? std::max(tile, (size + tile - 1) / tile * tile) : std::max(element, size);
        };
        // Sums of the small integers are exact up to this K, even with scales.
        constexpr int64_t longest_k = 4096;
        Size& size = what_.size;
        do {
            size = {side(m, large ? 12 : 4), side(n, large ? 12 : 4), side(k, 20)};
        } while (size.k > longest_k || cost(size.m, m) * cost(size.n, n) * cost(size.k, k) > most);
    }

    Placement placement() {
        using enum Placement;
        return dice_.one_of({aligned, aligned, packed, packed, wide, shifted, odd, halfway});
    }

    void draw_memory() {
        const auto order = [&] { return dice_.one_of({'r', 'c'}); };
        if (!is_bound() && dice_.one_in(2)) what_.orders = {order(), order(), order()};
        if (dice_.one_in(4)) what_.orders[2] = order();
        if (what_.preshuffled) what_.orders[1] = order();
        if (what_.precision->b.is_packed()) what_.orders[1] = 'c';
        if (what_.precision->a.is_packed()) what_.orders[0] = 'r';
        what_.a = placement();
        what_.b = placement();
        what_.c = placement();
    }

    void draw_scales() {
        Scales &a = what_.a_scales, &b = what_.b_scales;
        // One side is enough to need blocks.
        if (a.scaling == TILECAST_SCALING_BLOCKS && dice_.one_in(3))
            dice_.one_of({&a, &b})->scaling = TILECAST_SCALING_NONE;
        if (b.scaling == TILECAST_SCALING_GROUPS && what_.precision->b == int4) {
            const auto whole_row = static_cast<int>(std::max<int64_t>(what_.size.k, 1));
            b.group_size =
                dice_.one_of({b.group_size, b.group_size, 2 * b.group_size, 3 * b.group_size, whole_row});
            b.zero_points = dice_.one_in(2);
        }
        if (b.vary_along_k() && dice_.one_in(3))
            what_.b_global_scales.scaling = dice_.one_of({TILECAST_SCALING_TENSOR, TILECAST_SCALING_ROWS});
        for (Scales* scales : {&a, &b}) {
            if (!scales->vary_along_k() && dice_.one_in(3))
                scales->scaling = dice_.one_of({TILECAST_SCALING_TENSOR, TILECAST_SCALING_ROWS});
            scales->k_contiguous = dice_.one_in(2);
            scales->placement = placement();
            if (dice_.one_in(8)) scales->values = ScaleValues::with_zeros;
        }
    }

    void draw_epilogue() {
        Epilogue& epilogue = what_.epilogue;
        if (dice_.one_in(2))
            epilogue.alpha = dice_.one_of({small_alpha, small_alpha, 0.375F, 2.0F, 1.0F, 0.0F});
        if (dice_.one_in(2)) epilogue.bias = dice_.one_of({Bias::of_c_type, Bias::of_fp32});
        if (dice_.one_in(3)) epilogue.residual = dice_.one_of({Residual::apart, Residual::in_place});
        epilogue.bias_placement = placement();
        epilogue.residual_placement = placement();
        if (dice_.one_in(6) && (!is_bound() || takes_swiglu(instance_))) {
            epilogue.activation = dice_.one_of({TILECAST_ACTIVATION_SWIGLU, TILECAST_ACTIVATION_SWIGLU,
                                                TILECAST_ACTIVATION_GEGLU, TILECAST_ACTIVATION_GEGLU_TANH,
                                                TILECAST_ACTIVATION_SWIGLU_OAI});
            const int64_t unit = what_.b_scales.scaling == TILECAST_SCALING_BLOCKS ? 2 * scale_block : 2;
            what_.size.n = (what_.size.n + unit - 1) / unit * unit;
            return;
        }
        if (dice_.one_in(4)) epilogue.beta = dice_.one_of({1.0F, -0.75F, 0.5F, 0.0F});
        if (dice_.one_in(2)) {
            epilogue.activation = dice_.one_of({TILECAST_ACTIVATION_RELU, TILECAST_ACTIVATION_GELU,
                                                TILECAST_ACTIVATION_GELU_TANH, TILECAST_ACTIVATION_SILU,
                                                TILECAST_ACTIVATION_RELU2});
        }
    }

    void draw_batch() {
        Batch& batch = what_.batch;
        batch = {.shares_a = dice_.one_in(4),
                 .shares_b = dice_.one_in(4),
                 .shares_the_rest = dice_.one_in(4),
                 .aligned = !dice_.one_in(4)};
        const bool takes_groups = !is_bound() || (instance_.layout[0] == 'r' && instance_.layout[2] == 'r');
        if (!takes_groups || dice_.one_in(2)) {
            batch.count = dice_.between(1, 3);
            return;
        }
        // Some groups are empty, and some rows may be left to none.
        batch.masked = dice_.one_in(3);
        if (batch.masked && dice_.one_in(2)) batch.typical_rows = static_cast<int>(dice_.between(1, 40));
        int64_t left = what_.size.m;
        for (int64_t groups = dice_.between(1, 5); groups > 0; --groups) {
            const int64_t rows = groups == 1 && dice_.one_in(2) ? left
                                 : dice_.one_in(4)              ? 0
                                                                : dice_.between(0, left);
            batch.group_rows.push_back(static_cast<int32_t>(rows));
            if (!batch.masked) left -= rows;
        }
    }

    Dice dice_;
    const Instance& instance_;
    Case what_;
    bool is_named_;
};

}  // namespace

DrawnCase draw_case(const std::vector<Instance>& table, uint64_t seed, uint64_t index) {
    return Drawing(table, seed, index).draw();
}

}  // namespace tilecast::support
