#include "harness/supervisor/pace.h"

#include <math.h>

#define WATCH_EVERY MILLISECOND

/* A longer gap means that mishap itself was not running: Ctrl-Z, or a pause between runs. */
#define GAP_MAX (100 * MILLISECOND)

/* As multiples of the patience. */
#define STALL_MAX                                                                                  \
    5 /* For a real query, or anything else that takes no CPU time of the worker's.                \
       */
#define REAL_RATE_MAX                                                                              \
    10 /* After this the rate doubles with each patience, or a loop would last.                    \
        */

bool pace_is_settled(struct pace *pace)
{
    return !world_is_busy(pace->world) && tracer_is_quiet(pace->tracer) &&
           !neighbours_awaited(pace->neighbours);
}

bool pace_jump(struct pace *pace)
{
    pace->cpu_ns = pace->stalled_ns = pace->wall_seen_ns = 0;
    tracer_count_nap(pace->tracer);
    return traffic_move_clock(pace->traffic);
}

/* Above real rate it stops at each timer, so that whoever wakes has a moment to act. */
static void follow(struct pace *pace, int64_t elapsed_ns, double rate)
{
    struct vclock *clock = pace->world->clock;
    double room_ns = vclock_next_ns(clock) - vclock_now_ns(clock);
    traffic_release(pace->traffic);
    vclock_advance(clock, MAX(elapsed_ns, MIN(MIN(room_ns, HOUR), elapsed_ns * rate)));
}

static void follow_computation(struct pace *pace, int64_t elapsed_ns)
{
    double excess = (double)pace->cpu_ns / pace->patience_ns - REAL_RATE_MAX;
    notes_add(pace->notes, RECORD_INEXACT, NO_WORKER,
              "the worker used %s of CPU time without waiting for anything (see --patience)",
              duration_format(pace->patience_ns).text);
    if (excess > 0)
        notes_add(pace->notes, RECORD_INEXACT, NO_WORKER,
                  "the worker still had not waited after %s, so the clock sped up",
                  duration_format(REAL_RATE_MAX * pace->patience_ns).text);
    follow(pace, elapsed_ns, excess > 0 ? exp2(excess) : 1);
}

void pace_keep_watch(struct pace *pace)
{
    int64_t now_ns = g_get_monotonic_time() * 1000;
    int64_t elapsed_ns = MIN(now_ns - pace->wall_seen_ns, GAP_MAX);
    if (elapsed_ns < WATCH_EVERY)
        return;
    bool has_jumped = pace->wall_seen_ns == 0;
    pace->wall_seen_ns = now_ns;
    int64_t used_ns = tracer_take_cpu_ns(pace->tracer);
    if (traffic_made_progress(pace->traffic) || has_jumped) {
        pace->cpu_ns = pace->stalled_ns = 0;
        return;
    }

    bool in_flight = world_is_busy(pace->world);
    const char *neighbour = neighbours_awaited(pace->neighbours);
    pace->cpu_ns += used_ns;
    if (in_flight || neighbour || used_ns == 0)
        pace->stalled_ns += elapsed_ns;
    else
        pace->stalled_ns = 0;

    if (pace->stalled_ns > STALL_MAX * pace->patience_ns && !neighbour) {
        notes_add(pace->notes, RECORD_INEXACT, NO_WORKER, "%s for %s (see --patience)",
                  in_flight ? "a query or request was under way" : "the worker was held up",
                  duration_format(STALL_MAX * pace->patience_ns).text);
        follow(pace, elapsed_ns, 1);
    } else if (neighbour && pace->stalled_ns > pace->patience_ns) {
        notes_add(pace->notes, RECORD_INEXACT, NO_WORKER,
                  "the worker waited %s for %s, which mishap does not run (see --patience)",
                  duration_format(pace->patience_ns).text, neighbour);
        follow(pace, elapsed_ns, 1);
    } else if (pace->cpu_ns > pace->patience_ns && !in_flight && !neighbour) {
        follow_computation(pace, elapsed_ns);
    }
}
