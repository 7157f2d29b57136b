/* From production logs to a scenario. Memory does not grow with the logs. */
#pragma once

#include "fakes/core/error.h"
#include "harness/import/incident.h"

/* Reads the logs, up to a NULL; "-" is standard input. Finding nothing in them is ERROR_INPUT. */
struct incident *import_read(const char *const *paths, GError **error);

struct import_result {
    char *scenario; /* The text of the file. */
    char *summary;  /* Lines for the terminal: what was used, guessed and left out. */
};

/*
 * The set-up comes from the top-level keys of `base`, or is the reference worker's if that is NULL.
 * `folder` is as for scenario_write. The caller frees the result's strings.
 */
bool import_compose(const struct incident *incident, const char *const *paths, const char *base,
                    const char *folder, struct import_result *result, GError **error);
