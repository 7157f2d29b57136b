/* How a function's process is started: its variables, and the built-in runtimes in assets/. */
#pragma once

#include "fakes/lambda/lambda.h"

#define LAMBDA_FUNCTION_NAME "worker"

/* As lambda_environment, for a Runtime API on this loopback port. */
char **bootstrap_environment(const struct lambda_spec *spec, uint16_t port, const char *dir,
                             char **environment);
