/* The fakes and the workers of one run. */
#pragma once

#include "harness/effects/reference.h"
#include "harness/run/workers.h"

struct session;

/* The set-up must outlive it. Nothing starts until the run. */
struct session *session_new(const struct setup *setup, struct database *database, uint64_t seed,
                            const struct process_config *config, GError **error);
void session_free(struct session *session);

struct run_plan {
    const struct scenario *scenario; /* The set-up, with any faults, messages and expectations. */
    bool is_reference;
    struct reference_request request;  /* If it is. */
    const struct reference *reference; /* What it will be compared with, or NULL. */
    bool waits_in_doubt;               /* It waits for an effect that may not be missing. */
};

/*
 * Runs until the scenario ends, and fills in the run. On an error the run still has the
 * workers' output.
 */
bool session_run(struct session *session, const struct run_plan *plan, struct run *run,
                 GError **error);

/*
 * Runs commands in turn to their ends, with no worker and no fault, and adds their output to the
 * run's. After each it calls `ran`, which may look at the fakes. `role` names them in errors.
 */
struct run_commands {
    char *const *texts;
    const char *role;
    bool (*ran)(void *context, struct fakes *fakes, const char *command, GError **error);
    void *context;
};
bool session_run_commands(struct session *session, const struct run_commands *commands,
                          struct run *run, GError **error);
