// Multiplies MXFP4 or MXFP8 activations and weights, with gfx950's scaled MFMA.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    namespace examples = tilecast::examples;
    return examples::run({.name = "tile_example_mx_flatmm",
                          .example = examples::Example::mx_flatmm,
                          .b_form = examples::BForm::preshuffled_if_built},
                         argc, argv);
}
