/* Writing the rule that hits one call of a trace, in a form that people can read and keep. */
#pragma once

#include "harness/check/trace.h"

struct aim {
    struct fault_rule *rule; /* Fires once. It goes after the trace's own rules. */
    bool skips_start_up;     /* Its `skip` counts calls that a kept worker would not make. */
};

/* The caller frees the rule. */
struct aim aim_at(const struct trace *trace, const struct step *step, struct hazard hazard);

/* Whether, on ReceiveMessage, the fault fires only when there are messages to return. */
bool aim_needs_messages(enum fail fail);
