#include "context.h"

#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

static int64_t monotonic_ms(const struct mishap_context *context)
{
    (void)context;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool sleep_unless_stopped(const struct mishap_context *context, int64_t wait_ms)
{
    struct pollfd stop = {.fd = context->stop_fd, .events = POLLIN};
    int64_t end_ms = mishap_after(monotonic_ms(context), wait_ms);
    do {
        if (poll(&stop, 1, (int)mishap_min(wait_ms, INT_MAX)) > 0)
            return false;
        wait_ms = end_ms - monotonic_ms(context);
    } while (wait_ms > 0);
    return true;
}

static void log_to_stderr(const struct mishap_context *context, const char *line)
{
    (void)context;
    fprintf(stderr, "%s\n", line);
}

struct mishap_context mishap_context_default(void)
{
    struct mishap_context context = {
        .stop_fd = -1,
        .deadline_ms = MISHAP_NEVER,
        .now_ms = monotonic_ms,
        .sleep_ms = sleep_unless_stopped,
        .log = log_to_stderr,
    };
    /* If the kernel has no entropy yet the seed stays 0, which only makes jitter predictable. */
    (void)!getrandom(&context.random, sizeof context.random, GRND_NONBLOCK);
    return context;
}

bool mishap_wait(const struct mishap_context *context, int64_t wait_ms)
{
    return mishap_after(context->now_ms(context), wait_ms) <= context->deadline_ms &&
           context->sleep_ms(context, wait_ms);
}

bool mishap_stopped(const struct mishap_context *context)
{
    return !mishap_wait(context, 0);
}

/* Causes quote servers and messages, and end up in logs and in tables with a strict charset. */
static void format_line(char *line, size_t size, const char *format, va_list arguments)
{
    vsnprintf(line, size, format, arguments);
    for (; *line; line++) {
        if (*line < ' ' || *line > '~')
            *line = '?';
    }
}

enum mishap_route mishap_fail(struct mishap_failure *failure, enum mishap_route route,
                              const char *format, ...)
{
    /* Built apart, so that the new cause may quote the old one. */
    struct mishap_failure next = {0};
    va_list arguments;
    va_start(arguments, format);
    format_line(next.cause, sizeof next.cause, format, arguments);
    va_end(arguments);
    *failure = next;
    return route;
}

void mishap_log(const struct mishap_context *context, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    format_line(line, sizeof line, format, arguments);
    va_end(arguments);
    if (context->log)
        context->log(context, line);
}
