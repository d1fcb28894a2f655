// Preshuffles B once, outside the time, and runs a GEMM on whichever instance the library chooses for it.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    return tilecast::examples::run({.name = "tile_example_gemm_weight_preshuffle", .pipeline = "preshuffle"},
                                   argc, argv);
}
