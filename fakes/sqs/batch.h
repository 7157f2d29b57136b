/* What the three batch actions share. */
#pragma once

#include "fakes/sqs/operation.h"

/* Checks the number of entries and their ids. */
bool batch_check(struct operation *op);

/* Carries out one entry, and adds to `result` what there is to say of it. False if it refused. */
typedef bool entry_fn(struct operation *op, json_t *entry, json_t *result);

/* Runs the entries of a checked batch. One that fails does so alone, so this returns true. */
bool batch_run(struct operation *op, entry_fn *run);

/* The faults that fit a checked batch, with those that `fit`, unless NULL, finds in any entry. */
uint32_t batch_faults(struct operation *op, uint32_t (*fit)(struct operation *op, json_t *entry));
