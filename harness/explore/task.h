/*
 * What the sweep asks of its jobs. A task is {"do": enum task_kind, "placement": a placement or
 * null, ...}, and its answer has the same "placement", a "result", and the "freshness" of the
 * workers that the job has kept.
 */
#pragma once

#include "harness/run/pool.h"

enum task_kind {
    /* Judges the placement. The answer has "cause" if it failed; "fired"; and "behaviour". */
    TASK_TRY,

    /*
     * Runs it with a new worker, to find the placements that can follow it. The task has "known",
     * as for placements_find. The answer has "placements", and "known", "all_dead" and "no_effect"
     * for this run, as in struct sweep.
     */
    TASK_EXPAND,

    /*
     * Shrinks a placement that failed, until the task's "deadline_us". If it fails again, the
     * answer has the "faults" that are left, and the "file" that holds the whole scenario.
     */
    TASK_SHRINK,
};

struct task_context {
    const struct scenario *setup;
    bool restart;
    const char *out; /* The folder that files are written for, or NULL. */
};

/* A pool_work_fn, whose context is a struct task_context. */
json_t *task_do(void *context, struct runner *runner, json_t *task, GError **error);
