// The C++ API: a thin layer over tilecast.h that fills in struct sizes and pairs a status with its message.
#pragma once

#include <tilecast/tilecast.h>

namespace tilecast {

/// One of the C API's structs, zeroed and with its size set.
template <class Struct>
struct Sized : Struct {
    Sized() noexcept : Struct{} { this->struct_size = sizeof(Struct); }
};

using Problem = Sized<tilecast_problem>;
using Plan = Sized<tilecast_plan>;
using Instance = Sized<tilecast_instance>;
using Weights = Sized<tilecast_weights>;
using Preshuffled = Sized<tilecast_preshuffled>;
using Quantization = Sized<tilecast_quantization>;
using MoeLayer = Sized<tilecast_moe_layer>;
using AttentionProblem = Sized<tilecast_attention_problem>;
using Gpu = Sized<tilecast_device>;
using Explanation = Sized<tilecast_explanation>;

struct [[nodiscard]] Status {
    tilecast_status code;
    const char* message;  ///< Empty on success. This thread's next call may change it.

    bool ok() const noexcept { return code == TILECAST_SUCCESS; }
};

/// A dispatch library: `tilecast::Library library(my_gemms_library());`
class Library {
public:
    explicit Library(const tilecast_library* handle) noexcept : handle_(handle) {}

    Status gemm(const tilecast_problem& problem, void* stream = nullptr) const noexcept {
        return with_message(tilecast_gemm(handle_, &problem, stream));
    }
    Status get_workspace_bytes(const tilecast_problem& problem, size_t& bytes) const noexcept {
        return with_message(tilecast_get_workspace_bytes(handle_, &problem, &bytes));
    }
    Status get_plan(const tilecast_problem& problem, Plan& plan) const noexcept {
        return with_message(tilecast_get_plan(handle_, &problem, &plan));
    }
    Status moe(const tilecast_moe_layer& layer, void* stream = nullptr) const noexcept {
        return with_message(tilecast_moe(handle_, &layer, stream));
    }
    Status get_moe_workspace_bytes(const tilecast_moe_layer& layer, size_t& bytes) const noexcept {
        return with_message(tilecast_get_moe_workspace_bytes(handle_, &layer, &bytes));
    }
    Status get_moe_plans(const tilecast_moe_layer& layer, Plan& with_w1, Plan& with_w2) const noexcept {
        return with_message(tilecast_get_moe_plans(handle_, &layer, &with_w1, &with_w2));
    }
    Status attention(const tilecast_attention_problem& problem, void* stream = nullptr) const noexcept {
        return with_message(tilecast_attention(handle_, &problem, stream));
    }
    Status get_attention_workspace_bytes(const tilecast_attention_problem& problem,
                                         size_t& bytes) const noexcept {
        return with_message(tilecast_get_attention_workspace_bytes(handle_, &problem, &bytes));
    }
    Status get_attention_plan(const tilecast_attention_problem& problem, Plan& plan) const noexcept {
        return with_message(tilecast_get_attention_plan(handle_, &problem, &plan));
    }
    const char* attention_instance(size_t index) const noexcept {
        return tilecast_attention_instance(handle_, index);
    }
    Status get_device(Gpu& device) const noexcept {
        return with_message(tilecast_get_device(handle_, &device));
    }
    Status explain(const tilecast_problem& problem, const Gpu* device, Explanation& explanation,
                   tilecast_candidate* candidates = nullptr, size_t capacity = 0) const noexcept {
        if (candidates != nullptr && capacity > 0) candidates->struct_size = sizeof(tilecast_candidate);
        return with_message(tilecast_explain(handle_, &problem, device, &explanation, candidates, capacity));
    }
    Status load_tuning(const char* path) const noexcept {
        return with_message(tilecast_load_tuning(handle_, path));
    }
    Status set_tuning(const char* text, size_t bytes) const noexcept {
        return with_message(tilecast_set_tuning(handle_, text, bytes));
    }
    size_t get_tuning_warnings(char* out, size_t capacity) const noexcept {
        return tilecast_get_tuning_warnings(handle_, out, capacity);
    }
    Status get_preshuffled_bytes(const tilecast_weights& weights, size_t& bytes,
                                 Preshuffled* descriptor = nullptr) const noexcept {
        return with_message(tilecast_get_preshuffled_bytes(handle_, &weights, &bytes, descriptor));
    }
    Status preshuffle(const tilecast_weights& weights, void* out, size_t out_bytes, Preshuffled& descriptor,
                      void* stream = nullptr) const noexcept {
        return with_message(tilecast_preshuffle(handle_, &weights, out, out_bytes, &descriptor, stream));
    }
    Status preshuffle_on_host(const tilecast_weights& weights, void* out, size_t out_bytes,
                              Preshuffled& descriptor) const noexcept {
        return with_message(tilecast_preshuffle_on_host(handle_, &weights, out, out_bytes, &descriptor));
    }
    Status quantize(const tilecast_quantization& quantization, void* stream = nullptr) const noexcept {
        return with_message(tilecast_quantize(handle_, &quantization, stream));
    }
    Status convert_to_fnuz(int32_t dtype, uint8_t* codes, size_t count, float* scales,
                           size_t scale_count) const noexcept {
        return with_message(tilecast_convert_to_fnuz(handle_, dtype, codes, count, scales, scale_count));
    }
    Status get_instance(size_t index, Instance& instance) const noexcept {
        return with_message(tilecast_get_instance(handle_, index, &instance));
    }
    size_t instance_count() const noexcept { return tilecast_instance_count(handle_); }
    int32_t version() const noexcept { return tilecast_version(handle_); }
    const char* backend() const noexcept { return tilecast_backend(handle_); }
    const tilecast_library* handle() const noexcept { return handle_; }

private:
    Status with_message(tilecast_status code) const noexcept {
        return {code, code == TILECAST_SUCCESS ? "" : tilecast_last_message(handle_)};
    }

    const tilecast_library* handle_;
};

}  // namespace tilecast
