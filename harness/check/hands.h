/*
 * Which message a call is about. The wire does not say, so this goes by the ids that the call
 * contains, then its transaction, then what the worker holds. trace.c feeds it in journal order.
 */
#pragma once

#include "harness/check/trace.h"

struct hands;

struct hands *hands_new(const struct trace *trace);
void hands_free(struct hands *hands);

void hands_take(struct hands *hands, struct delivery *delivery, int64_t now_ns);
void hands_release(struct hands *hands, struct delivery *delivery);

/* The worker's process is gone. */
void hands_empty(struct hands *hands, int worker);

/* Counts the processes that have been this worker before its present one. */
int hands_life(struct hands *hands, int worker);

/* Sets the step's delivery, and may correct the guesses for earlier steps. */
void hands_assign(struct hands *hands, struct step *step);

/* Tells of the reply, which says whether the step's transaction goes on. */
void hands_answered(struct hands *hands, const struct step *step);

/* The worker's latest delivery of the copy, or failing that anyone's; or NULL. */
struct delivery *hands_delivery_of(const struct copy *copy, int worker);

/* The delivery that a message sent with this body descends from, or NULL. */
struct delivery *hands_parent(struct hands *hands, int worker, const char *body);
