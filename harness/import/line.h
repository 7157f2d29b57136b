/* A line of a log, unwrapped and in the order that it was written. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* How many records a statement can run on for. Past that, lines may have been left out. */
#define STATEMENT_RECORDS 24

struct line {
    const char *text;
    int64_t record;  /* Which line, row or event of the file it came from. */
    int64_t at_ms;   /* Its own time, or else that of the last line with one; or NO_STAMP. */
    unsigned stream; /* Lines of different streams never belong together. */
    bool is_stamped; /* The text has a time in it. */
    bool of_event;   /* The record is an event, which tells of a failure only once. */
};
