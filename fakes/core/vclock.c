#include "fakes/core/vclock.h"

#include <event2/event.h>
#include <glib.h>
#include <time.h>

struct vclock {
    int64_t epoch_ns;
    int64_t base_ns;      /* The time when frozen; when running, the time at wall_base_ns. */
    int64_t wall_base_ns; /* On CLOCK_MONOTONIC. */
    bool running;

    GPtrArray *heap; /* struct vtimer, earliest first, from index 1. */
    uint64_t started;

    struct event *alarm; /* While running, set no later than the earliest timer. */
    int64_t alarm_ns;

    vtimer_fn *changed;
    void *changed_context;
};

static int64_t wall_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static bool fires_before(const struct vtimer *a, const struct vtimer *b)
{
    if (a->due_ns != b->due_ns)
        return a->due_ns < b->due_ns;
    return a->rank != b->rank ? a->rank < b->rank : a->order < b->order;
}

static void heap_put(GPtrArray *heap, size_t slot, struct vtimer *timer)
{
    heap->pdata[slot] = timer;
    timer->slot = slot;
}

/* Moves the timer up or down from `slot` to where it belongs. */
static void heap_settle(GPtrArray *heap, size_t slot, struct vtimer *timer)
{
    for (; slot > 1 && fires_before(timer, heap->pdata[slot / 2]); slot /= 2)
        heap_put(heap, slot, heap->pdata[slot / 2]);
    for (size_t child = 2 * slot; child < heap->len; slot = child, child *= 2) {
        if (child + 1 < heap->len && fires_before(heap->pdata[child + 1], heap->pdata[child]))
            child++;
        if (!fires_before(heap->pdata[child], timer))
            break;
        heap_put(heap, slot, heap->pdata[child]);
    }
    heap_put(heap, slot, timer);
}

/* An alarm that comes early does no harm, so stopping a timer never has to move it. */
static void set_alarm(struct vclock *clock)
{
    int64_t next_ns = vclock_next_ns(clock);
    if (!clock->running || next_ns >= clock->alarm_ns)
        return;
    int64_t wait_us = CLAMP(next_ns - vclock_now_ns(clock), 0, HOUR) / 1000 + 1;
    clock->alarm_ns = next_ns;
    event_add(clock->alarm, &(struct timeval){wait_us / 1000000, wait_us % 1000000});
}

static void on_alarm(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    struct vclock *clock = context;
    clock->alarm_ns = FOREVER;
    vclock_advance(clock, 0);
}

/* Makes now_ns the present, and tells the watcher. */
static void rebase(struct vclock *clock, int64_t now_ns)
{
    clock->base_ns = now_ns;
    if (clock->running)
        clock->wall_base_ns = wall_now_ns();
    clock->alarm_ns = FOREVER;
    set_alarm(clock);
    if (clock->changed)
        clock->changed(clock->changed_context);
}

static void jump_to(struct vclock *clock, int64_t ns)
{
    if (ns > vclock_now_ns(clock))
        rebase(clock, ns);
}

struct vclock *vclock_new(struct event_base *base, int64_t epoch_ns)
{
    struct vclock *clock = g_new0(struct vclock, 1);
    clock->epoch_ns = epoch_ns;
    clock->heap = g_ptr_array_new();
    g_ptr_array_add(clock->heap, NULL);
    clock->alarm = base ? evtimer_new(base, on_alarm, clock) : NULL;
    clock->alarm_ns = FOREVER;
    return clock;
}

void vclock_free(struct vclock *clock)
{
    if (!clock)
        return;
    g_clear_pointer(&clock->alarm, event_free);
    g_ptr_array_unref(clock->heap);
    g_free(clock);
}

int64_t vclock_now_ns(struct vclock *clock)
{
    return clock->base_ns + (clock->running ? wall_now_ns() - clock->wall_base_ns : 0);
}

int64_t vclock_epoch_ns(const struct vclock *clock)
{
    return clock->epoch_ns;
}

int64_t vclock_unix_ns(struct vclock *clock)
{
    return clock->epoch_ns + vclock_now_ns(clock);
}

void vclock_set_running(struct vclock *clock, bool running)
{
    if (clock->running == running)
        return;
    int64_t now_ns = vclock_now_ns(clock);
    clock->running = running;
    event_del(clock->alarm);
    rebase(clock, now_ns);
}

bool vclock_is_running(const struct vclock *clock)
{
    return clock->running;
}

int64_t vclock_next_ns(const struct vclock *clock)
{
    return clock->heap->len > 1 ? ((struct vtimer *)clock->heap->pdata[1])->due_ns : FOREVER;
}

bool vclock_fire_next(struct vclock *clock)
{
    if (vclock_next_ns(clock) == FOREVER)
        return false;
    struct vtimer *timer = clock->heap->pdata[1];
    vtimer_stop(timer);
    jump_to(clock, timer->due_ns);
    timer->fire(timer->context);
    return true;
}

void vclock_advance(struct vclock *clock, int64_t span_ns)
{
    int64_t end_ns = vclock_now_ns(clock) + span_ns;
    while (vclock_next_ns(clock) <= end_ns)
        vclock_fire_next(clock);
    jump_to(clock, end_ns);
    set_alarm(clock);
}

void vclock_catch_up(struct vclock *clock)
{
    vclock_advance(clock, MAX(0, g_get_real_time() * 1000 - vclock_unix_ns(clock)));
}

void vclock_watch(struct vclock *clock, vtimer_fn *changed, void *context)
{
    clock->changed = changed;
    clock->changed_context = context;
}

void vtimer_init(struct vtimer *timer, struct vclock *clock, vtimer_fn *fire, void *context)
{
    *timer = (struct vtimer){.clock = clock, .fire = fire, .context = context};
}

void vtimer_start_at(struct vtimer *timer, int64_t due_ns)
{
    struct vclock *clock = timer->clock;
    timer->due_ns = due_ns;
    timer->order = ++clock->started;
    if (!timer->slot) {
        timer->slot = clock->heap->len;
        g_ptr_array_add(clock->heap, timer);
    }
    heap_settle(clock->heap, timer->slot, timer);
    set_alarm(clock);
}

void vtimer_start_in(struct vtimer *timer, int64_t span_ns)
{
    int64_t now_ns = vclock_now_ns(timer->clock);
    vtimer_start_at(timer, span_ns > FOREVER - now_ns ? FOREVER : now_ns + span_ns);
}

void vtimer_stop(struct vtimer *timer)
{
    if (!timer->slot)
        return;
    GPtrArray *heap = timer->clock->heap;
    struct vtimer *last = g_ptr_array_steal_index_fast(heap, heap->len - 1);
    if (last != timer)
        heap_settle(heap, timer->slot, last);
    timer->slot = 0;
}

bool vtimer_is_started(const struct vtimer *timer)
{
    return timer->slot != 0;
}
