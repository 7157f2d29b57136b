#include "harness/supervisor/listener.h"

#include "harness/supervisor/filter.h"
#include "harness/supervisor/loop.h"

#include <event2/event.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

struct listener {
    struct event *readable;
    struct guard *guard;
    int worker;
};

GArray *listener_filter(void)
{
    static const struct trap traps[] = {
        TRAP(connect, NULL),
        TRAP(sendto, NULL), /* Even with no address: it may be a question to a name server. */
        TRAP(sendmsg, NULL, TRAP_UNLESS_PASS, 3),
        TRAP(sendmmsg, NULL),
        {0},
    };
    GArray *filter = filter_new();
    filter_add(filter, traps, SECCOMP_RET_USER_NOTIF);
    filter_finish(filter);
    return filter;
}

static void on_readable(evutil_socket_t fd, short what G_GNUC_UNUSED, void *context)
{
    struct listener *listener = context;
    /* The ioctl blocks if there is no call, as when the last process has gone. */
    struct pollfd state = {fd, POLLIN, 0};
    poll(&state, 1, 0);
    if (state.revents & POLLHUP)
        event_del(listener->readable);
    struct seccomp_notif notice = {0};
    if (!(state.revents & POLLIN) || ioctl(fd, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
        return;

    struct syscall call = {.number = notice.data.nr};
    memcpy(call.args, notice.data.args, sizeof call.args);
    struct destination named;
    int refusal = guard_check(listener->guard, notice.pid, listener->worker, &call, &named);
    struct seccomp_notif_resp answer = {
        .id = notice.id,
        .error = -refusal,
        .flags = refusal ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE,
    };
    ioctl(fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

struct listener *listener_new(struct event_base *base, int fd, struct guard *guard, int worker)
{
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){event_new(base, fd, EV_READ | EV_PERSIST, on_readable, listener),
                                  guard, worker};
    event_add(listener->readable, NULL);
    return listener;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    loop_close_event(listener->readable);
    g_free(listener);
}
