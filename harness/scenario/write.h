/* From a scenario back to a file that loads as the same scenario. */
#pragma once

#include "harness/scenario/scenario.h"

/*
 * Short YAML with defaults left out, headed by `comment` (any text, or NULL) as comment lines.
 * Paths are relative to `folder`, where the file will be saved, or absolute if that is NULL. `dir`
 * is left out where it cannot matter. It only reads the scenario, so a shallow copy with other
 * arrays will do. The caller frees it.
 */
char *scenario_write(const struct scenario *scenario, const char *folder, const char *comment);

/* Likewise, with a comment above each fault. */
char *scenario_write_noted(const struct scenario *scenario, const char *folder, const char *comment,
                           const char *const *fault_notes);

/* One rule as it would be written: "{sql: COMMIT, fail: lost_reply}". The caller frees it. */
char *scenario_write_fault(const struct fault_rule *rule);
