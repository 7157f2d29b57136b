#include "harness/run/storm.h"

#include "harness/check/trial.h"

/* Calls whose replies are further apart than this are mistaken for others, which does no harm. */
#define RECENT_CALLS 1024

/* A thousand messages that each fail a few times at one instant are not a storm. */
#define FAILURES_FOR_EACH_MESSAGE 20

struct storm {
    int64_t slack_ns;
    size_t failures_max;

    int64_t last_failure_ns;
    size_t failures;     /* Of any call, since time last passed. */
    GHashTable *repeats; /* Of each call, since time last passed or a message was delivered. */
    guint recent[RECENT_CALLS];
};

struct storm *storm_new(size_t messages, int64_t slack_ns)
{
    struct storm *storm = g_new0(struct storm, 1);
    storm->slack_ns = slack_ns;
    storm->failures_max = STORM_REPEATS + FAILURES_FOR_EACH_MESSAGE * messages;
    storm->repeats = g_hash_table_new(NULL, NULL);
    return storm;
}

void storm_free(struct storm *storm)
{
    if (!storm)
        return;
    g_hash_table_unref(storm->repeats);
    g_free(storm);
}

static guint hash_of(const struct request *request)
{
    guint hash = request->target;
    const char *parts[] = {request->name, request->path, request->text};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 31 + (parts[i] ? g_str_hash(parts[i]) : 0);
    return hash;
}

static bool count_failure(struct storm *storm, const struct record *record)
{
    if (record->at_ns - storm->last_failure_ns >= storm->slack_ns) {
        storm->failures = 0;
        g_hash_table_remove_all(storm->repeats);
    }
    storm->last_failure_ns = record->at_ns;
    void *call = GUINT_TO_POINTER(storm->recent[record->call_id % RECENT_CALLS]);
    guint repeats = GPOINTER_TO_UINT(g_hash_table_lookup(storm->repeats, call)) + 1;
    g_hash_table_insert(storm->repeats, call, GUINT_TO_POINTER(repeats));
    return ++storm->failures > storm->failures_max || repeats > STORM_REPEATS;
}

bool storm_observe(struct storm *storm, const struct record *record)
{
    if (record->kind == RECORD_CALL)
        storm->recent[record->call_id % RECENT_CALLS] = hash_of(&record->call.request);
    if (record->kind == RECORD_DELIVERED && g_hash_table_size(storm->repeats) > 0)
        g_hash_table_remove_all(storm->repeats);
    return record->kind == RECORD_REPLY &&
           (record->reply.outcome.failed || record->reply.dropped) && count_failure(storm, record);
}
