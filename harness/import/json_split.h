/*
 * Finds where the events of a JSON export begin and end, so that jansson, which cannot stream, need
 * see only one at a time. An event is an element of a top-level array, or of the array of objects
 * in an envelope such as {"events": [...]}; or else a whole top-level object.
 */
#pragma once

#include <stddef.h>

/* Zeroed at the start of a file. */
struct json_split {
    enum { SPLIT_OUTSIDE, SPLIT_IN_ARRAY, SPLIT_IN_ENVELOPE } place;
    int depth; /* Of the array in its envelope. */
};

/*
 * Returns the size of the event at *at, after moving *at to its start. With 0, *at has moved past
 * some of the envelope, or else stays at text that is not JSON.
 */
size_t json_split_next(struct json_split *split, const char **at);
