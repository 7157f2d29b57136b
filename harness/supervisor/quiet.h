/* Whether traced programs have anything left to do at this instant. */
#pragma once

#include "harness/supervisor/task.h"

/* Reads the CPU clocks of a list of struct process. Returns what they used since the last time. */
int64_t quiet_read_cpu_ns(const GQueue *processes);

/* True if at one moment during the call every thread was asleep. Adds as above to *cpu_ns. */
bool quiet_check(const GQueue *processes, int64_t *cpu_ns);

/* Closes the files that quiet_check keeps open for a task. */
void quiet_forget(struct task *task);
