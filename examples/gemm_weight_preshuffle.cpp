// Preshuffles B once, outside the time, and runs a GEMM on whichever instance the library chooses for it.
#include "examples/driver.hpp"

int main(int argc, char** argv) {
    namespace examples = tilecast::examples;
    return examples::run(
        {.name = "tile_example_gemm_weight_preshuffle", .b_form = examples::BForm::preshuffled}, argc, argv);
}
