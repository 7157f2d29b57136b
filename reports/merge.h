/* Reading results files back, and joining those of several shards. */
#pragma once

#include "reports/suite.h"

/*
 * The results in the files, up to a NULL, as one suite that is not yet closed. They are every
 * shard of one run, once each, or whole runs of different scenarios. Anything else is ERROR_INPUT.
 * Its wall time and its threshold are the greatest of theirs.
 */
struct suite *merge_files(char **paths, GError **error);
