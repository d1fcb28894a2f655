#include "examples/fmha/flags.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <numeric>

#include "support/text.hpp"

namespace tilecast::examples::fmha {
namespace {

using support::concat;

constexpr int longest = 1 << 29;

std::vector<TextFlag> declared_flags() {
    return {
        {"v", "1", "Validation. 0: none, 1 or 2: on the CPU"},
        {"mode", "0", "0: a batch of equal lengths, 1: sequences packed end to end"},
        {"b", "2", "Sequences"},
        {"h", "8", "Query heads"},
        {"h_k", "-1", "Heads of K and V; -1: -h"},
        {"s", "3328", "Queries. With -mode=1 a list, and the lengths that it lacks are drawn at random"},
        {"s_k", "-1", "Keys, likewise; -1: -s"},
        {"s_qpad", "-1", "With -mode=1, a list of the rows that each sequence's queries have in memory"},
        {"q_eff_lens", "", "With -mode=0, a list of how many queries each sequence uses. Each gets a call"},
        {"s_kpad", "-1", "With -mode=1, a list of the rows that each sequence's keys have in memory"},
        {"kv_eff_lens", "", "With -mode=0, a list of how many keys each sequence uses"},
        {"d", "128", "The head size of Q and K"},
        {"d_v", "-1", "The head size of V; -1: -d"},
        {"scale_s", "0", "The factor on the scores; 0: 1 / sqrt(d)"},
        {"logits_soft_cap", "0", "c > 0 turns a scaled score x into c tanh(x / c)"},
        {"prec", "fp16", "fp16 or bf16"},
        {"iperm", "1", "The inputs' layout. 1: batch, heads, length, d; 0: batch, length, heads, d"},
        {"operm", "1", "The same for the output"},
        {"bias", "n", "n: none; e, e:1, e:2: one matrix, one a head, one a sequence and head; a, a:1: ALiBi"},
        {"mask", "0",
         "0: none; t, b: causal from the top left or bottom right; t:L,R, b:L,R, xt:W, xb:W, g:Y,X"},
        {"lse", "0", "1: also store the log-sum-exp"},
        {"init_sink", "0", "Not 0: a learned sink for each head"},
        {"num_splits", "1", "Parts into which the keys are cut; 0: the library chooses"},
        {"page_block_size", "0", "Tokens in a page of the cache; 0: no pages"},
        {"cache_batch_idx", "0", "1: reach each sequence's cache through a shuffled index"},
        {"init", "uf",
         "ui or 0: integers, ni: normal integers, uf or 1: uniform, nf: normal, tf or 2: sines, "
         "3: the type's whole range"},
        {"seed", "11939", "0: another one in each run"},
        {"kname", "0", "1: print the instance's name"},
        {"warmup", support::emulated ? "0" : "5", "Untimed runs"},
        {"repeat", support::emulated ? "1" : "20", "Timed runs"},
        {"timer", "gpu", "gpu: device events, cpu: the host's clock"},
        {"json", "0", "1: write the results as JSON"},
        {"jsonfile", "fmha_fwd.json", "The file for -json=1"},
        {"vlayout", "r", "r: V's rows are contiguous. c is not supported"},
        {"pack_gqa", "1", "1: the query heads of a KV head share a tile. 0: each KV head gets a call"},
        {"s_knew", "0", "Not supported: appending to the cache"},
        {"qscale", "n", "Not supported: fp8's scales"},
        {"squant", "auto", "Not supported: fp8's scales"},
        {"p_drop", "0", "Not supported: dropout"},
        {"drop_seed", "1", "For -p_drop"},
        {"drop_offset", "0", "For -p_drop"},
        {"drop_prefs", "0", "For -p_drop"},
        {"rotary_dim", "0", "Not supported: rotary embedding"},
        {"rotary_interleaved", "1", "For -rotary_dim"},
    };
}

/// A flag's value, or a part of it.
struct Value {
    const char* flag;
    std::string text;

    [[noreturn]] void refuse(const std::string& wanted) const {
        throw BadFlag(concat("-", flag, ": '", text, "' is not ", wanted));
    }
    bool is_any_of(std::initializer_list<std::string_view> words) const {
        return std::ranges::find(words, text) != words.end();
    }
    const std::string& one_of(std::initializer_list<std::string_view> words) const {
        std::string listed = "one of";
        for (const std::string_view word : words) listed += concat(" ", word);
        if (!is_any_of(words)) refuse(listed);
        return text;
    }
    bool truth() const { return one_of({"0", "1", "false", "true"}) == "1" || text == "true"; }

    template <class Number>
    Number within(Number least, Number most) const {
        Number number{};
        const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (error != std::errc{} || stop != text.data() + text.size() || !(number >= least && number <= most))
            refuse(concat(std::is_integral_v<Number> ? "a whole number" : "a number", " from ", least, " to ",
                          most));
        return number;
    }
    int whole(int least) const { return within(least, longest); }
    /// -1 stands for `usual`.
    int size_or(int usual) const { return text == "-1" ? usual : whole(1); }

    /// Empty if the text is.
    std::vector<int> list(int least) const {
        std::vector<int> numbers;
        for (size_t at = 0; !text.empty() && at <= text.size();) {
            const size_t end = std::min(text.find(',', at), text.size());
            numbers.push_back(Value{flag, text.substr(at, end - at)}.whole(least));
            at = end + 1;
        }
        return numbers;
    }
    /// What stands before a colon, and after it.
    std::pair<Value, Value> halves() const {
        const size_t colon = text.find(':');
        return {{flag, text.substr(0, colon)},
                {flag, colon == std::string::npos ? "" : text.substr(colon + 1)}};
    }
};

struct Given {
    std::vector<TextFlag> flags = declared_flags();

    Value operator[](const char* name) const {
        return {name, std::ranges::find(flags, std::string_view(name), &TextFlag::name)->value};
    }
};

void read_mask(const Value& value, Flags& flags) {
    const auto [word, rest] = value.halves();
    const std::vector<int> n = rest.list(-longest);
    const char side = word.is_any_of({"1", "t", "xt"}) ? 't' : 'b';
    if (value.is_any_of({"0", "n"})) return;
    if (value.is_any_of({"1", "t", "2", "b"})) {
        flags.mask = {side, -1, 0};
    } else if (word.is_any_of({"t", "b"}) && (n.size() == 2 || n.size() == 3)) {
        flags.mask = {side, std::max(n[0], -1), std::max(n[1], -1)};
        if (n.size() == 3 && n[2] != 0) flags.unsupported = "-mask: first keys that stay visible";
    } else if (word.is_any_of({"xt", "xb"}) && n.size() == 1) {
        flags.mask = n[0] > 0 ? Mask{side, n[0] / 2, n[0] - 1 - n[0] / 2} : Mask{side, -1, 0};
    } else if (word.text == "g" && n.size() == 2) {
        flags.mask = {'g', n[0] - 1, n[1] - 1};
        if (n[0] < 1 || n[1] < 1) flags.unsupported = "-mask: a window that leaves out the diagonal";
    } else {
        value.refuse("a mask: write 0, t, b, t:L,R, b:L,R, xt:W, xb:W or g:Y,X");
    }
}

Bias read_bias(const Value& value) {
    const auto [word, rank] = value.halves();
    if (value.is_any_of({"n", "0"})) return {};
    const bool is_alibi = word.is_any_of({"a", "2", "alibi"});
    if (!is_alibi && !word.is_any_of({"e", "1", "elementwise"})) value.refuse("n, e, e:1, e:2, a or a:1");
    return {is_alibi ? 'a' : 'e', rank.text.empty() ? 0 : rank.within(0, is_alibi ? 1 : 2)};
}

/// The lengths that the list lacks are its last, moved about at random in a way that keeps their sum.
std::vector<int> read_lengths(const Value& value, const Flags& flags, uint64_t seed) {
    std::vector<int> lengths = value.list(0);
    const size_t listed = lengths.size(), batch = flags.batch;
    if (listed == 0 || listed > (flags.is_grouped ? batch : 1))
        value.refuse(flags.is_grouped ? "a list of at most -b lengths" : "one length; a list needs -mode=1");
    lengths.resize(batch, lengths.back());
    for (size_t i = listed; flags.is_grouped && i + 1 < batch; i += 2) {
        const auto moved = static_cast<int>(support::uniform(seed, i) * lengths[i]);
        lengths[i] += moved;
        lengths[i + 1] -= moved;
    }
    return lengths;
}

/// Both lists start as the lengths. `of_groups` may enlarge `rows`, and `of_batch` shrink `used`. Returns
/// whether one of those flags is given.
bool read_padding(const Value& of_groups, const Value& of_batch, const char* noun, bool is_grouped,
                  std::vector<int>& used, std::vector<int>& rows) {
    const Value &value = is_grouped ? of_groups : of_batch, &other = is_grouped ? of_batch : of_groups;
    if (!other.is_any_of({"", "-1"}))
        throw std::runtime_error(concat("-", other.flag, " needs -mode=", !is_grouped));
    if (value.is_any_of({"", "-1"})) return false;
    (is_grouped ? rows : used) = value.list(0);
    if (std::ranges::equal(used, rows, std::less_equal())) return true;
    throw std::runtime_error(
        concat("-", value.flag, " needs -b lengths, and no sequence may use more ", noun, " than it has"));
}

void read_sequences(const Given& given, Flags& flags) {
    flags.query_rows = flags.queries = read_lengths(given["s"], flags, flags.seed);
    flags.key_rows = flags.keys =
        given["s_k"].text == "-1" ? flags.queries : read_lengths(given["s_k"], flags, flags.seed + 1);
    flags.pads_queries = read_padding(given["s_qpad"], given["q_eff_lens"], "queries", flags.is_grouped,
                                      flags.queries, flags.query_rows);
    flags.pads_keys = read_padding(given["s_kpad"], given["kv_eff_lens"], "keys", flags.is_grouped,
                                   flags.keys, flags.key_rows);
    for (const std::vector<int>* lengths : {&flags.query_rows, &flags.key_rows}) {
        if (std::accumulate(lengths->begin(), lengths->end(), int64_t{0}) > longest)
            throw std::runtime_error(concat("the sequences have more than ", longest, " tokens"));
    }
}

void read_common(const Given& given, Options& options) {
    options.validation = given["v"].within(0, 2) == 0 ? Validation::none : Validation::cpu;
    options.warmup = given["warmup"].whole(0);
    options.repeat = given["repeat"].whole(1);
    options.timer = given["timer"].one_of({"gpu", "cpu"});
    options.json = given["json"].truth();
    options.jsonfile = given["jsonfile"].text;
}

void find_unsupported(const Given& given, Flags& flags) {
    const std::pair<bool, const char*> features[] = {
        {flags.prec != "fp16" && flags.prec != "bf16", "-prec: fp8, fp32 and MX formats"},
        {!given["qscale"].is_any_of({"n", "0"}), "-qscale: fp8"},
        {!given["squant"].is_any_of({"auto", "0"}), "-squant: fp8"},
        {flags.p_drop > 0, "-p_drop: dropout"},
        {given["rotary_dim"].whole(-1) > 0, "-rotary_dim: rotary embedding"},
        {given["s_knew"].whole(-1) != 0, "-s_knew: appending to the cache"},
        {flags.v_by_columns, "-vlayout: a column-major V"},
    };
    for (const auto& [is_asked, feature] : features)
        if (is_asked && flags.unsupported.empty()) flags.unsupported = feature;
}

}  // namespace

Mask::Range Mask::visible(int query, int queries, int keys) const {
    const int at = position(query, queries, keys), first = left < 0 ? 0 : std::clamp(at - left, 0, keys);
    return {first, right < 0 ? keys : std::clamp(at + right + 1, first, keys)};
}

std::optional<Flags> read_flags(int argc, const char* const* argv) {
    Given given;
    if (!parse_flags("tile_example_fmha_fwd", "Runs, times and validates the forward pass of attention.",
                     given.flags, argc, argv))
        return std::nullopt;
    constexpr float largest = std::numeric_limits<float>::max();
    Flags flags;
    read_common(given, flags.common);
    flags.prec =
        given["prec"].one_of({"fp16", "bf16", "fp32", "fp8", "fp8bf16", "fp8fp32", "mxfp8", "mxfp4"});
    flags.init = given["init"].one_of({"ui", "0", "ni", "uf", "1", "nf", "tf", "2", "3"});
    flags.seed = given["seed"].within<uint32_t>(0, UINT32_MAX);
    if (flags.seed == 0) flags.seed = std::chrono::system_clock::now().time_since_epoch().count();
    flags.is_grouped = given["mode"].within(0, 1) == 1;
    flags.batch = given["b"].whole(1);
    flags.heads = given["h"].whole(1);
    flags.kv_heads = given["h_k"].size_or(flags.heads);
    flags.head_size = given["d"].whole(1);
    flags.value_size = given["d_v"].size_or(flags.head_size);
    flags.scale = given["scale_s"].within(-largest, largest);
    if (flags.scale == 0) flags.scale = 1 / std::sqrt(static_cast<float>(flags.head_size));
    flags.softcap = given["logits_soft_cap"].within(0.0F, largest);
    flags.p_drop = given["p_drop"].within(0.0F, 1.0F);
    flags.inputs_by_head = given["iperm"].truth();
    flags.output_by_head = given["operm"].truth();
    flags.v_by_columns = given["vlayout"].one_of({"r", "c"}) == "c";
    flags.bias = read_bias(given["bias"]);
    read_mask(given["mask"], flags);
    flags.has_lse = given["lse"].truth();
    flags.has_sinks = given["init_sink"].within(-largest, largest) != 0;
    flags.prints_name = given["kname"].truth();
    flags.packs_heads = given["pack_gqa"].truth();
    flags.num_splits = given["num_splits"].whole(0);
    flags.page_size = given["page_block_size"].whole(0);
    flags.has_cache_batch_idx = given["cache_batch_idx"].truth();
    if (flags.has_cache_batch_idx && (flags.page_size > 0 || flags.is_grouped)) {
        std::cerr << "note: -cache_batch_idx is dropped with -page_block_size or -mode=1\n";
        flags.has_cache_batch_idx = false;
    }
    find_unsupported(given, flags);
    read_sequences(given, flags);
    if (flags.heads % flags.kv_heads != 0) throw std::runtime_error("-h must be a multiple of -h_k");
    return flags;
}

}  // namespace tilecast::examples::fmha
