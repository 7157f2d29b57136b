/*
 * What the calls to the fakes say about a worker that never waits: whether it is getting work
 * done, or asking the same thing over and over. Such a poll costs nothing on a frozen clock, so
 * the clock would never move. Repeats are therefore detained, as a real network would delay them.
 */
#pragma once

#include "fakes/core/world.h"
#include "harness/supervisor/notes.h"

struct traffic *traffic_new(struct world *world, struct notes *notes);

/* Lets detained calls go ahead. */
void traffic_free(struct traffic *traffic);

/* The world's `detain` hook. */
struct vclock *traffic_detain(struct traffic *traffic, const struct request *request);

/* Whether calls were made since this was last asked, and not more than work could account for. */
bool traffic_made_progress(struct traffic *traffic);

/*
 * With all else quiet, moves the clock: to the next timer or, if calls are detained, by a step.
 * False if there is neither.
 */
bool traffic_move_clock(struct traffic *traffic);

/* Lets detained calls go ahead, for a clock that is moving anyway. */
void traffic_release(struct traffic *traffic);
