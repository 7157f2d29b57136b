/* Fault coverage: which of a worker's call sites a suite has hit with which faults. */
#pragma once

#include "reports/result.h"

/* What became of one fault at one site. Over several results the greatest counts. */
enum cover {
    COVER_IMPOSSIBLE, /* It cannot happen there. */
    COVER_MISSED,
    COVER_HIT,
    COVER_FAILED, /* It was hit in a scenario that failed. */
};

struct coverage_row {
    const char *site;
    GArray *cells; /* enum cover: one for each of the coverage's faults. */
    size_t hit;
    size_t possible;
};

/* One worker's table. Its strings are borrowed from the results. */
struct coverage {
    const char *worker;
    GPtrArray *faults; /* char: the columns. */
    GPtrArray *rows;   /* struct coverage_row, by name. */
    size_t hit;
    size_t possible;
};

/* A new array of struct coverage: one for each worker, in the order of the results. */
GPtrArray *coverage_merge(const GPtrArray *results);

/* Rounded down, so that 100 means all. 0 for a worker that made no call. */
int coverage_percent(const struct coverage *coverage);

json_t *coverage_to_json(const struct coverage *coverage);
