/* Workflow commands, by which a step's output talks to GitHub Actions. */
#pragma once

#include "reports/suite.h"

bool github_is_running(void);

/* Rewrites whatever in a log's text the runner would take for a command. */
void github_disarm(GString *text);

/* Append an error annotation: at the line of a scenario that did not pass; for each shortfall. */
void github_annotate(GString *out, const struct result *result);
void github_annotate_shortfalls(GString *out, const struct suite *suite);
