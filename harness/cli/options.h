/* Reading a command's options. */
#pragma once

#include "harness/cli/command.h"

/* argv starts with the command's name. Prints the help and exits if that is asked for. */
bool options_parse(struct options *options, const struct command *command, char **argv,
                   GError **error);
void options_clear(struct options *options);
