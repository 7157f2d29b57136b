/* The event that Lambda makes of SQS messages. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Lambda's limit on an event, and on a result. */
#define LAMBDA_PAYLOAD_MAX ((size_t)6 << 20)

/* One entry of "Records". */
struct event_record {
    char *id;
    char *receipt_handle;
    bool redelivered;
    char *json;
    size_t json_size;
};

/* `message` is as ReceiveMessage gives it. */
struct event_record *event_record_new(const json_t *message, const char *queue);
void event_record_free(void *data);

/* How many of the first records fit in one event. */
guint event_capacity(const GPtrArray *records);

/* The caller frees it. */
char *event_encode(const GPtrArray *records);
