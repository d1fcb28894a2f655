/* Runs every instance of the library by name, on the emulator, and prints the name of each that is right. */
#include <stdint.h>
#include <stdio.h>

#include "my_gemms.h"

enum { M = 8, N = 16, K = 32, FP16_ONE = 0x3c00, FP16_TWO = 0x4000, FP16_SIXTY_FOUR = 0x5400 };

static _Alignas(16) uint16_t a[M * K], b[N * K], c[M * N];

static void fill(uint16_t* values, int count, uint16_t value) {
    for (int i = 0; i < count; ++i) values[i] = value;
}

static int is_right(const char* instance) {
    const tilecast_problem problem = {
        .struct_size = sizeof problem,
        .m = M,
        .n = N,
        .k = K,
        .a = a,
        .b = b,
        .c = c,
        .a_dtype = TILECAST_FP16,
        .b_dtype = TILECAST_FP16,
        .c_dtype = TILECAST_FP16,
        .instance = instance,
    };
    fill(c, M * N, 0);
    if (tilecast_gemm(my_gemms_library(), &problem, NULL) != TILECAST_SUCCESS) {
        printf("%s\n", tilecast_last_message(my_gemms_library()));
        return 0;
    }
    for (int i = 0; i < M * N; ++i) {
        if (c[i] != FP16_SIXTY_FOUR) return 0;
    }
    return 1;
}

int main(void) {
    fill(a, M * K, FP16_ONE);
    fill(b, N * K, FP16_TWO);
    for (size_t i = 0; i < tilecast_instance_count(my_gemms_library()); ++i) {
        tilecast_instance instance = {.struct_size = sizeof instance};
        if (tilecast_get_instance(my_gemms_library(), i, &instance) != TILECAST_SUCCESS) return 1;
        if (!is_right(instance.name)) return 1;
        printf("%s\n", instance.name);
    }
    return 0;
}
