/* What happens when the queue has drained: a redrive, or else the batches complete. */
#include "consumer.h"

#include "context.h"

#include <stdlib.h>
#include <string.h>

struct mishap_batches {
    struct mishap_batch *items; /* Each item's two names share the allocation at case_id. */
    size_t count;
};

bool mishap_batches_add(struct mishap_batches *batches, const char *case_id, const char *batch_id,
                        size_t abandoned)
{
    struct mishap_batch *items = reallocarray(batches->items, batches->count + 1, sizeof *items);
    batches->items = items ? items : batches->items;
    char *names = items ? malloc(strlen(case_id) + strlen(batch_id) + 2) : NULL;
    if (names) {
        char *second = stpcpy(names, case_id) + 1;
        stpcpy(second, batch_id);
        items[batches->count++] = (struct mishap_batch){names, second, .abandoned = abandoned};
    }
    return names != NULL;
}

static void clear_batches(struct mishap_batches *batches)
{
    for (size_t i = 0; i < batches->count; i++)
        free((char *)batches->items[i].case_id);
    free(batches->items);
}

static bool is_drained(struct mishap_consumer *consumer, size_t finished)
{
    struct mishap_queue_state queue;
    return mishap_sqs_state(&consumer->sqs, consumer->config.queue_url, &queue) &&
           queue.messages == queue.in_flight && queue.in_flight <= finished;
}

static bool count_dead_letters(struct mishap_consumer *consumer, size_t *depth)
{
    struct mishap_queue_state dlq = {0};
    const char *dlq_url = consumer->config.dlq_url;
    bool known = !dlq_url || mishap_sqs_state(&consumer->sqs, dlq_url, &dlq);
    *depth = dlq.messages;
    return known;
}

static void mark_partial(struct mishap_batch *batch, size_t unread)
{
    batch->dead_letters += unread;
    batch->partial = batch->abandoned > 0 || batch->dead_letters > 0;
}

/* Redrives what it can. True if the batches are at their end, with *unread dead letters unseen. */
static bool exhaust_dlq(struct mishap_consumer *consumer, const struct mishap_batches *batches,
                        size_t finished, size_t depth, size_t *unread)
{
    const struct mishap_consumer_config *config = &consumer->config;
    *unread = depth;
    if (config->max_redrives == 0 || (depth == 0 && !consumer->dead_lettered))
        return true;

    struct mishap_pass pass = mishap_redrive(consumer, batches->items, batches->count, depth);
    if (!pass.finished || pass.moved > 0)
        return false;
    consumer->dead_lettered = false;

    /*
     * On a FIFO queue a message that stays hides the rest of its group. Otherwise what the pass did
     * not see is in the hands of another worker, or of one that crashed, and may yet come back.
     */
    *unread = depth > pass.left ? depth - pass.left : 0;
    bool blocked = pass.left > 0 && mishap_queue_is_fifo(config->dlq_url);
    return (*unread == 0 || blocked) && is_drained(consumer, finished);
}

static bool finish_batches(struct mishap_consumer *consumer, size_t finished, size_t depth)
{
    const struct mishap_handler *handler = &consumer->handler;
    struct mishap_batches batches = {0};
    size_t unread = 0;
    bool ended = (handler->open_batches ? handler->open_batches(handler->data, &batches)
                                        : mishap_batches_add(&batches, "", "", 0)) &&
                 exhaust_dlq(consumer, &batches, finished, depth, &unread);

    for (size_t i = 0; ended && handler->complete && i < batches.count; i++) {
        mark_partial(&batches.items[i], unread);
        ended = handler->complete(handler->data, &batches.items[i]);
    }
    clear_batches(&batches);
    return ended;
}

void mishap_check_drained(struct mishap_consumer *consumer, size_t finished)
{
    if (mishap_stopped(consumer->context))
        return;

    /* An idle consumer watches the DLQ alone, in case something else adds to it. */
    size_t depth;
    if (consumer->completed &&
        (!count_dead_letters(consumer, &depth) || depth == consumer->dlq_left))
        return;

    /* In this order a message on its way from the queue to the DLQ is seen in one or the other. */
    if (is_drained(consumer, finished) && count_dead_letters(consumer, &depth)) {
        consumer->completed = finish_batches(consumer, finished, depth);
        consumer->dlq_left = depth;
    }
}

size_t mishap_consumer_redrive(struct mishap_consumer *consumer, struct mishap_batch *batches,
                               size_t count, bool *finished)
{
    for (size_t i = 0; i < count; i++)
        batches[i].dead_letters = 0;

    size_t depth;
    struct mishap_pass pass = {.finished = !consumer->config.dlq_url};
    if (!pass.finished && count_dead_letters(consumer, &depth))
        pass = mishap_redrive(consumer, batches, count, depth);
    for (size_t i = 0; i < count; i++)
        mark_partial(&batches[i], 0);
    *finished = pass.finished;
    return pass.moved;
}
