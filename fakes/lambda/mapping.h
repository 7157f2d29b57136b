/* The event source mapping: it gathers batches from a queue, and deletes what has succeeded. */
#pragma once

#include "fakes/lambda/lambda.h"

struct mapping {
    struct sqs *sqs;
    char *queue;
    const struct lambda_spec *spec;
};

/* The messages that have been received for one worker and not yet given to it. */
struct intake {
    int worker;
    GPtrArray *records; /* struct event_record, in the order received. */
    int64_t due_ns;     /* When the batch is to go. FOREVER while there is none. */
};

void intake_init(struct intake *intake, int worker);
void intake_clear(struct intake *intake);

/* Forgets the messages, which return to the queue when their visibility runs out. */
void intake_abandon(struct intake *intake);

/* Receives what the batch has room for, and brings due_ns up to date. */
void mapping_gather(const struct mapping *mapping, struct intake *intake, int64_t now_ns);

/* Removes one event's worth of records from the intake. The caller owns the array. */
GPtrArray *intake_cut_batch(struct intake *intake);

/* Deletes the records of a batch but for those marked in `kept`. NULL keeps them all. */
void mapping_settle(const struct mapping *mapping, struct intake *intake, const GPtrArray *batch,
                    const bool *kept);
