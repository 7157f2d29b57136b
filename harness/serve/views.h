/* The state of the fakes as the control API gives it. Each returns a new object. */
#pragma once

#include "fakes/core/world.h"

#include <jansson.h>

json_t *view_clock(struct vclock *clock);
json_t *view_faults(const struct faults *faults, int64_t now_ns);

/* The latest `limit` of the records from number `since` on. */
json_t *view_journal(const struct journal *journal, size_t since, size_t limit);
