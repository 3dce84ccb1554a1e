/* Apart from warp.cuh, since the C code that plans a launch needs it too. */
#pragma once

#define WARP_LANES 32
