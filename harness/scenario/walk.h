/* Finding the scenario files in a folder that holds other things too. */
#pragma once

#include "harness/scenario/tree.h"

/*
 * The paths of the YAML and JSON files below a folder, in order. Leaves out what is hidden, the
 * folders of package managers, and sub-folders named "examples". NULL sets the error.
 */
GPtrArray *walk_folder(const char *folder, GError **error);

/*
 * True if a file, as parsed from `text`, is plainly something else. In doubt it is false: a broken
 * scenario that was skipped would look like a pass.
 */
bool walk_is_foreign(const struct tree *tree, const GString *text);
