/* The files that a closed suite can be written as. Each function appends the whole file. */
#pragma once

#include "reports/suite.h"

/* The results file, which merge_files reads back. */
#define RESULTS_VERSION 1
void format_json(GString *out, const struct suite *suite);

/* JUnit XML, in the dialect that GitHub's actions, GitLab and Jenkins all read. */
void format_junit(GString *out, const struct suite *suite);

/* One page that needs no other file and no network. */
void format_html(GString *out, const struct suite *suite);
