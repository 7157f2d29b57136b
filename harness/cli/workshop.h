/* What `run` and `explore` both make of their options: a report, a database server and jobs. */
#pragma once

#include "harness/cli/command.h"
#include "harness/run/pool.h"

struct workshop {
    struct report *report;
    struct scratch *scratch;
    struct db_server *server;
    struct runner_config runner;
};

/* Close it whether this succeeds or not. */
bool workshop_open(struct workshop *workshop, const struct options *options,
                   const struct report_options *report, GError **error);
void workshop_close(struct workshop *workshop);

/* Puts --worker, if it was given, in place of the scenario's own. */
void workshop_apply_worker(const struct options *options, struct scenario *scenario);

/* Whether -k selects this name. */
bool workshop_selects(const struct options *options, const char *name);

/* Whether --shard selects the one at this index. */
bool workshop_is_ours(const struct options *options, size_t index);

/*
 * The command line that does the same again for one file and, unless it is NULL, one name. The
 * caller frees it.
 */
char *workshop_rerun(const struct options *options, const char *command, const char *file,
                     const char *name);
