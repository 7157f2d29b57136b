/* A client of Lambda's Runtime API. */
#pragma once

#include <mishap/retry.h>

/*
 * Gives each invocation to the consumer until the context stops it. `api` is host:port. False if
 * the API fails, after which Lambda expects the process to exit.
 */
bool runtime_serve(struct mishap_context *context, struct mishap_consumer *consumer,
                   const char *api);
