// Every data type, one a line. The host code, support/ and the Python package all read this table.
// docs/extending.md says what else a new type takes.
//
//   name        in configs and tuning tables; also its device type in number.hpp, with x2 if it has 4 bits
//   id          its value in tilecast.h's enum tilecast_dtype, which a test holds to this table
//   bits, exp   the width of an element, and of its exponent; an integer has none
//   encoding    an Encoding of support/number.hpp
//   array name  in NumPy, ml_dtypes and PyTorch; a config may say it too
//   aliases     what else a config may call it
//   suffix      of a type for weights. It follows the activations' type in a name, as in fp16i4
//   weights     the types that activations of this type are multiplied by, besides their own
//   results     the types that their product may have, the usual one first; none if no activations have it
//   group       how many values along K share a scale, in a type that always has scales
#pragma once

// clang-format off
//      name       id bits exp encoding         array name         aliases                 suffix   weights                                                    results                 group
#define TILECAST_DTYPES(ROW) \
    ROW(fp16,      1,  16,  5, ieee,            "float16",         "f16 half",             "",      "int4 mxfp4 nvfp4 mxfp8 e4m3 e5m2 e4m3fnuz e5m2fnuz int8", "fp16 bf16 fp32",        0) \
    ROW(bf16,      2,  16,  8, ieee,            "bfloat16",        "",                     "",      "int4 mxfp4 nvfp4 mxfp8 e4m3 e5m2 e4m3fnuz e5m2fnuz int8", "bf16 fp16 fp32",        0) \
    ROW(e4m3,      7,   8,  4, finite,          "float8_e4m3fn",   "e4m3fn fp8_e4m3",      "",      "int4",                                                    "fp16 bf16 fp32",        0) \
    ROW(e5m2,      8,   8,  5, ieee,            "float8_e5m2",     "fp8_e5m2",             "",      "int4",                                                    "fp16 bf16 fp32",        0) \
    ROW(e4m3fnuz,  9,   8,  4, fnuz,            "float8_e4m3fnuz", "",                     "",      "int4",                                                    "fp16 bf16 fp32",        0) \
    ROW(e5m2fnuz, 10,   8,  5, fnuz,            "float8_e5m2fnuz", "",                     "",      "int4",                                                    "fp16 bf16 fp32",        0) \
    ROW(int8,      5,   8,  0, twos_complement, "int8",            "i8",                   "",      "int4",                                                    "int32 fp16 bf16 fp32",  0) \
    ROW(int4,      6,   4,  0, excess,          "int4",            "i4 pk_int4 pk_int4_t", "i4",    "",                                                        "",                      0) \
    ROW(mxfp8,    13,   8,  4, finite,          "mxfp8",           "",                     "mxfp8", "mxfp4",                                                   "bf16 fp16 fp32",       32) \
    ROW(mxfp4,    11,   4,  2, saturating,      "mxfp4",           "",                     "mxfp4", "",                                                        "bf16 fp16 fp32",       32) \
    ROW(nvfp4,    12,   4,  2, saturating,      "nvfp4",           "",                     "nvfp4", "",                                                        "",                     16) \
    ROW(fp32,      3,  32,  8, ieee,            "float32",         "f32 float",            "",      "",                                                        "fp32 fp16 bf16",        0) \
    ROW(int32,     4,  32,  0, twos_complement, "int32",           "i32",                  "",      "",                                                        "",                      0)
// clang-format on
