// Multiplies 16-bit activations by MXFP4 weights.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    namespace examples = tilecast::examples;
    return examples::run({.name = "tile_example_mixed_prec_flatmm",
                          .example = examples::Example::mixed_prec_flatmm,
                          .b_form = examples::BForm::preshuffled_if_built},
                         argc, argv);
}
