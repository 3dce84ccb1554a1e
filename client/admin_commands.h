/* The commands for accounts and for the daemon itself. */
#pragma once

#include "client/command_line.h"

command_function usage;
command_function whoami;
command_function create_token;
command_function list_tokens;
command_function pause_daemon;
command_function resume_daemon;
command_function create_backup;
command_function delete_backup;
