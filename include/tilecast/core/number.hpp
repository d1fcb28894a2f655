// Number formats. They only name and hold bits: arithmetic happens in matrix instructions and in fp32.
#pragma once

#include <stdint.h>

namespace tilecast {

struct fp16 {
    uint16_t bits;
};

struct bf16 {
    uint16_t bits;
};

}  // namespace tilecast
