/* What the workers' messages, and their deaths, mean for their jobs. */
#pragma once

#include "server/executors/local/streams.h"

worker_listener messages_listener(local_executor *self);
