/* The C API of a tilecast dispatch library: C[M,N] = A[M,K] * transpose(B[N,K]).
 *
 * Include the library's generated header, <name>.h, which adds <name>_library(). No function here
 * allocates device memory, synchronises, throws or prints, and any thread may call any of them. */
#ifndef TILECAST_TILECAST_H
#define TILECAST_TILECAST_H

#include <stddef.h>
#include <stdint.h>

/* This header's version. tilecast_version() gives that of a library. */
#define TILECAST_VERSION_MAJOR 0
#define TILECAST_VERSION_MINOR 2
#define TILECAST_VERSION_PATCH 0
#define TILECAST_VERSION \
    (TILECAST_VERSION_MAJOR * 10000 + TILECAST_VERSION_MINOR * 100 + TILECAST_VERSION_PATCH)

#if defined(__GNUC__)
#define TILECAST_API __attribute__((visibility("default")))
#else
#define TILECAST_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tilecast_library tilecast_library;

#ifdef __cplusplus
#define TILECAST_OPEN_ENUM : int /* so that it can hold a newer library's values */
#else
#define TILECAST_OPEN_ENUM
#endif

typedef enum tilecast_status TILECAST_OPEN_ENUM {
    TILECAST_SUCCESS = 0,
    TILECAST_NULL_POINTER = 1,
    TILECAST_BAD_STRUCT_SIZE = 2,  /* struct_size is unset, or the struct uses fields of a newer version */
    TILECAST_BAD_SIZE = 3,         /* m, n, k, split_k or an index is negative or too large */
    TILECAST_BAD_STRIDE = 4,       /* a stride is shorter than its row or column, or overflows */
    TILECAST_BAD_ENUM = 5,         /* an unknown data type, order or schedule */
    TILECAST_BAD_ALIGNMENT = 6,    /* a pointer is not aligned to its element */
    TILECAST_OVERLAP = 7,          /* C or the workspace shares memory with another argument */
    TILECAST_SHORT_WORKSPACE = 8,  /* the requested split_k or instance needs more workspace */
    TILECAST_UNKNOWN_INSTANCE = 9, /* the library has no instance of that name */
    TILECAST_UNSUPPORTED_PROBLEM = 10, /* outside the config, or outside what the named instance takes */
    TILECAST_UNSUPPORTED_DEVICE = 11,  /* the library was not built for the current GPU */
    TILECAST_RUNTIME_ERROR = 12,       /* the GPU runtime failed, or found no GPU */
    /* B was preshuffled for another target, type, N, K or format version */
    TILECAST_PRESHUFFLE_MISMATCH = 13,
    TILECAST_BAD_TUNING = 14 /* a tuning table is damaged, or its file cannot be read */
} tilecast_status;
#undef TILECAST_OPEN_ENUM

/* Structs hold these as int32_t, so that their layout does not depend on the compiler. */
enum tilecast_dtype {
    TILECAST_FP16 = 1,
    TILECAST_BF16 = 2,
    TILECAST_FP32 = 3,
    TILECAST_INT32 = 4, /* C only */
    TILECAST_INT8 = 5,
    /* B only, with K contiguous: two to a byte, the high nibble first, each its value plus 8. Each row starts
     * on a byte, so b_stride is even, and a packed row is K rounded up to that. */
    TILECAST_INT4 = 6,
    TILECAST_E4M3 = 7,      /* OCP's fp8 */
    TILECAST_E5M2 = 8,      /* OCP's bf8 */
    TILECAST_E4M3FNUZ = 9,  /* gfx942's fp8 */
    TILECAST_E5M2FNUZ = 10, /* gfx942's bf8 */
    /* E2M1 floats, which lie as int4 does but with the low nibble first. They need TILECAST_SCALING_GROUPS.
     */
    TILECAST_MXFP4 = 11, /* an E8M0 scale for each 32 */
    TILECAST_NVFP4 = 12, /* an e4m3 scale for each 16; B only */
    TILECAST_MXFP8 = 13  /* e4m3, with an E8M0 scale for each 32, which it needs likewise */
};

/* The order of A as M x K, of B as K x N, and of C as M x N. Layout `rcr` is row, column, row: K is
 * contiguous in both A and B. */
enum tilecast_order { TILECAST_ROW_MAJOR = 1, TILECAST_COLUMN_MAJOR = 2 };

enum tilecast_schedule {
    TILECAST_SCHEDULE_AUTO = 0,
    TILECAST_SCHEDULE_GRID = 1,      /* one block for each tile */
    TILECAST_SCHEDULE_PERSISTENT = 2 /* as many blocks as the GPU holds, each looping over tiles */
};

/* What one scale covers. "Rows" are those of A[M,K] and B[N,K], so B's are C's columns. */
enum tilecast_scaling {
    TILECAST_SCALING_NONE = 0,
    TILECAST_SCALING_TENSOR = 1, /* one fp32 */
    TILECAST_SCALING_ROWS = 2,   /* an fp32 for each row */
    /* An fp32 for each 1 x 128 of an 8-bit A, or 128 x 128 of an 8-bit B. Needs `scales: block`. */
    TILECAST_SCALING_BLOCKS = 3,
    /* A number of A's 16-bit type for each 1 x group_size of an int4 B. Needs `scales: group128` or the like.
     * A weight is scale * (nibble - zero point), rounded to A's type. For MXFP4, NVFP4 and MXFP8, the
     * format's own scales of one byte each; group_size may then be 0. */
    TILECAST_SCALING_GROUPS = 4
};

enum tilecast_activation {
    TILECAST_ACTIVATION_NONE = 0,
    TILECAST_ACTIVATION_RELU = 1,
    TILECAST_ACTIVATION_GELU = 2,
    TILECAST_ACTIVATION_GELU_TANH = 3, /* GELU's approximation by tanh */
    TILECAST_ACTIVATION_SILU = 4,
    /* B's first N / 2 rows are the gate and the rest are "up". C is M x N / 2, and gets SiLU(gate) * up. */
    TILECAST_ACTIVATION_SWIGLU = 5,
    TILECAST_ACTIVATION_GEGLU = 6,      /* the same with GELU */
    TILECAST_ACTIVATION_GEGLU_TANH = 7, /* and with its approximation */
    /* gpt-oss's. B's even rows are the gate and its odd rows are "up". With g = min(gate, 7), C gets
     * g * sigmoid(1.702 g) * (clamp(up, -7, 7) + 1). */
    TILECAST_ACTIVATION_SWIGLU_OAI = 8,
    TILECAST_ACTIVATION_RELU2 = 9 /* the square of ReLU */
};

/* The scales of A or of B: a matrix with a row for each row, or block of rows, and a column for each block or
 * group along K. A last block or group may be short. It lies inside tilecast_problem, so it never grows. */
typedef struct tilecast_scales {
    const void* data;   /* device memory */
    int32_t scaling;    /* tilecast_scaling */
    int32_t group_size; /* of TILECAST_SCALING_GROUPS: a multiple of 32, or at least K for one group a row */
    int64_t row_stride, k_stride; /* in elements; both 0: packed, with K's side contiguous */
    int64_t batch_stride;
} tilecast_scales;

/* What a preshuffled B is. It holds no pointer, so it can be stored beside the bytes that it describes. */
typedef struct tilecast_preshuffled {
    size_t struct_size;
    int32_t version; /* of the format */
    int32_t dtype;   /* tilecast_dtype */
    int64_t n, k;
    char target[16];
} tilecast_preshuffled;

/* A plain B that is to be preshuffled. Fields mean what they do in tilecast_problem. */
typedef struct tilecast_weights {
    size_t struct_size;
    int64_t n, k;
    const void* b;
    int64_t b_stride;
    int32_t b_dtype, b_order;
    const char* target; /* one of the library's, such as "gfx942"; NULL: the current device's */
} tilecast_weights;

/* Zero the struct, set struct_size to its sizeof, and fill in what has no default. */
typedef struct tilecast_problem {
    size_t struct_size;
    int64_t m, n, k; /* 0 to 2^31 - 2^16; a K at which int32 accumulators could overflow is refused */

    const void* a; /* device memory */
    const void* b;
    void* c;
    int64_t a_stride, b_stride, c_stride; /* elements between rows, or columns if column-major; 0: packed */
    int32_t a_dtype, b_dtype, c_dtype;    /* tilecast_dtype */
    int32_t a_order, b_order, c_order;    /* tilecast_order; 0: that of `rcr` */

    const char* instance; /* the instance to run; NULL: the library chooses */
    int32_t split_k;      /* into how many parts K is cut, at most one per K tile; 0: the library chooses */
    int32_t schedule;     /* tilecast_schedule */

    void* workspace; /* device memory that the call may overwrite; optional */
    size_t workspace_bytes;

    /* In host memory; NULL: B is plain. A preshuffled b is 16-byte aligned, and b_stride and b_order are 0.
     */
    const tilecast_preshuffled* b_preshuffled;

    tilecast_scales a_scales, b_scales;
    /* Device memory: 0 to 16 for each of B's group scales, with the same strides. NULL: each is 8. */
    const uint8_t* b_zero_points;

    /* The epilogue, in fp32 and for a floating-point C:
     *     C = functor(activation(alpha * scales * accumulator + bias + beta * C) + residual) */
    const float* alpha;   /* host memory; NULL: 1 */
    const float* beta;    /* host memory; NULL: 0. With 0, C is not read */
    const void* bias;     /* device memory: N elements */
    int32_t bias_dtype;   /* C's, or TILECAST_FP32; 0: C's */
    int32_t activation;   /* tilecast_activation */
    const void* residual; /* device memory, of C's shape, type and order; it may be C itself */
    int64_t residual_stride;
    const char* functor;           /* the name of one in the config; NULL: none */
    const void* functor_arguments; /* host memory: the functor's own struct, which the call copies */
    size_t functor_arguments_bytes;

    /* So many products of this shape; 0: one. Batch strides count elements, and with 0 all share one. */
    int64_t batch_count;
    int64_t a_batch_stride, b_batch_stride, c_batch_stride, bias_batch_stride, residual_batch_stride;
    /* Device memory: makes the batch a grouped GEMM. Product i takes the next group_rows[i] of the M rows of
     * A, C and the residual, whose batch strides are 0. By default, C's other rows are not written. */
    const int32_t* group_rows;

    /* 1: a row's bits depend neither on M, nor on the other rows, nor on how A and C lie in memory. */
    int32_t batch_invariant;
    int32_t reserved; /* 0 */

    /* 1: with group_rows, C's rows that no group takes become zeros, at the cost of one more launch. */
    int64_t zero_ungrouped_rows;

    /* A second level over b_scales, such as NVFP4's for a tensor: TILECAST_SCALING_TENSOR or _ROWS. */
    tilecast_scales b_global_scales;

    /* 1: the groups lie as a batch does, with its strides. Product i is the first group_rows[i] of its M
     * rows. */
    int32_t masked_groups;
    int32_t typical_rows; /* of a masked group, for the choice of the instance; 0: M */
} tilecast_problem;

/* Activations, or weights, that are to be quantized to 8 or 4 bits. Both matrices are row-major. */
typedef struct tilecast_quantization {
    size_t struct_size;
    int64_t rows, k;
    const void* in; /* device memory, as are out and scales */
    void* out;
    float* scales;
    int64_t in_stride, out_stride;              /* elements between rows; 0: packed */
    int64_t scales_row_stride, scales_k_stride; /* as in tilecast_scales */
    int32_t in_dtype;                           /* fp16, bf16 or fp32 */
    int32_t out_dtype;                          /* an 8-bit float, int8, MXFP8 or MXFP4 */
    /* TILECAST_SCALING_ROWS, or _BLOCKS for 1 x 128, or _TENSOR with static_scale; 0: rows */
    int32_t scaling;
    int32_t reserved; /* 0 */
    /* In place of `scales` for an out_dtype of MXFP4 or MXFP8, whose scaling is TILECAST_SCALING_GROUPS or 0.
     */
    uint8_t* e8m0_scales;
    /* In place of `scales` for TILECAST_SCALING_TENSOR: one that is given. Values beyond its range saturate.
     */
    const float* static_scale;
} tilecast_quantization;

/* One of a layer's two stacks of weights. It lies inside tilecast_moe_layer, so it never grows. Each field
 * means what B's does in a tilecast_problem whose batch is the experts. */
typedef struct tilecast_experts {
    const void* w;
    int64_t stride, expert_stride; /* the latter must be given, unless there is one expert */
    int32_t dtype, order;          /* dtype 0: the layer's */
    const tilecast_preshuffled* preshuffled;
    tilecast_scales scales, global_scales;
    const uint8_t* zero_points;
    const void* bias;
    int64_t bias_expert_stride;
    int32_t bias_dtype;

    /* The type to which the activations are quantized first: one that tilecast_quantize gives, or 0 to leave
     * them as they are. fp8 and int8 get a scale for each block if `scales` has blocks, else for each row. */
    int32_t input_dtype;
    const float* input_scale; /* device memory: one static scale in place of those; optional */

    const char* instance; /* NULL: the library chooses */
} tilecast_experts;

/* A mixture of experts. With e = topk_ids[t, j]:
 *     out[t] = sum over j of topk_weights[t, j] * (w2[e] activation(w1[e] x[t] + bias1[e]) + bias2[e]) */
typedef struct tilecast_moe_layer {
    size_t struct_size;
    int64_t tokens, hidden, intermediate, experts, top_k;

    const void* x; /* device memory: tokens x hidden, row-major, as `out` is */
    void* out;
    int64_t x_stride, out_stride; /* elements between rows; 0: packed */
    int32_t dtype;                /* of both: fp16, bf16 or fp32 */
    int32_t activation;           /* tilecast_activation */

    /* Device memory: tokens x top_k, packed. An id that names no expert adds nothing. */
    const void* topk_ids;
    const void* topk_weights;
    int32_t id_bytes;           /* of a signed id: 4 or 8; 0: 4 */
    int32_t topk_weights_dtype; /* fp16, bf16 or fp32; 0: fp32 */

    /* Device memory: for each id its expert here, or -1 if another GPU has it. NULL: an id is its expert. */
    const int32_t* expert_map;
    int64_t expert_map_size;

    /* w1 is intermediate x hidden, with twice the rows for a gated activation. w2 is hidden x intermediate.
     */
    tilecast_experts w1, w2;

    void* workspace; /* device memory that the call overwrites: see tilecast_get_moe_workspace_bytes */
    size_t workspace_bytes;
    int32_t split_k;  /* of the product with w2; 0: the library chooses */
    int32_t reserved; /* 0 */
} tilecast_moe_layer;

/* Steps through a tensor of attention, in elements. A stride of 0 repeats an input along that axis. It lies
 * inside tilecast_attention_problem, so it never grows. */
typedef struct tilecast_head_strides {
    int64_t batch, token, head;
} tilecast_head_strides;

/* For each sequence and query head: out = softmax(mask(cap(softmax_scale * q k^T) + ALiBi + bias)) v.
 * Pointers are to device memory, and optional unless they are q, k, v or out. */
typedef struct tilecast_attention_problem {
    size_t struct_size;
    int64_t batch;           /* the sequences */
    int64_t queries;         /* of each sequence; with cu_seqlens_q, of all together */
    int64_t keys;            /* likewise with cu_seqlens_k; with block_table, the most that a sequence has */
    int64_t heads, kv_heads; /* kv_heads divides heads; 0: heads */
    int64_t head_size;       /* of q and k: a multiple of 8, up to 256 */
    int64_t value_size;      /* of v and out, likewise; 0: head_size */

    /* Each is (batch, tokens, heads, size). The last axis is contiguous, and each row is 16-byte aligned. */
    const void* q;
    const void* k;
    const void* v;
    void* out;
    tilecast_head_strides q_strides, k_strides, v_strides, out_strides; /* all 0: packed */
    int32_t dtype;                                                      /* of all four: fp16 or bf16 */

    /* Query i is at position i + keys - queries of its sequence, or with top_left at position i. */
    int32_t top_left;
    int32_t causal;   /* 1: it sees no key after its position */
    int32_t windowed; /* 1: it sees only so many keys before and after its position; -1: any number */
    int32_t window_left, window_right;

    const float* softmax_scale; /* host memory; NULL: 1 / sqrt(head_size) */
    float softcap;              /* c > 0 turns a scaled score x into c tanh(x / c) */
    int32_t sinks_dtype;        /* `dtype` or TILECAST_FP32; 0: `dtype` */
    const void* sinks;          /* for each head, one more logit, which has no value */
    const float* alibi_slopes;  /* for each head; a logit loses its slope times the key's distance */
    int64_t alibi_batch_stride; /* 0: all sequences share the slopes */

    const void* bias; /* (batch, heads, queries, bias_keys), where a key counts from its sequence's first */
    tilecast_head_strides bias_strides; /* all 0: every query has the same row */
    int64_t bias_keys;                  /* contiguous; keys past the last have its bias; 0: keys */
    int32_t bias_dtype;                 /* as sinks_dtype */
    int32_t num_splits; /* into how many parts the keys are cut, at most 128; 0: the library chooses */

    float* lse; /* receives each row's log-sum-exp: (batch, heads, queries), packed */

    /* batch + 1 offsets along the token axis. The tensors that they cut up have no batch axis. With a
     * block_table, cu_seqlens_k gives only the lengths. */
    const int32_t* cu_seqlens_q;
    const int32_t* cu_seqlens_k;
    const int32_t* seqused_k;       /* how many of each sequence's keys are in use */
    const int32_t* cache_leftpad;   /* how many of those, from the first on, are padding */
    const int32_t* cache_batch_idx; /* each sequence's index along the batch axis of k and v */

    /* (batch, ceil(keys / page_size)): each sequence's pages. k and v are (cache_size, page_size, ...). */
    const int32_t* block_table;
    int64_t block_table_stride; /* 0: packed */
    int64_t page_size;
    int64_t cache_size; /* the length of the batch axis of k and v, with block_table or cache_batch_idx */

    /* The longest sequence's lengths, which only guide the choice of instance and splits; 0: unknown. */
    int64_t max_seqlen_q, max_seqlen_k;

    const char* instance; /* host memory: the instance to run; NULL: the library chooses */
    void* workspace;      /* which the call may overwrite; without it the keys are not split */
    size_t workspace_bytes;
} tilecast_attention_problem;

/* How a problem runs. Strings live as long as the library. */
typedef struct tilecast_plan {
    size_t struct_size;
    const char* instance; /* NULL if M or N is 0, when nothing runs */
    int32_t split_k;
    int32_t schedule;       /* TILECAST_SCHEDULE_GRID or TILECAST_SCHEDULE_PERSISTENT */
    size_t workspace_bytes; /* how much of the workspace it uses */
} tilecast_plan;

/* One row of the dispatch table. Strings live as long as the library. */
typedef struct tilecast_instance {
    size_t struct_size;
    const char* name;
    const char* target;
    const char* layout; /* "rcr"; "any" for a fallback */
    const char* pipeline;
    int32_t a_dtype, b_dtype, c_dtype;
    int32_t block_tile[3], warps[3], warp_tile[3]; /* m, n, k */
    int32_t fallback;
    int32_t scale_depth; /* how much of K one of its block or group scales covers; 0: it takes none */
    const char* functor; /* NULL: none */
} tilecast_instance;

/* A GPU, real or hypothetical. */
typedef struct tilecast_device {
    size_t struct_size;
    const char* target;    /* one of the library's, such as "gfx942"; NULL: the current device's */
    int32_t compute_units; /* 0: the named target's usual count, or else the current device's */
    int32_t reserved;      /* 0 */
} tilecast_device;

/* What decided a choice. From TILECAST_BASIS_OTHER_UNITS on, the cost model did, and the name says why. */
enum tilecast_basis {
    TILECAST_BASIS_MODEL = 0,       /* the cost model: no tuning row is near the problem */
    TILECAST_BASIS_ROW = 1,         /* a tuning row, for this M or one nearby */
    TILECAST_BASIS_DEMAND = 2,      /* the problem names its instance */
    TILECAST_BASIS_OTHER_UNITS = 3, /* the problem has rows only for another count of compute units */
    TILECAST_BASIS_NOT_BUILT = 4,   /* the row names an instance that the library lacks */
    TILECAST_BASIS_PASSED_OVER = 5  /* the row cannot serve this call, or looks far slower at this M */
};

/* One way to run a problem, or an instance that cannot. Strings live as long as the library. */
typedef struct tilecast_candidate {
    size_t struct_size;
    const char* instance;
    const char* refusal; /* why the instance is ruled out; NULL if it is not */
    int32_t split_k;     /* these two, with the instance, are what a problem or a tuning row specifies */
    int32_t schedule;
    size_t workspace_bytes;
    double estimate_us; /* the cost model's */
    /* 1: it runs as B * transpose(A) into C's transpose, which a problem that names it does not. */
    int32_t transposes;
    int32_t chosen; /* 1 for the candidate that runs */
} tilecast_candidate;

typedef struct tilecast_explanation {
    size_t struct_size;
    const char* target; /* with compute_units, the device that it holds for */
    int32_t compute_units;
    int32_t status;         /* what tilecast_get_plan would return; on failure, `reason` is its message */
    size_t candidate_count; /* whatever the capacity */
    const char* instance;   /* the choice; NULL if there is none, or if M or N is 0 */
    int32_t split_k, schedule;
    size_t workspace_bytes;
    double estimate_us;
    int32_t basis;             /* tilecast_basis */
    int32_t row_line;          /* of the tuning row that the basis speaks of; 0: none */
    int32_t row_m;             /* that row's M, */
    int32_t row_compute_units; /* compute units */
    double row_us;             /* and measured time */
    char reason[512];          /* all that as a sentence */
} tilecast_explanation;

/* Queues the product on `stream`, a hipStream_t or cudaStream_t of the current device. */
TILECAST_API tilecast_status tilecast_gemm(const tilecast_library* library, const tilecast_problem* problem,
                                           void* stream);

/* The workspace size at which the problem runs fastest. Ignores the problem's own workspace. Here and in
 * tilecast_get_plan, a, b and c may be NULL, and then count as aligned. */
TILECAST_API tilecast_status tilecast_get_workspace_bytes(const tilecast_library* library,
                                                          const tilecast_problem* problem, size_t* bytes);

/* What tilecast_gemm would do with this problem and its workspace_bytes. Set plan->struct_size first. */
TILECAST_API tilecast_status tilecast_get_plan(const tilecast_library* library,
                                               const tilecast_problem* problem, tilecast_plan* plan);

/* Queues the layer on `stream`. */
TILECAST_API tilecast_status tilecast_moe(const tilecast_library* library, const tilecast_moe_layer* layer,
                                          void* stream);

/* The workspace that the layer needs, whatever its routes. x, out and the weights may be NULL, and then count
 * as aligned. */
TILECAST_API tilecast_status tilecast_get_moe_workspace_bytes(const tilecast_library* library,
                                                              const tilecast_moe_layer* layer, size_t* bytes);

/* How the layer's two grouped GEMMs would run. Set each plan's struct_size first. */
TILECAST_API tilecast_status tilecast_get_moe_plans(const tilecast_library* library,
                                                    const tilecast_moe_layer* layer, tilecast_plan* with_w1,
                                                    tilecast_plan* with_w2);

/* Queues the forward pass of attention on `stream`. */
TILECAST_API tilecast_status tilecast_attention(const tilecast_library* library,
                                                const tilecast_attention_problem* problem, void* stream);

/* The workspace size at which it runs fastest. Ignores the problem's own workspace. Here and in
 * tilecast_get_attention_plan, q, k, v and out may be NULL. */
TILECAST_API tilecast_status tilecast_get_attention_workspace_bytes(const tilecast_library* library,
                                                                    const tilecast_attention_problem* problem,
                                                                    size_t* bytes);

/* What tilecast_attention would do with this problem and its workspace_bytes. The plan's split_k counts the
 * splits of the keys. Set plan->struct_size first. */
TILECAST_API tilecast_status tilecast_get_attention_plan(const tilecast_library* library,
                                                         const tilecast_attention_problem* problem,
                                                         tilecast_plan* plan);

/* The name of each attention instance, for every target built, and NULL past the last. It needs no GPU. */
TILECAST_API const char* tilecast_attention_instance(const tilecast_library* library, size_t index);

/* The target that the current device runs, and its compute units. Set device->struct_size first. */
TILECAST_API tilecast_status tilecast_get_device(const tilecast_library* library, tilecast_device* device);

/* What tilecast_get_plan would choose on `device`, and why. With a named target it needs no GPU; NULL is the
 * current device. It writes up to `capacity` candidates: each instance with each split of K that is worth
 * trying, the lowest estimate first, and then each instance that is ruled out. Set explanation->struct_size
 * first, and candidates[0].struct_size unless capacity is 0. It succeeds even if no instance serves. */
TILECAST_API tilecast_status tilecast_explain(const tilecast_library* library,
                                              const tilecast_problem* problem, const tilecast_device* device,
                                              tilecast_explanation* explanation,
                                              tilecast_candidate* candidates, size_t capacity);

/* Replaces the library's tuning table, even while other threads run products. After a failure the library
 * keeps the table that it had. A NULL path leaves it with none. None of these three needs a GPU. */
TILECAST_API tilecast_status tilecast_load_tuning(const tilecast_library* library, const char* path);

/* The same from a table's text, which need not end in a zero and is not kept. */
TILECAST_API tilecast_status tilecast_set_tuning(const tilecast_library* library, const char* text,
                                                 size_t bytes);

/* What is amiss with the tuning table, a line each: rows that are skipped, instances that are not built, or
 * why the file that TILECAST_TUNING or TILECAST_LOG names was refused. Writes and returns as snprintf does,
 * so 0 means no warning. */
TILECAST_API size_t tilecast_get_tuning_warnings(const tilecast_library* library, char* out, size_t capacity);

/* The size of B when it is preshuffled, and its descriptor unless that is NULL. weights->b may be NULL.
 * Here and in the next two, set descriptor->struct_size first. */
TILECAST_API tilecast_status tilecast_get_preshuffled_bytes(const tilecast_library* library,
                                                            const tilecast_weights* weights, size_t* bytes,
                                                            tilecast_preshuffled* descriptor);

/* Queues the shuffle on `stream`. weights->b and `out`, which is 16-byte aligned, are device memory. */
TILECAST_API tilecast_status tilecast_preshuffle(const tilecast_library* library,
                                                 const tilecast_weights* weights, void* out, size_t out_bytes,
                                                 tilecast_preshuffled* descriptor, void* stream);

/* Writes the same bytes from host memory to host memory. With a named target it needs no GPU. */
TILECAST_API tilecast_status tilecast_preshuffle_on_host(const tilecast_library* library,
                                                         const tilecast_weights* weights, void* out,
                                                         size_t out_bytes, tilecast_preshuffled* descriptor);

/* Queues out = in / scale on `stream`. Each scale takes the largest magnitude that it covers to the largest
 * of out's type. Values are rounded to nearest even. A scale that covers an infinity or a NaN is NaN. */
TILECAST_API tilecast_status tilecast_quantize(const tilecast_library* library,
                                               const tilecast_quantization* quantization, void* stream);

/* Rewrites, in host memory, `count` codes of type `dtype` (TILECAST_E4M3 or TILECAST_E5M2) in the matching
 * FNUZ format, and their `scale_count` scales so that the products stay the same. It needs no GPU. */
TILECAST_API tilecast_status tilecast_convert_to_fnuz(const tilecast_library* library, int32_t dtype,
                                                      uint8_t* codes, size_t count, float* scales,
                                                      size_t scale_count);

/* The dispatch table, for every target built. These two need no GPU. Set instance->struct_size first. */
TILECAST_API size_t tilecast_instance_count(const tilecast_library* library);
TILECAST_API tilecast_status tilecast_get_instance(const tilecast_library* library, size_t index,
                                                   tilecast_instance* instance);

/* The TILECAST_VERSION that `library` was built with. 0 if it is NULL, or older than this function. */
TILECAST_API int32_t tilecast_version(const tilecast_library* library);

/* "hip", "cuda" or "emulator". */
TILECAST_API const char* tilecast_backend(const tilecast_library* library);

/* Why this thread's last failed call to `library` failed. The thread's next call may change it. */
TILECAST_API const char* tilecast_last_message(const tilecast_library* library);

/* The enumerator's own name, such as "TILECAST_BAD_STRIDE". */
TILECAST_API const char* tilecast_status_name(tilecast_status status);

#ifdef __cplusplus
}
#endif
#endif
