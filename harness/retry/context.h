/* Waiting within a context's limits, and arithmetic on times that cannot overflow. */
#pragma once

#include <mishap/retry.h>

/* False if the context stopped the wait, or if its deadline left no room to start it. */
bool mishap_wait(const struct mishap_context *context, int64_t wait_ms);

bool mishap_stopped(const struct mishap_context *context);

/* at_ms + wait_ms, or MISHAP_NEVER. The wait is not negative. */
static inline int64_t mishap_after(int64_t at_ms, int64_t wait_ms)
{
    return at_ms > MISHAP_NEVER - wait_ms ? MISHAP_NEVER : at_ms + wait_ms;
}

static inline int64_t mishap_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t mishap_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Whole seconds, rounded up, from 0 to `limit`. */
static inline int mishap_seconds(int64_t ms, int limit)
{
    return (int)mishap_min(mishap_after(mishap_max(ms, 0), 999) / 1000, limit);
}
