#include "harness/import/json_split.h"

#include "harness/import/input.h"

#define SPACE " \t\r\n"
#define MAX_DEPTH 200

/* An object that is longer than this, or has several lines, is an export rather than one event. */
#define LONGEST_EVENT (256 << 10)

/* Returns the closing quote, or NULL if the line ends first. */
static const char *string_end(const char *quote)
{
    for (const char *at = quote + 1;; at += 2) {
        at += strcspn(at, "\"\\\n");
        if (*at != '\\' || !at[1])
            return *at == '"' ? at : NULL;
    }
}

static bool holds_events(const char *quoted_key)
{
    static const char *const keys[] = {"\"events\"", "\"results\"", "\"logEvents\""};
    for (size_t i = 0; quoted_key && i < G_N_ELEMENTS(keys); i++)
        if (strncmp(quoted_key, keys[i], strlen(keys[i])) == 0)
            return true;
    return false;
}

static bool opens_objects(const char *bracket)
{
    const char *next = bracket + 1 + strspn(bracket + 1, SPACE);
    return *bracket == '[' && (*next == '{' || *next == '[');
}

/*
 * Returns the bracket that brings the depth to 0, or NULL if the JSON breaks off or goes on too
 * long. With `envelope`, it stops at a bracket that opens an array of events, and notes its depth.
 */
static const char *scan(const char *start, int depth, struct json_split *envelope)
{
    const char *key = NULL;
    const char *array = NULL;
    bool is_export = false;
    for (const char *at = start; *at && at - start < INPUT_MAX_RECORD && depth < MAX_DEPTH; at++) {
        if (*at == '"') {
            key = at;
            at = string_end(at);
            if (!at)
                return NULL;
            is_export |= at - start > LONGEST_EVENT;
        } else if (*at == '{' || *at == '[') {
            if (envelope && !array && opens_objects(at)) {
                array = at;
                envelope->depth = depth;
                is_export |= depth == 1 && holds_events(key);
            }
            depth++;
        } else if ((*at == '}' || *at == ']') && --depth <= 0) {
            return at;
        } else if (*at == '\n') {
            if (g_ascii_isalnum(at[1]) || (at[1] == '{' && envelope))
                return NULL; /* The next line of the log, after one that was cut short. */
            is_export = true;
        }
        if (array && is_export)
            return array;
    }
    return NULL;
}

static bool starts_json(const char *text)
{
    if (*text != '{' && *text != '[')
        return false;
    const char *inside = text;
    for (int brackets = 0; brackets < 2 && *inside == '['; brackets++)
        inside += 1 + strspn(inside + 1, SPACE);
    return *inside == '{' && inside[1 + strspn(inside + 1, SPACE)] == '"';
}

static size_t next_outside(struct json_split *split, const char **at)
{
    const char *start = *at + strspn(*at, " \t");
    split->depth = 0;
    const char *stop = !starts_json(start) ? NULL : *start == '[' ? start : scan(start, 0, split);
    if (!stop)
        return 0;
    if (*stop == '[') {
        split->place = SPLIT_IN_ARRAY;
        *at = stop + 1;
        return 0;
    }
    *at = start;
    return (size_t)(stop + 1 - start);
}

static size_t next_in_array(struct json_split *split, const char **at)
{
    const char *start = *at + strspn(*at, "," SPACE);
    const char *stop = *start == '{' || *start == '[' ? scan(start, 0, NULL) : NULL;
    *at = start + (*start == ']');
    if (!stop)
        split->place = *start == ']' ? SPLIT_IN_ENVELOPE : SPLIT_OUTSIDE;
    return stop ? (size_t)(stop + 1 - start) : 0;
}

/* Passes over what follows the array, such as `nextToken`, if it was inside an object. */
static void leave_envelope(struct json_split *split, const char **at)
{
    const char *start = *at + strspn(*at, SPACE);
    const char *stop = split->depth > 0 ? scan(start, split->depth, split) : NULL;
    split->place = stop && *stop == '[' ? SPLIT_IN_ARRAY : SPLIT_OUTSIDE;
    *at = stop ? stop + 1 + strspn(stop + 1, SPACE) : start;
}

size_t json_split_next(struct json_split *split, const char **at)
{
    switch (split->place) {
    case SPLIT_IN_ARRAY:
        return next_in_array(split, at);
    case SPLIT_IN_ENVELOPE:
        leave_envelope(split, at);
        return split->place == SPLIT_OUTSIDE ? next_outside(split, at) : 0;
    case SPLIT_OUTSIDE:
        break;
    }
    return next_outside(split, at);
}
