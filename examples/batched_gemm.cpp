// Runs a batch of GEMMs of one shape in one call.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    namespace examples = tilecast::examples;
    return examples::run({.name = "tile_example_batched_gemm", .example = examples::Example::batched_gemm},
                         argc, argv);
}
