// Runs a GEMM on the basic pipeline: load a tile, wait, multiply it, wait.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    return tilecast::examples::run({.name = "tile_example_gemm_basic", .pipeline = "basic"}, argc, argv);
}
