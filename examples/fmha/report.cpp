#include "examples/fmha/report.hpp"

#include "support/text.hpp"

namespace tilecast::examples::fmha {
namespace {

using support::concat;

const char* mode_name(const Flags& flags) { return flags.is_grouped ? "group" : "batch"; }

int shown_queries(const Flags& flags) { return flags.is_grouped ? flags.queries[0] : flags.query_rows[0]; }

std::string layout_name(const Flags& flags) {
    const auto name = [](bool is_by_head) { return is_by_head ? "bhsd" : "bshd"; };
    if (flags.inputs_by_head == flags.output_by_head) return name(flags.inputs_by_head);
    return concat(name(flags.inputs_by_head), "-", name(flags.output_by_head));
}

std::string bias_name(Bias bias) {
    return concat(bias.kind == 'a' ? "alibi" : std::string(1, bias.kind),
                  bias.rank != 0 ? concat("[", bias.rank, "]") : "");
}

std::string mask_name(Mask mask) {
    const int more = mask.kind == 'g' ? 1 : 0;  // its bounds are exclusive
    return mask.kind == 'n' ? "n" : concat(mask.kind, "(", mask.left + more, ":", mask.right + more, ")");
}

std::string named_list(const char* name, const std::vector<int>& lengths) {
    std::string text = concat(", ", name, ":[");
    for (const int& length : lengths) text += concat(&length == lengths.data() ? "" : ",", length);
    return text + "]";
}

}  // namespace

std::string describe_call(const Flags& flags, int splits) {
    const bool has_kpad = flags.pads_keys && flags.is_grouped;
    std::string line =
        concat("[", flags.prec, "|", mode_name(flags), "|", layout_name(flags), "] b:", flags.batch,
               ", h:", flags.heads, "/", flags.kv_heads, ", s:", shown_queries(flags), "/");
    line += has_kpad ? concat(flags.keys[0], "(", flags.key_rows[0], ")") : concat(flags.key_rows[0]);
    line += concat(", d:", flags.head_size, "/", flags.value_size, ", scale_s:", flags.scale,
                   ", bias:", bias_name(flags.bias), ", p_drop:", flags.p_drop, ", lse:", flags.has_lse,
                   ", qscale:n, mask:", mask_name(flags.mask), ", v:", flags.v_by_columns ? "c" : "r");
    if (splits > 1) line += concat(", num_splits:", splits);
    if (flags.page_size > 0) line += concat(", page_block_size:", flags.page_size);
    if (flags.has_cache_batch_idx) line += ", cache_batch_idx:1";
    if (flags.pads_queries && flags.is_grouped)
        line += named_list("q_logical", flags.queries) + named_list("q_padded", flags.query_rows);
    if (flags.pads_queries && !flags.is_grouped) line += named_list("q_eff", flags.queries);
    if (has_kpad) line += named_list("k_logical", flags.keys) + named_list("k_padded", flags.key_rows);
    if (flags.pads_keys && !has_kpad) line += named_list("kv_eff", flags.keys);
    return line;
}

Speed speed_of(const Flags& flags, double milliseconds) {
    double scores = 0, rows = 0;
    for (int sequence = 0; sequence < flags.batch; ++sequence) {
        const int queries = flags.queries[sequence], keys = flags.keys[sequence];
        rows += 1.0 * queries * flags.heads + 1.0 * keys * flags.kv_heads;
        for (int query = 0; query < queries; ++query) {
            const auto [first, end] = flags.mask.visible(query, queries, keys);
            scores += end - first;
        }
    }
    const double both_sizes = flags.head_size + flags.value_size, element_bytes = 2;
    if (milliseconds == 0) return {};
    return {milliseconds, 2 * scores * flags.heads * both_sizes / 1e9 / milliseconds,
            rows * both_sizes * element_bytes / 1e6 / milliseconds};
}

std::string describe_speed(const Speed& speed) {
    return concat(std::fixed, std::setprecision(3), ", ", speed.milliseconds, " ms, ", std::setprecision(2),
                  speed.tflops, " TFlops, ", speed.gigabytes_per_second, " GB/s");
}

JsonFields json_fields(const Flags& flags, const char* instance) {
    const bool has_kpad = flags.pads_keys && flags.is_grouped;
    return {{"name", instance},
            {"prec", flags.prec},
            {"mode", mode_name(flags)},
            {"io_layout", layout_name(flags)},
            {"batch", flags.batch},
            {"nhead", flags.heads},
            {"nhead_k", flags.kv_heads},
            {"seqlen_q", shown_queries(flags)},
            {"seqlen_k", has_kpad ? flags.keys[0] : flags.key_rows[0]},
            {"seqlen_kpads", has_kpad ? flags.key_rows[0] : -1},
            {"hdim_q", flags.head_size},
            {"hdim_v", flags.value_size},
            {"scale_s", flags.scale},
            {"p_drop", flags.p_drop},
            {"lse", flags.has_lse ? 1 : 0},
            {"squant", 0},
            {"bias", bias_name(flags.bias)},
            {"vlayout", "r"}};
}

}  // namespace tilecast::examples::fmha
