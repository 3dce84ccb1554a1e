/*
 * A test that lacks a GPU or another program is skipped, which would let a broken machine pass. These
 * variables of the environment make it fail instead:
 *
 *   GPUSIM_REQUIRE_GPU=1    for a GPU
 *   GPUSIM_REQUIRE_TOOLS=1  for a program that deploy/packages.sh installs, such as Golly or Slurm
 */
#pragma once

/* Call one before skipping. It ends the process, with the reason, if its variable is set. */
void fail_if_gpu_required(const char *reason);
void fail_if_tools_required(const char *reason);
