/* A queue's tags. */
#pragma once

#include "fakes/sqs/operation.h"

/* Checks that `added` can join `current`, which may be NULL, on the queue of this name. */
bool tags_check(struct operation *op, const char *queue, json_t *current, json_t *added);
