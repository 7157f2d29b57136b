/* The fakes as `serve` keeps them: set up from a file, and put back to that state on request. */
#pragma once

#include "harness/run/stage.h"

struct session {
    const struct scenario *setup;
    struct stage *stage;
    GPtrArray *messages; /* struct message_spec, borrowed, in order of time. */
    guint messages_sent;
    int64_t origin_ns; /* When the set-up's times count from. */
    struct vtimer next_message;
};

/* With the clock running. The set-up and the config's database must outlive the session. */
struct session *session_new(const struct scenario *setup, const struct stage_config *config,
                            GError **error);
void session_free(struct session *session);

/* What a reset leaves alone. */
enum keep {
    KEEP_QUEUES = 1,   /* The queues that clients made, and changed attributes. Not messages. */
    KEEP_DATABASE = 2, /* Every table and row. */
};

/* Back to the set-up's queues, messages, faults and schema, with an empty journal. */
bool session_reset(struct session *session, unsigned keep, GError **error);

/* Adds every rule (struct fault_rule) or, if one could never fire here, none. */
#define SESSION_FAULTS_MAX 10000
bool session_add_faults(struct session *session, const GPtrArray *rules, const char *source,
                        GError **error);

/* Why the fakes no longer work, or NULL. */
const char *session_trouble(const struct session *session);
