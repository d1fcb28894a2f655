// Runs a GEMM on whichever instance the library chooses.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    return tilecast::examples::run({.name = "tile_example_gemm_universal"}, argc, argv);
}
