// Runs a GEMM on a preshuffled B, optionally with a scale for each token and each channel.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    namespace examples = tilecast::examples;
    return examples::run({.name = "tile_example_flatmm_basic",
                          .example = examples::Example::flatmm,
                          .b_form = examples::BForm::preshuffled},
                         argc, argv);
}
