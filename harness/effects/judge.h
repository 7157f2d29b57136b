/*
 * The rule: once the faults are over and the system has had its chance to recover, each message has
 * had the effects that it has in the reference run: all of them, once, with the same values, in its
 * FIFO group's order.
 *
 * A sound run can still differ from the plain reference run. Some values vary by nature, faults
 * change the order of messages, and a message may be given up. So where there is a difference, the
 * judge makes the further reference runs that could explain it, the cheapest first.
 */
#pragma once

#include "harness/effects/comparison.h"

struct judgement {
    struct effects *effects;
    struct standing *standings;   /* For each message. */
    struct comparison comparison; /* With the nearest reference run, less all that is explained. */
    GHashTable *with_effect;      /* The messages that have an effect, and those that have a row. */
    GHashTable *with_row;
    GPtrArray *warnings; /* char */
};

/* Clear the judgement whether this succeeds or not. False if a reference run could not be made. */
bool judge(struct judgement *judgement, struct trace *trace, const struct reference_source *source,
           GError **error);
void judgement_clear(struct judgement *judgement);

/* Whether the message has any effect that is judged. */
bool judgement_shows_effect(const struct judgement *judgement, int message);

/* The reference run of all the messages, as written; or NULL with an error. */
struct reference *judge_fetch_plain(const struct scenario *scenario,
                                    const struct reference_source *source, GError **error);

enum lack {
    LACK_NONE,
    LACK_DOUBTFUL, /* What is missing may be there already, with another generated id. */
    LACK_CERTAIN,
};

/* For a run that is under way: whether more time might bring an effect. It makes no other run. */
enum lack judge_find_lack(struct trace *trace, const struct reference *plain);
