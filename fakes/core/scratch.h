/* A private temporary folder that goes away however mishap ends, SIGKILL included. */
#pragma once

#include <glib.h>

struct scratch;

struct scratch *scratch_new(GError **error);
const char *scratch_path(const struct scratch *scratch);

/* Removes the folder and all that is in it. Only the process that made it calls this. */
void scratch_free(struct scratch *scratch);
