/* What the injector needs to know of a statement from its text alone. */
#pragma once

#include "fakes/mysql/packet.h"

/*
 * Cuts the first statement off a query that may hold several, and returns it without its
 * semicolon. *rest is left empty after the last. A statement that may have semicolons of its own,
 * such as CREATE PROCEDURE, takes all that is left.
 */
struct span sql_text_cut(struct span *rest, bool plain_backslash);

bool sql_text_starts(struct span text, const char *words);

enum time_use {
    TIME_UNUSED,   /* Or it reads what the statement before it did, which setting the time would
                      erase. */
    TIME_UNLIKELY, /* It could use the time only through a view. */
    TIME_USED,
};
enum time_use sql_text_time_use(struct span text);

/* The connection that a KILL QUERY names, or 0. */
uint32_t sql_text_kill_target(struct span text);

/* The seconds in MariaDB's WAIT n, or in its SET STATEMENT of a lock timeout. Else -1. */
int64_t sql_text_own_timeout(struct span text);
