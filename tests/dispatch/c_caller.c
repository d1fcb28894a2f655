/* The API as a C99 program uses it. */
#include <string.h>
#include <tilecast_gemm.h>

/* A packed `rcr` product, with every field that has a default left at zero. */
tilecast_status multiply_from_c(const int64_t sizes[3], const int32_t dtypes[3], const void* a, const void* b,
                                void* c, void* stream) {
    tilecast_problem problem;
    memset(&problem, 0, sizeof problem);
    problem.struct_size = sizeof problem;
    problem.m = sizes[0];
    problem.n = sizes[1];
    problem.k = sizes[2];
    problem.a = a;
    problem.b = b;
    problem.c = c;
    problem.a_dtype = dtypes[0];
    problem.b_dtype = dtypes[1];
    problem.c_dtype = dtypes[2];
    return tilecast_gemm(tilecast_gemm_library(), &problem, stream);
}
