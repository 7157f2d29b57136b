/* Notices a storm as it happens, since a run in which no time passes would never reach its limit.
 */
#pragma once

#include "fakes/core/journal.h"

struct storm;

/* Failures less than `slack_ns` apart count as having no time between them. */
struct storm *storm_new(size_t messages, int64_t slack_ns);
void storm_free(struct storm *storm);

/* Takes each record of the journal. True once there is a storm. */
bool storm_observe(struct storm *storm, const struct record *record);
