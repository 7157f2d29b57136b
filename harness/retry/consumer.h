/* What the parts of the consumer share. */
#pragma once

#include "delivery.h"
#include "heartbeat.h"
#include "sqs.h"

struct mishap_consumer {
    struct mishap_context *context;
    struct mishap_consumer_config config;
    struct mishap_handler handler;
    struct mishap_sqs sqs;
    struct mishap_heartbeat *heartbeat; /* Only while polling. */

    /* These only save calls. Nothing that a restart must not forget is kept here. */
    int64_t busy_until_ms; /* The queue holds a message that we delayed or hid until then. */
    bool completed;        /* The batches have been completed, and no message has come since. */
    bool dead_lettered;    /* The DLQ may hold more than its lagging counts say. */
    size_t dlq_left;       /* What it held when the batches were completed. */
};

/*
 * route.c: runs the handler and routes the message. True if all that remains is to delete it. False
 * if it must stay on the queue.
 */
bool mishap_process(struct mishap_consumer *consumer, const struct mishap_delivery *delivery);

/* redrive.c */
struct mishap_pass {
    size_t moved;
    size_t left;   /* Read and not moved, whatever their batch. */
    bool finished; /* It read all that the DLQ would give. */
};

/* `depth` is about how many messages the DLQ holds. Adds to each batch's dead_letters. */
struct mishap_pass mishap_redrive(struct mishap_consumer *consumer, struct mishap_batch *batches,
                                  size_t count, size_t depth);

/*
 * drain.c: if the queue has drained, redrives the DLQ or else completes the batches. `finished` is
 * how many messages are in flight only because Lambda has yet to delete them.
 */
void mishap_check_drained(struct mishap_consumer *consumer, size_t finished);
