/* gpusimctl export: a folder with a job's spec, inputs and results, which runs again on any server. */
#pragma once

#include "client/command_line.h"

command_function export_job;
