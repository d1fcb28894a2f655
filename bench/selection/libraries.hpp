// The sm_90a instances of sweep.yaml and configs/default.yaml, without their kernels.
#pragma once

#include <tilecast/tilecast.h>

extern "C" {
const tilecast_library* sweep_gemms_library();
const tilecast_library* default_gemms_library();
}
