/* Making a failing attempt as small as it can be while it still fails the same check. */
#pragma once

#include "harness/explore/attempt.h"

/*
 * Drops rules, repeats and messages from the attempt's scenario. Every run starts a fresh worker,
 * and the verdict that is left is that of the scenario that is left. If the attempt does not fail
 * to begin with, it stays as it is. No run starts after the deadline, a g_get_monotonic_time.
 */
bool shrink(struct attempt *attempt, gint64 deadline_us, GError **error);
