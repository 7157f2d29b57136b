/*
 * With the real clock nothing is traced, so each program gets a keeper: a parent that inherits its
 * orphans, lasts as long as any of them, and kills them all when mishap is gone.
 */
#pragma once

#include "harness/supervisor/launch.h"

/* In a child of mishap. Starts the program, and at the end exits with the same wait status. */
G_NORETURN void keeper_become(const struct launch *launch, pid_t mishap);

/* In mishap. Signals the program and all that it started. */
void keeper_signal(pid_t keeper, int signal_number);
