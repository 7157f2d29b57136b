/* System calls that read a clock, and threads that spin on one. */
#pragma once

#include "harness/supervisor/filter.h"
#include "harness/supervisor/task.h"

extern const struct trap clock_traps[];

/* The world's time when a program's clock will show time_ns, and not before now. Takes FOREVER. */
int64_t clocks_due_ns(const struct task *task, int clock_id, int64_t time_ns);

/* The world's time after a span. Takes FOREVER. */
int64_t clocks_after_ns(const struct task *task, int64_t span_ns);
