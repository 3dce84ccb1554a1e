/* Answers a job on a node that asks for more of its user's disk quota, by writing a grant file. */
#pragma once

#include "server/executors/slurm/cluster.h"

/* `need` is from the report of a job that is running. Each is answered once. */
void grants_answer(job *subject, const json_t *need);
