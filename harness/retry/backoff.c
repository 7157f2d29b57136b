#include "context.h"

/* SplitMix64. Its bias in a range of milliseconds is far too small to matter. */
static int64_t random_between(uint64_t *random, int64_t low, int64_t high)
{
    uint64_t z = *random += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return low + (int64_t)((z ^ (z >> 31)) % ((uint64_t)(high - low) + 1));
}

/* min(cap, value * factor^times), compared before each multiplication so that none overflows. */
static int64_t grow(int64_t value, unsigned factor, unsigned times, int64_t cap)
{
    for (; times > 0 && factor > 1 && value > 0 && value < cap; times--)
        value = value > cap / factor ? cap : value * factor;
    return mishap_min(value, cap);
}

static int64_t jittered_ms(const struct mishap_backoff *backoff, unsigned retry,
                           int64_t previous_ms, uint64_t *random)
{
    int64_t cap_ms = backoff->cap_ms > 0 ? backoff->cap_ms : MISHAP_NEVER;
    int64_t base_ms = mishap_min(mishap_max(backoff->base_ms, 0), cap_ms);
    int64_t delay_ms = grow(base_ms, backoff->factor, retry, cap_ms);

    switch (backoff->jitter) {
    case MISHAP_JITTER_NONE:
        break;
    case MISHAP_JITTER_FULL:
        return random_between(random, 0, delay_ms);
    case MISHAP_JITTER_EQUAL:
        return random_between(random, delay_ms / 2, delay_ms);
    case MISHAP_JITTER_DECORRELATED:
        /* A requeued message does not carry its last delay, so the plain one stands in for it. */
        if (previous_ms <= 0 && retry > 0)
            previous_ms = grow(base_ms, backoff->factor, retry - 1, cap_ms);
        return random_between(random, base_ms,
                              grow(mishap_max(previous_ms, base_ms), 3, 1, cap_ms));
    }
    return delay_ms;
}

int64_t mishap_backoff_ms(const struct mishap_backoff *backoff, unsigned retry, int64_t previous_ms,
                          int64_t retry_after_ms, uint64_t *random)
{
    return mishap_max(jittered_ms(backoff, retry, previous_ms, random),
                      mishap_min(retry_after_ms, backoff->retry_after_max_ms));
}
