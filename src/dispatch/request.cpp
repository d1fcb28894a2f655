#include "dispatch/request.hpp"

#include <cstring>
#include <functional>
#include <string_view>
#include <type_traits>

#include "dispatch/message.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

Operand operand_of(const Matrix& matrix, Major major) {
    const Matrix lines = matrix.lines(major);
    return {major, static_cast<uint32_t>(
                       lines.has_aligned_rows() ? smaller<int64_t>(lines.row_stride, UINT32_MAX) : 0)};
}

tilecast_status find_instance(const tilecast_library& library, const char* name, const InstanceRow*& found) {
    for (const TargetRow& target : targets_of(library)) {
        for (const InstanceRow& instance : instances_of(target)) {
            if (std::strcmp(instance.name, name) != 0) continue;
            found = &instance;
            return TILECAST_SUCCESS;
        }
    }
    return fail(TILECAST_UNKNOWN_INSTANCE, "library %s has no instance named \"%.200s\"", library.name, name);
}

}  // namespace

tilecast_status make_request(const tilecast_library& library, const Problem& problem, Request& request) {
    const Matrix& c = problem.c;
    request = {.library = &library,
               .instance = nullptr,
               .workspace_bytes = problem.workspace_bytes,
               .device = 0,
               .m = c.rows,
               .n = c.columns,
               .k = problem.a.columns,
               .a_dtype = problem.a_dtype,
               .b_dtype = problem.b_dtype,
               .c_dtype = problem.c_dtype,
               .a = operand_of(problem.a, problem.a_major),
               .b = operand_of(problem.b, problem.b_major),
               .column_major_c = !c.row_major(),
               .aligned_c = c.has_aligned_rows() || c.transposed().has_aligned_rows(),
               .split_k = problem.split_k,
               .schedule = problem.schedule,
               .b_target = problem.b_target};
    if (problem.instance != nullptr) TILECAST_TRY(find_instance(library, problem.instance, request.instance));
    return gpu::current_device(request.device);
}

size_t hash_of(const Request& request) {
    static_assert(std::has_unique_object_representations_v<Request>,
                  "padding would make equal requests differ");
    return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&request), sizeof(request)});
}

}  // namespace tilecast::TILECAST_BACKEND
