/*
 * Where to put faults, worked out from a trace. A placement is JSON, since it passes between jobs:
 *
 *     {"name": "deadlock x10 on sql: UPDATE totals",
 *      "faults": its rules, each as a file would have it,
 *      "site": the label of the place of the last rule,
 *      "lead_up": placement_lead_up of the call that the last rule is aimed at,
 *      "needs": the least enum freshness with which a worker makes the same calls,
 *      "rank": enum rank}
 */
#pragma once

#include "harness/check/trace.h"

/* Lower ranks are tried first. */
enum rank {
    RANK_NEW_SITE,   /* A call that the faults so far revealed: a rollback, a requeue. */
    RANK_KNOWN_SITE, /* One that the fault-free run makes too. */
    RANK_CRASH_LOOP, /* The same crash ten times, which costs ten starts of the worker. */
};

/*
 * A new array of the placements that add one fault to `parent`, whose trace this is, from a worker
 * that had just started. `known` has the name of each place of the fault-free run as a key. Both
 * are NULL for the fault-free run itself.
 */
json_t *placements_find(const struct trace *trace, const json_t *parent, const json_t *known);

/* The first step at which the scenario's last rule fired, or NULL. */
const struct step *placement_target(const struct trace *trace);

/* A digest of the work up to and including this call, the same for a kept worker as for a new one.
 */
json_int_t placement_lead_up(const struct trace *trace, const struct step *step);

/* A digest of all that the worker did: placements that share it lead to the same further calls. */
json_int_t placement_behaviour(const struct trace *trace);
