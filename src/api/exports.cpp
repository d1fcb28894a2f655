// The exported C functions. Each forwards to the library's own back end, and this file defines nothing else,
// so the linker may take it from any one of several static libraries.
#include <tilecast/table.hpp>

tilecast_status tilecast_gemm(const tilecast_library* library, const tilecast_problem* problem,
                              void* stream) {
    return library == nullptr ? TILECAST_NULL_POINTER : library->backend->gemm(*library, problem, stream);
}

tilecast_status tilecast_get_workspace_bytes(const tilecast_library* library, const tilecast_problem* problem,
                                             size_t* bytes) {
    return library == nullptr ? TILECAST_NULL_POINTER
                              : library->backend->get_workspace_bytes(*library, problem, bytes);
}

tilecast_status tilecast_get_plan(const tilecast_library* library, const tilecast_problem* problem,
                                  tilecast_plan* plan) {
    return library == nullptr ? TILECAST_NULL_POINTER : library->backend->get_plan(*library, problem, plan);
}

// A library of an older version lacks the members that came after it.
#define TILECAST_CALL_NEWER(member, ...)                                    \
    (library == nullptr ? TILECAST_NULL_POINTER                             \
     : library->backend->struct_size <= offsetof(tilecast::Backend, member) \
         ? TILECAST_UNSUPPORTED_PROBLEM                                     \
         : library->backend->member(*library, __VA_ARGS__))

tilecast_status tilecast_moe(const tilecast_library* library, const tilecast_moe_layer* layer, void* stream) {
    return TILECAST_CALL_NEWER(moe, layer, stream);
}

tilecast_status tilecast_get_moe_workspace_bytes(const tilecast_library* library,
                                                 const tilecast_moe_layer* layer, size_t* bytes) {
    return TILECAST_CALL_NEWER(get_moe_workspace_bytes, layer, bytes);
}

tilecast_status tilecast_get_moe_plans(const tilecast_library* library, const tilecast_moe_layer* layer,
                                       tilecast_plan* with_w1, tilecast_plan* with_w2) {
    return TILECAST_CALL_NEWER(get_moe_plans, layer, with_w1, with_w2);
}

tilecast_status tilecast_attention(const tilecast_library* library, const tilecast_attention_problem* problem,
                                   void* stream) {
    return TILECAST_CALL_NEWER(attention, problem, stream);
}

tilecast_status tilecast_get_attention_workspace_bytes(const tilecast_library* library,
                                                       const tilecast_attention_problem* problem,
                                                       size_t* bytes) {
    return TILECAST_CALL_NEWER(get_attention_workspace_bytes, problem, bytes);
}

tilecast_status tilecast_get_attention_plan(const tilecast_library* library,
                                            const tilecast_attention_problem* problem, tilecast_plan* plan) {
    return TILECAST_CALL_NEWER(get_attention_plan, problem, plan);
}

const char* tilecast_attention_instance(const tilecast_library* library, size_t index) {
    if (library == nullptr ||
        library->backend->struct_size <= offsetof(tilecast::Backend, attention_instance))
        return nullptr;
    return library->backend->attention_instance(*library, index);
}

tilecast_status tilecast_get_preshuffled_bytes(const tilecast_library* library,
                                               const tilecast_weights* weights, size_t* bytes,
                                               tilecast_preshuffled* descriptor) {
    return library == nullptr ? TILECAST_NULL_POINTER
                              : library->backend->get_preshuffled_bytes(*library, weights, bytes, descriptor);
}

tilecast_status tilecast_preshuffle(const tilecast_library* library, const tilecast_weights* weights,
                                    void* out, size_t out_bytes, tilecast_preshuffled* descriptor,
                                    void* stream) {
    return library == nullptr
               ? TILECAST_NULL_POINTER
               : library->backend->preshuffle(*library, weights, out, out_bytes, descriptor, stream);
}

tilecast_status tilecast_preshuffle_on_host(const tilecast_library* library, const tilecast_weights* weights,
                                            void* out, size_t out_bytes, tilecast_preshuffled* descriptor) {
    return library == nullptr
               ? TILECAST_NULL_POINTER
               : library->backend->preshuffle_on_host(*library, weights, out, out_bytes, descriptor);
}

tilecast_status tilecast_quantize(const tilecast_library* library, const tilecast_quantization* quantization,
                                  void* stream) {
    return library == nullptr ? TILECAST_NULL_POINTER
                              : library->backend->quantize(*library, quantization, stream);
}

tilecast_status tilecast_convert_to_fnuz(const tilecast_library* library, int32_t dtype, uint8_t* codes,
                                         size_t count, float* scales, size_t scale_count) {
    return library == nullptr ? TILECAST_NULL_POINTER
                              : library->backend->convert_to_fnuz(dtype, codes, count, scales, scale_count);
}

tilecast_status tilecast_get_device(const tilecast_library* library, tilecast_device* device) {
    return library == nullptr ? TILECAST_NULL_POINTER : library->backend->get_device(*library, device);
}

tilecast_status tilecast_explain(const tilecast_library* library, const tilecast_problem* problem,
                                 const tilecast_device* device, tilecast_explanation* explanation,
                                 tilecast_candidate* candidates, size_t capacity) {
    return library == nullptr
               ? TILECAST_NULL_POINTER
               : library->backend->explain(*library, problem, device, explanation, candidates, capacity);
}

tilecast_status tilecast_load_tuning(const tilecast_library* library, const char* path) {
    return library == nullptr ? TILECAST_NULL_POINTER : library->backend->load_tuning(*library, path);
}

tilecast_status tilecast_set_tuning(const tilecast_library* library, const char* text, size_t bytes) {
    return library == nullptr ? TILECAST_NULL_POINTER : library->backend->set_tuning(*library, text, bytes);
}

size_t tilecast_get_tuning_warnings(const tilecast_library* library, char* out, size_t capacity) {
    if (library != nullptr) return library->backend->get_tuning_warnings(*library, out, capacity);
    if (out != nullptr && capacity > 0) out[0] = '\0';
    return 0;
}

size_t tilecast_instance_count(const tilecast_library* library) {
    return library == nullptr ? 0 : library->backend->instance_count(*library);
}

tilecast_status tilecast_get_instance(const tilecast_library* library, size_t index,
                                      tilecast_instance* instance) {
    return library == nullptr ? TILECAST_NULL_POINTER
                              : library->backend->get_instance(*library, index, instance);
}

int32_t tilecast_version(const tilecast_library* library) {
    if (library == nullptr || library->backend->struct_size <= offsetof(tilecast::Backend, version)) return 0;
    return library->backend->version();
}

const char* tilecast_backend(const tilecast_library* library) {
    return library == nullptr ? "" : library->backend->name;
}

const char* tilecast_last_message(const tilecast_library* library) {
    return library == nullptr ? "library is NULL" : library->backend->last_message();
}

#define TILECAST_STATUS_NAME(status) \
    case status:                     \
        return #status

const char* tilecast_status_name(tilecast_status status) {
    switch (status) {
        TILECAST_STATUS_NAME(TILECAST_SUCCESS);
        TILECAST_STATUS_NAME(TILECAST_NULL_POINTER);
        TILECAST_STATUS_NAME(TILECAST_BAD_STRUCT_SIZE);
        TILECAST_STATUS_NAME(TILECAST_BAD_SIZE);
        TILECAST_STATUS_NAME(TILECAST_BAD_STRIDE);
        TILECAST_STATUS_NAME(TILECAST_BAD_ENUM);
        TILECAST_STATUS_NAME(TILECAST_BAD_ALIGNMENT);
        TILECAST_STATUS_NAME(TILECAST_OVERLAP);
        TILECAST_STATUS_NAME(TILECAST_SHORT_WORKSPACE);
        TILECAST_STATUS_NAME(TILECAST_UNKNOWN_INSTANCE);
        TILECAST_STATUS_NAME(TILECAST_UNSUPPORTED_PROBLEM);
        TILECAST_STATUS_NAME(TILECAST_UNSUPPORTED_DEVICE);
        TILECAST_STATUS_NAME(TILECAST_RUNTIME_ERROR);
        TILECAST_STATUS_NAME(TILECAST_PRESHUFFLE_MISMATCH);
        TILECAST_STATUS_NAME(TILECAST_BAD_TUNING);
    }
    return "an unknown tilecast_status";
}
