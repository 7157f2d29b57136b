/* The changes that supervision needs in a program's environment. */
#pragma once

#include "harness/supervisor/network.h"

/* A changed copy. Free it with g_strfreev. */
char **environment_adapt(char **environment, const struct network *network, bool is_traced);
