/* Saying what happened in the user's terms. The caller frees each string. */
#pragma once

#include "harness/check/trace.h"

/* "the deadlock on UPDATE totals", "a crash just after COMMIT". The step has a rule. */
char *story_fault(const struct step *step);

/* " (and 2 more messages)", or "" for none. */
char *story_others(size_t count);

/* The last step with a rule that served the item's family, or failing that served no message. */
const struct step *story_last_fault(const struct trace *trace, const struct item *item);

struct story {
    char *text;  /* A clause, or NULL if the journal shows no reason. */
    char *cause; /* The same for stories that one fix would end. */
};

struct story story_of_missing(const struct trace *trace, const struct item *item);
struct story story_of_surplus(const struct trace *trace, const struct item *item);
