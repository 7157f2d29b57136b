/*
 * GET_LOCK and its kin. Their names are server-wide, but parallel scenarios share one server and
 * must not wait for each other, so each name is given the name of its database as a suffix.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* False if the statement surely has none. Much cheaper than reading its tokens. */
bool named_locks_mentioned(const char *text, size_t size);

/* The statement with its lock names made local to `database`; NULL if it has none. */
GString *named_locks_localize(const char *text, size_t size, bool plain_backslash,
                              const char *database);

/* Undoes that in a piece of the statement that the server has used as a column's name. */
void named_locks_restore(GString *text, const char *database);

/*
 * The seconds that the statement's first GET_LOCK waits; negative if that is for ever, or is not
 * written as a number. *impatient, unless NULL, gets the statement with a wait of 0.
 */
double named_locks_timeout(const char *text, size_t size, bool plain_backslash,
                           GString **impatient);
