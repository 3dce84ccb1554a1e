#pragma once

#include "server/service.h"

/*
 * Asks a worker how many GPUs there are, since the daemon itself never loads CUDA, and runs the loop
 * until it has answered. With none, `why` says what is missing.
 */
int probe_gpus(service *owner, failure *why);
