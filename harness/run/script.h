/* Sends a scenario's messages and takes its actions, each at its time. */
#pragma once

#include "harness/run/crew.h"

struct script;

/*
 * Times count from now, and what is due now is sent at once. `order` is as in struct
 * baseline_request. Results go to the trial, which has the scenario.
 */
struct script *script_new(struct stage *stage, struct crew *crew, struct trial *trial,
                          const GArray *order);

/* If a `sql` action is still running, free the stage first, and run its loop no more. */
void script_free(struct script *script);

/* How many messages and actions are waiting or running, those with `at: idle` aside. */
size_t script_pending(const struct script *script);

/* How many `at: idle` actions are waiting. */
size_t script_waiting_for_idle(const struct script *script);
void script_take_idle_action(struct script *script);

/* Sends and starts nothing more. */
void script_halt(struct script *script);

/* Why a message could not be sent, or NULL. */
const GError *script_error(const struct script *script);
