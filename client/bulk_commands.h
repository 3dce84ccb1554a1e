/* The commands that act on many jobs, uploads or tokens. Each goes on past a refusal, and then exits with 2.
 */
#pragma once

#include "client/command_line.h"

command_function cancel_jobs;
command_function delete_jobs;
command_function pin_jobs;
command_function unpin_jobs;
command_function delete_uploads;
command_function revoke_tokens;
