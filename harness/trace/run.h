/* All that one run of a scenario left behind: what the checks read. */
#pragma once

#include "fakes/mysql/scratch/row_history.h"
#include "harness/scenario/scenario.h"

enum ending {
    ENDING_QUIET,      /* The work was done, and stayed done. */
    ENDING_LIMIT,      /* Virtual time ran out. */
    ENDING_STORM,      /* Cut short: a failing call was repeated with no time passing. */
    ENDING_ESCAPED,    /* Cut short: nothing later could undo that verdict. */
    ENDING_CRASH_LOOP, /* Cut short: the worker kept exiting before it polled. */
};

struct failed_action {
    const struct action *action;
    char *problem;
};

/* A moment of a run. */
struct run_mark {
    size_t record; /* The first one after it. */
    int64_t ns;    /* On the journal's clock. */
};

/* Owns all but the scenario. */
struct run {
    const struct scenario *scenario;
    struct journal *journal;
    int64_t epoch_ns;       /* The Unix time at which the journal's clock was 0. */
    int64_t loaded_unix_ns; /* When the tables were loaded. */
    int64_t origin_ns;      /* When the scenario began, on the journal's clock. */
    enum ending ending;     /* Before any recovery. */
    bool has_real_clock;
    bool ended_in_doubt; /* Whether an effect was still to come. */

    /* These follow one another, and may coincide. */
    struct run_mark measured; /* Where the expectations are measured. */
    struct run_mark quiet;    /* The end of the quiet time. */
    struct run_mark stop;     /* The end of the recovery. After it the worker is told to stop. */
    size_t recovery_record;   /* Where the recovery began, or 0 if there was nothing to recover. */
    size_t extra_record;      /* Where a reference run's extra time began, or 0. */

    GHashTable *sent;        /* SQS message id to index in scenario->messages. */
    size_t unsent;           /* Messages and actions whose turn never came. */
    GHashTable *work_queues; /* The names of those that were given messages or were read. */
    GArray *failed_actions;  /* struct failed_action */
    int restarts;

    struct row_history *history; /* NULL with no database. */
    json_t *row_counts;          /* By table. */
    json_t *violations;          /* For each invariant, as `answers`. */
    json_t *answers; /* Each expected query to its rows, or to the server's error as a string. */
    GString *output; /* The end of it. */
    bool is_past_measuring; /* Its output no longer counts. */
    json_t *output_seen;    /* The expected texts that the whole output contained. */
};

struct run *run_new(const struct scenario *scenario);
void run_free(struct run *run);

/* Makes it as new. */
void run_restart(struct run *run);

/* Keeps the end of the output, and looks through all of it for the expected texts. */
void run_add_output(struct run *run, const char *bytes, size_t size);

/* Whether the output has contained this expected text. */
bool run_printed(const struct run *run, const char *text);

/* The last OUTPUT_KEPT bytes or so, as valid UTF-8 with no colours. The caller frees it. */
#define OUTPUT_KEPT ((size_t)16 << 10)
char *run_output_text(const struct run *run);

/* Does nothing for a DLQ. */
void run_add_work_queue(struct run *run, const char *queue);
