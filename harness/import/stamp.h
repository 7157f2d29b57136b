/*
 * The times that logs carry, as milliseconds since 1970. A time with no zone is taken as UTC. One
 * with no date, or a date that could be read two ways, is a time of day: less than STAMP_DAY_MS.
 */
#pragma once

#include <stdint.h>

#define NO_STAMP INT64_MIN
#define STAMP_DAY_MS INT64_C(86400000)

/* The time at or near the start of a line, or NO_STAMP. */
int64_t stamp_find(const char *line);

/* A time counted since 1970 in seconds, or in any of their thousandths; or NO_STAMP. */
int64_t stamp_from_epoch(double count);

/* "2027-01-02 07:51:48.250". The caller frees it. */
char *stamp_format(int64_t ms);
