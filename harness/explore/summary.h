/* Telling the user what a sweep found, and what it did not try. */
#pragma once

#include "harness/explore/sweep.h"

/* The command that runs a finding's file. The caller frees it. */
typedef char *summary_rerun_fn(const void *context, const char *path);

/* Prints each finding and, if `out` is not NULL, writes its scenario file there. */
bool summary_show_findings(const struct sweep *sweep, struct report *report, const char *out,
                           summary_rerun_fn *rerun, const void *context, GError **error);

void summary_print_totals(const struct sweep *sweep, int depth, int64_t wall_ns);
