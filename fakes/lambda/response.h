/* What a function's result means for the messages of its batch. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Reads `batchItemFailures`. `batch` holds struct event_record, and kept[i] is set to whether its
 * record i stays in the queue. Returns a sentence on why any stay, or why listed failures were
 * ignored, which the caller frees; NULL for a plain success.
 */
char *response_read(const char *result, size_t size, bool report_failures, const GPtrArray *batch,
                    bool *kept);

/* "ValueError: bad amount", from what a runtime posts about an error. The caller frees it. */
char *response_describe_error(const char *report, size_t size);
