#include "examples/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <iostream>
#include <limits>

#include "support/layout.hpp"
#include "support/text.hpp"

namespace tilecast::examples {
namespace {

using support::concat;

/// CK's flags have one dash where CLI11 wants two. It also wants them last first.
std::vector<std::string> with_two_dashes(int argc, const char* const* argv) {
    std::vector<std::string> words;
    for (int i = argc - 1; i > 0; --i) {
        const std::string word = argv[i];
        const bool flag =
            word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0;
        if (flag && word.find('=') == word.size() - 1) throw BadFlag(word + " needs a value");
        words.push_back(flag ? "-" + word : word);
    }
    return words;
}

std::string with_one_dash(std::string text) {
    for (size_t at = 0; (at = text.find("--", at)) != std::string::npos; ++at) text.erase(at, 1);
    return text;
}

/// Decimal only: CLI11 by itself would read 010 as eight.
CLI::Validator whole_number(int64_t least, int64_t most = std::numeric_limits<int>::max()) {
    const auto convert = [=](std::string& text) {
        int64_t value = 0;
        const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
        if (error != std::errc{} || stop != text.data() + text.size() || value < least || value > most) {
            return concat("'", text, "' is not a whole number from ", least, " to ", most);
        }
        text = std::to_string(value);
        return std::string();
    };
    return {convert, ""};
}

CLI::Validator tolerance() {
    const auto check = [](const std::string& text) {
        char* stop = nullptr;
        const double value = std::strtod(text.c_str(), &stop);
        const bool good = !text.empty() && *stop == '\0' && std::isfinite(value) && value >= 0;
        return good ? std::string() : concat("'", text, "' is not a number of 0 or more");
    };
    return {check, ""};
}

/// Whether or not this library has kernels for it.
CLI::Validator precision_name(const Program& program) {
    const auto convert = [&program](std::string& text) {
        if (text == "pk_int4_t") text = "fp16i4";
        if (text == "int4") text = program.b_form == BForm::preshuffled ? "fp8i4" : "fp16i4";
        if (support::parse_precision(text) != nullptr) return std::string();
        return concat(
            "'", text,
            "' is no precision; write fp16, bf16, fp8, bf8 or int8, one of these with i4 for an int4 "
            "B, or the types of A, B and C, as in fp8_fp8_bf16");
    };
    return {convert, ""};
}

Options defaults_of(Example example) {
    Options options;
    const auto set = [&](support::Size size, const char* prec) {
        options.m = size.m;
        options.n = size.n;
        options.k = size.k;
        options.prec = prec;
        options.validation = Validation::cpu;
    };
    switch (example) {
        case Example::gemm:
            break;
        case Example::batched_gemm:
            set({512, 1024, 2048}, "fp16");
            options.batch_count = 8;
            options.jsonfile = "cktile_batched_gemm.json";
            break;
        case Example::flatmm:
            set({256, 256, 128}, "fp8");
            break;
        case Example::mixed_prec_flatmm:
            set({256, 256, 512}, "bf16xfp4");
            break;
        case Example::mx_flatmm:
            set({32, 128, 256}, "fp4xfp4");
            break;
    }
    return options;
}

/// CK has two flags for the warp tile.
struct TileFlags {
    std::optional<int> warp_tile, wave_tile;

    std::optional<WarpTile> tile() const {
        if (!warp_tile) {
            if (!wave_tile) return std::nullopt;
            return WarpTile{*wave_tile, 0, concat("-wave_tile=", *wave_tile)};
        }
        constexpr struct {
            int side, k;
        } tiles[] = {{16, 0}, {32, 0}, {16, 128}, {32, 64}};
        WarpTile tile{tiles[*warp_tile].side, tiles[*warp_tile].k, concat("-warp_tile=", *warp_tile)};
        if (wave_tile && *wave_tile != tile.side)
            throw BadFlag(
                concat("-wave_tile=", *wave_tile, " contradicts ", tile.flag, ", which is ", tile.text()));
        return tile;
    }
};

void declare_flags(CLI::App& app, const Program& program, Options& options, TileFlags& tile) {
    const auto add = [&](const char* name, auto& value, const std::string& help,
                         const CLI::Validator& validator) {
        return app.add_option(concat("--", name), value, help)
            ->transform(validator.description(""))
            ->type_name("");
    };
    const CLI::Validator size = whole_number(0, support::max_size);
    const CLI::Validator stride = whole_number(0, std::numeric_limits<int64_t>::max());
    const CLI::Validator order = CLI::IsMember({"R", "C"}, CLI::ignore_case);
    const CLI::Validator truth = CLI::IsMember({"0", "1", "false", "true"}, CLI::ignore_case);
    const CLI::Validator text;

    app.option_defaults()->always_capture_default()->take_last();
    add("m", options.m, "Rows of A and C", size);
    add("n", options.n, "Columns of B and C", size);
    add("k", options.k, "Length of each sum", size);
    add("a_layout", options.a_layout, "A, as M x K. R: row-major, C: column-major", order);
    add("b_layout", options.b_layout, "B, as K x N", order);
    add("c_layout", options.c_layout, "C, as M x N", order);
    add("stride_a", options.stride_a, "Elements between A's rows, or its columns; 0: packed", stride);
    add("stride_b", options.stride_b, "The same for B", stride);
    add("stride_c", options.stride_c, "The same for C", stride);
    if (program.example == Example::batched_gemm) {
        add("batch_count", options.batch_count, "Products", whole_number(1, support::max_size));
        add("batch_stride_a", options.batch_stride_a,
            "Elements between one A and the next, by default the size of one; 0: shared", stride);
        add("batch_stride_b", options.batch_stride_b, "The same for B", stride);
        add("batch_stride_c", options.batch_stride_c, "The same for C, which is never shared", stride);
    }
    if (const std::vector<std::string> pairs = program.type_pairs(); !pairs.empty()) {
        add(program.precision_flag(), options.prec, concat("A's and B's types: ", program.supported_pairs()),
            CLI::IsMember(pairs));
        add("init", options.init, "0: random, 1: ones", whole_number(0, 1));
    } else {
        add("prec", options.prec, "fp16, bf16, fp8, bf8, int8, fp16i4, fp8i4, ...; -list shows those built",
            precision_name(program));
        add("init", options.init, "0: random, 1: a ramp, 2: ones", whole_number(0, 2));
    }
    if (program.is_flatmm()) {
        add("warp_tile", tile.warp_tile, "0: 16x16, 1: 32x32, 2: 16x16x128, 3: 32x32x64; by default any",
            whole_number(0, 3));
    }
    if (program.example == Example::flatmm) {
        add("wave_tile", tile.wave_tile, "16 or 32: the M and N of the warp tile",
            CLI::IsMember({"16", "32"}));
        add("scale", options.scale, "1: a scale for each row of A and each column of B", truth);
    }
    add("instance", options.instance, "Run the instance of this name", text);
    add("split_k", options.split_k, "Parts into which K is cut; 0: the library chooses", whole_number(0));
    add("persistent", options.persistent, "0: a block for each tile, 1: blocks loop over tiles", truth);
    add("v", options.validation, "Validation. 0: none, 1: on the CPU, 2: on the GPU", whole_number(0, 2));
    add("rtol", options.rtol, "Relative tolerance, instead of one rounding of C", tolerance());
    add("atol", options.atol, "Absolute tolerance, instead of the error of fp32 sums", tolerance());
    add("warmup", options.warmup, "Untimed runs", whole_number(0));
    add("repeat", options.repeat, "Timed runs", whole_number(1));
    add("timer", options.timer, "gpu: device events, cpu: the host's clock", CLI::IsMember({"gpu", "cpu"}));
    add("flush_cache", options.flush_cache, "1: empty the GPU's cache before each timed run", truth);
    add("rotating_count", options.rotating_count, "Copies of A and B that runs take in turn",
        whole_number(0));
    add("accesses", options.accesses, "1: count bank conflicts and the use of cache lines; emulator only",
        truth);
    add("json", options.json, "1: write the results as JSON", truth);
    add("jsonfile", options.jsonfile, "The file for -json=1", text);
    app.add_flag("--list", options.list, "List the instances that this program runs, and exit");
}

/// Returns false if it printed the help.
bool parse(CLI::App& app, int argc, const char* const* argv) {
    try {
        app.parse(with_two_dashes(argc, argv));
    } catch (const CLI::CallForHelp&) {
        std::cout << with_one_dash(app.help());
        return false;
    } catch (const CLI::ParseError& error) {
        throw BadFlag(with_one_dash(error.what()));
    }
    return true;
}

}  // namespace

bool parse_flags(const char* program, const char* summary, std::vector<TextFlag>& flags, int argc,
                 const char* const* argv) {
    CLI::App app(concat(summary, " Flags are -key=value or -key value."), program);
    app.set_help_flag("-?,--help", "Print this help, and exit");
    app.option_defaults()->always_capture_default()->take_last();
    for (TextFlag& flag : flags)
        app.add_option(concat("--", flag.name), flag.value, flag.help)->type_name("");
    return parse(app, argc, argv);
}

std::optional<Options> parse_options(const Program& program, int argc, const char* const* argv) {
    Options options = defaults_of(program.example);
    TileFlags tile;
    CLI::App app("Runs, times and validates C = A x B. Flags are -key=value or -key value.",
                 std::string(program.name));
    app.set_help_flag("-?,--h,--help", "Print this help, and exit");
    declare_flags(app, program, options, tile);
    if (!parse(app, argc, argv)) return std::nullopt;

    options.warp_tile = tile.tile();
    // CK's programs for 4-bit floats have no ramp, and give its number to ones.
    if (!program.type_pairs().empty() && options.init == Init::ramp) options.init = Init::ones;

    if (options.list && argc > 2) throw BadFlag("-list takes no other flag");
    if (options.accesses && !support::emulated)
        throw BadFlag("-accesses: only the emulator counts them; build with -DTILECAST_BACKEND=emulator");
    if (app.count("--jsonfile") > 0 && !options.json)
        std::cerr << "note: -jsonfile is written only with -json=1\n";
    if ((options.rtol || options.atol) && options.validation == Validation::none) {
        std::cerr << "note: -rtol and -atol have no effect with -v=0\n";
    }
    return options;
}

}  // namespace tilecast::examples
