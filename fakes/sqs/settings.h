/* A queue's attributes: checking changes to them, and putting them into effect. */
#pragma once

#include "fakes/sqs/operation.h"

/* A new map of the attributes of a queue that is created now with none given. */
json_t *settings_defaults(struct sqs *sqs, const char *arn, bool fifo);

/* A new map of `current` with the changes made, in the form that SQS reports; NULL if refused. */
json_t *settings_merge(struct operation *op, json_t *current, json_t *changes);

/* Takes the map. */
void settings_install(struct queue *queue, json_t *attributes);

/* Merges and installs. */
bool settings_change(struct operation *op, json_t *changes);

/* Whether the changes ask for a FIFO queue. */
bool settings_say_fifo(json_t *attributes);
