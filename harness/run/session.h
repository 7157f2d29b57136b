/* The fakes and the workers of one set-up, on which scenarios are played. */
#pragma once

#include "harness/check/verdict.h"
#include "harness/run/crew.h"

struct run_session;

/* The set-up must outlive it. Nothing starts until the first play. */
struct run_session *run_session_new(const struct scenario *setup, struct database *database,
                                    uint64_t seed, const struct clock_config *clock,
                                    GError **error);

/* Stops any worker that was kept, with time to write its coverage data. */
void run_session_free(struct run_session *session);

struct play {
    const struct scenario *scenario; /* The set-up, with any faults, messages and expectations. */
    struct baseline_request variant;
    bool snapshot_before;
    bool keep_workers; /* For the next play, if they end up as good as new. */
};

/*
 * Plays until the scenario ends, and fills in the trial. On an error the trial still has the
 * workers' output.
 */
bool run_session_play(struct run_session *session, const struct play *play, struct trial *trial,
                      GError **error);

/* Whether the last play kept its workers, so that another can follow. */
bool run_session_is_ready(const struct run_session *session);
