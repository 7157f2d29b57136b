/* A call site: the calls that come from one place in the worker's code, as far as the wire shows.
 */
#pragma once

#include "fakes/core/fault.h"
#include "fakes/core/sql.h"
#include "harness/check/identity.h"

struct place {
    char *name;  /* Unique: "sql: UPDATE totals SET sum = sum + *", "sqs: DeleteMessage (main)". */
    char *label; /* Short, for sentences: "UPDATE totals", "POST payment". */
    char *shape; /* The statement's shape, or the HTTP path with `*` for ids; else NULL. */
    const struct request *request; /* The first one made there. Borrowed. */
    enum sql_kind sql_kind;

    bool short_polls;  /* A receive there came back empty at once. */
    bool gets_batches; /* A receive there returned several messages. */
    bool gets_messages;
};

/* The `name` of the request's place. The caller frees it. */
char *place_name(const struct request *request, const struct identities *identities);

struct place *place_new(const struct request *request, const struct identities *identities);
void place_free(void *place);

/* Whether it is an SQS action whose name starts so: "Delete" covers the batch form too. */
bool place_is_sqs(const struct place *place, const char *action);

/* Whether it is a statement of this kind. */
bool place_is_sql(const struct place *place, enum sql_kind kind);

/* Calls that drivers and pools make by themselves: connecting, session set-up, ROLLBACK. */
bool place_is_plumbing(const struct place *place);

/* What the calls go to: "MySQL", "SQS", "Lambda" or a service's name. */
const char *place_peer(const struct place *place);

/* One way in which a call can fail. */
struct hazard {
    const char *name; /* As after `fail:`. */
    enum fail fail;
    int code;
};

/*
 * The faults that can really happen at the place, less any that the worker could not tell from
 * another there, such as a lost reply to a SELECT from a disconnect. Free with g_array_unref.
 */
GArray *place_hazards(const struct place *place);

/* The name of the hazard that a rule stands for there. It need not be one of place_hazards. */
const char *place_hazard_of(const struct place *place, const struct fault_rule *rule);
