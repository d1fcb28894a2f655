// Runs, times and validates the forward pass of attention, as CK Tile's tile_example_fmha_fwd does.
#include <algorithm>
#include <iostream>
#include <map>
#include <new>

#include "examples/fmha/calls.hpp"
#include "examples/fmha/reference.hpp"
#include "examples/fmha/report.hpp"
#include "examples/timing.hpp"
#include "support/library.hpp"

namespace tilecast::examples::fmha {
namespace {

constexpr int status_of_failure = 254, status_of_bad_flag = 255;

int refuse(const Flags& flags, const std::string& reason) {
    std::cout << describe_call(flags, flags.num_splits) << ", not supported yet\n";
    std::cerr << "error: " << reason << "\n";
    return status_of_failure;
}

int run(const Flags& flags) {
    if (!flags.unsupported.empty()) return refuse(flags, "tilecast does not support " + flags.unsupported);
    const Options& options = flags.common;
    if (options.json) check_json_file(options);
    if (support::emulated) std::cerr << support::describe_device() << "\n";

    Tensors tensors(flags);
    const support::Stream stream;
    std::map<const void*, support::DeviceBuffer> copies;
    const AttentionProblem problem = tensors.problem([&](const void* data, size_t bytes) {
        void* const copy = copies.try_emplace(data, bytes, "a tensor").first->second.data();
        stream.upload(copy, data, bytes);
        return copy;
    });
    const Library library = support::library();
    std::vector<AttentionProblem> calls = Calls(tensors).of(problem);
    size_t workspace_bytes = 0;
    for (AttentionProblem& call : calls) {
        const Status sized = library.get_attention_workspace_bytes(call, call.workspace_bytes);
        if (sized.code == TILECAST_UNSUPPORTED_PROBLEM) return refuse(flags, sized.message);
        support::check(sized);
        workspace_bytes = std::max(workspace_bytes, call.workspace_bytes);
    }
    const support::DeviceBuffer workspace(workspace_bytes, "the workspace");
    for (AttentionProblem& call : calls) call.workspace = workspace.data();
    Plan plan;
    support::check(
        library.get_attention_plan(*std::ranges::max_element(calls, {}, &AttentionProblem::queries), plan));
    const char* const instance = plan.instance != nullptr ? plan.instance : "";
    if (calls.size() > 1) std::cerr << "note: these flags take " << calls.size() << " calls for each run\n";

    const Speed speed = speed_of(flags, milliseconds_per_run(options, stream, [&] {
                                     for (const AttentionProblem& call : calls)
                                         support::check(library.attention(call, stream.get()));
                                 }));
    std::string line = describe_call(flags, plan.split_k);
    if (flags.prints_name) line += std::string(", ") + instance;
    line += describe_speed(speed);

    int64_t mismatches = 0;
    if (options.validation != Validation::none) {
        const auto download = [&](auto& array, const void* copy) {
            if (!array.empty()) stream.download(array.data(), copy, array.size() * sizeof array[0]);
        };
        download(tensors.out.codes, problem.out);
        download(tensors.lse, problem.lse);
        mismatches = count_mismatches(tensors);
        line += mismatches == 0 ? ", valid:y" : ", valid:n";
    }
    std::cout << line << "\n";
    if (mismatches != 0) std::cerr << "error: " << mismatches << " elements are outside the tolerance\n";
    if (options.json) write_json(options, json_fields(flags, instance), speed, mismatches == 0);
    return mismatches == 0 ? 0 : status_of_failure;
}

}  // namespace
}  // namespace tilecast::examples::fmha

int main(int argc, char** argv) {
    namespace fmha = tilecast::examples::fmha;
    try {
        const std::optional<fmha::Flags> flags = fmha::read_flags(argc, argv);
        return flags ? fmha::run(*flags) : 0;
    } catch (const tilecast::examples::BadFlag& error) {
        std::cerr << "error: " << error.what() << "\nhelp: -? lists the flags\n";
        return fmha::status_of_bad_flag;
    } catch (const std::bad_alloc&) {
        std::cerr << "error: the tensors are too large for the memory that this process may use\n";
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << "\n";
    }
    return fmha::status_of_failure;
}
