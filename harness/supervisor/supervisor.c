#include "harness/supervisor/supervisor.h"

#include "harness/supervisor/keeper.h"
#include "harness/supervisor/listener.h"
#include "harness/supervisor/loop.h"
#include "harness/supervisor/pace.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATIENCE (2 * SECOND)

/* Nothing tells us when a thread falls asleep, so we look again after naps that grow. */
#define NAP_MIN (MILLISECOND / 50)
#define NAP_MAX MILLISECOND
#define REAL_CLOCK_NAP (50 * MILLISECOND)

/* A program that has been spawned, with all that it started. */
struct job {
    struct supervisor *supervisor;
    int worker;
    pid_t pid; /* Of its first process, or with the real clock of its keeper. */
    int wait_status;
    bool was_signalled;
    struct event *output;
    struct listener *listener;
};

struct supervisor {
    struct world *world;
    struct supervisor_config config;
    GPtrArray *jobs;
    GArray *ports; /* uint16_t: the fakes'. */
    struct loop *loop;
    struct notes *notes;
    struct network *network;
    struct guard *guard;

    GArray *real_clock_filter; /* NULL if there is nothing to guard against. */
    struct pace pace; /* With the virtual clock. Owns its tracer, traffic and neighbours. */
};

static void job_free(void *data)
{
    struct job *job = data;
    loop_close_event(job->output);
    listener_free(job->listener);
    g_free(job);
}

static struct job *find_job(const struct supervisor *supervisor, int worker)
{
    for (guint i = 0; i < supervisor->jobs->len; i++)
        if (((struct job *)supervisor->jobs->pdata[i])->worker == worker)
            return supervisor->jobs->pdata[i];
    return NULL;
}

/* One read, which is all that the pipe holds: a flood waits its turn like any other event. */
static bool pass_on_output(struct job *job)
{
    const struct supervisor_config *config = &job->supervisor->config;
    char bytes[1 << 16];
    ssize_t size = read(event_get_fd(job->output), bytes, sizeof bytes);
    if (size == 0)
        event_del(job->output);
    if (size > 0)
        config->output(config->context, job->worker, bytes, size);
    return size > 0;
}

static void on_output(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
    pass_on_output(context);
}

static void end_job(struct supervisor *supervisor, struct job *job)
{
    while (pass_on_output(job))
        continue;
    int worker = job->worker, wait_status = job->wait_status;
    g_ptr_array_remove(supervisor->jobs, job);
    supervisor->config.exited(supervisor->config.context, worker, wait_status);
}

static void on_child(void *context, pid_t pid, int wait_status)
{
    struct supervisor *supervisor = context;
    int ended = NO_WORKER;
    for (guint i = 0; i < supervisor->jobs->len && !WIFSTOPPED(wait_status); i++) {
        struct job *job = supervisor->jobs->pdata[i];
        if (job->pid == pid) {
            job->pid = 0;
            job->wait_status = wait_status;
            ended = job->worker;
            if (wait_status != 0 && !job->was_signalled)
                supervisor_signal(supervisor, job->worker, SIGKILL);
        }
    }
    if (supervisor->pace.tracer)
        ended = tracer_handle(supervisor->pace.tracer, pid, wait_status);
    struct job *job = find_job(supervisor, ended);
    if (job)
        end_job(supervisor, job);
}

static int identify(void *context, uint16_t peer_port)
{
    struct supervisor *supervisor = context;
    if (supervisor->jobs->len == 1)
        return ((struct job *)supervisor->jobs->pdata[0])->worker;
    struct address peer, fake;
    address_from_text(&peer, "127.0.0.1", peer_port);
    int worker = NO_WORKER;
    for (guint i = 0; i < supervisor->ports->len && worker == NO_WORKER; i++) {
        fake = (struct address){peer.ip, g_array_index(supervisor->ports, uint16_t, i)};
        worker = guard_owner(supervisor->guard, address_find_socket(&fake, &peer, false));
    }
    return worker;
}

static void signal_worker(void *context, int worker, int signal_number)
{
    supervisor_signal(context, worker, signal_number);
}

static struct vclock *detain(void *context, const struct request *request)
{
    struct supervisor *supervisor = context;
    return traffic_detain(supervisor->pace.traffic, request);
}

static bool start_virtual_clock(struct supervisor *supervisor, GError **error)
{
    struct world *world = supervisor->world;
    struct pace *pace = &supervisor->pace;
    pace->world = world;
    pace->notes = supervisor->notes;
    pace->patience_ns = supervisor->config.patience_ns ?: DEFAULT_PATIENCE;
    pace->traffic = traffic_new(world, pace->notes);
    pace->neighbours = neighbours_new(pace->notes, pace->patience_ns);
    pace->tracer = tracer_new(world, supervisor->guard, pace->neighbours, error);
    world->hooks.detain = detain;
    return pace->tracer;
}

static void start_real_clock(struct supervisor *supervisor)
{
    if (!network_allows_all(supervisor->network))
        supervisor->real_clock_filter = listener_filter();
    vclock_set_running(supervisor->world->clock, true);
}

struct supervisor *supervisor_new(struct world *world, const struct supervisor_config *config,
                                  GError **error)
{
    struct supervisor *supervisor = g_new0(struct supervisor, 1);
    supervisor->world = world;
    supervisor->config = *config;
    supervisor->jobs = g_ptr_array_new_with_free_func(job_free);
    supervisor->ports = g_array_new(FALSE, FALSE, sizeof(uint16_t));
    supervisor->notes = notes_new(world);
    supervisor->network = network_new(config->network);
    supervisor->guard = guard_new(supervisor->network, supervisor->notes, !config->real_clock);
    supervisor->loop = loop_new(world->base, on_child, supervisor, error);
    world->hooks =
        (struct world_hooks){.identify = identify, .signal = signal_worker, .context = supervisor};
    if (config->real_clock)
        start_real_clock(supervisor);
    if (supervisor->loop && (config->real_clock || start_virtual_clock(supervisor, error)))
        return supervisor;
    supervisor_free(supervisor);
    return NULL;
}

static void reap(pid_t pid)
{
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL));
}

void supervisor_free(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    supervisor->world->hooks = (struct world_hooks){0};
    for (guint i = 0; supervisor->config.real_clock && i < supervisor->jobs->len; i++) {
        const struct job *job = supervisor->jobs->pdata[i];
        keeper_signal(job->pid, SIGKILL);
        reap(job->pid);
    }
    tracer_free(supervisor->pace.tracer);
    traffic_free(supervisor->pace.traffic);
    neighbours_free(supervisor->pace.neighbours);
    g_clear_pointer(&supervisor->real_clock_filter, g_array_unref);
    g_ptr_array_unref(supervisor->jobs);
    g_array_unref(supervisor->ports);
    loop_free(supervisor->loop);
    guard_free(supervisor->guard);
    network_free(supervisor->network);
    notes_free(supervisor->notes);
    g_free(supervisor);
}

void supervisor_own_port(struct supervisor *supervisor, uint16_t port)
{
    g_array_append_val(supervisor->ports, port);
    if (supervisor->pace.neighbours)
        neighbours_own_port(supervisor->pace.neighbours, port);
}

static bool start_job(struct job *job, struct launch *launch, GError **error)
{
    struct supervisor *supervisor = job->supervisor;
    struct tracer *tracer = supervisor->pace.tracer;
    pid_t mishap = getpid();
    job->pid = fork();
    if (job->pid == 0 && tracer)
        launch_become(launch);
    if (job->pid == 0)
        keeper_become(launch, mishap);
    if (job->pid < 0)
        return error_set(error, ERROR_SETUP, "cannot start a worker: %s", g_strerror(errno));

    int listener;
    if ((tracer && !tracer_seize(tracer, job->pid, job->worker, error)) ||
        !launch_finish(launch, &listener, error)) {
        kill(job->pid, SIGKILL);
        reap(job->pid);
        if (tracer)
            tracer_handle(tracer, job->pid, SIGKILL);
        return false;
    }
    if (listener >= 0)
        job->listener =
            listener_new(supervisor->world->base, listener, supervisor->guard, job->worker);
    return true;
}

bool supervisor_spawn(struct supervisor *supervisor, int worker, const struct program *program,
                      GError **error)
{
    g_assert(worker >= 0 && !find_job(supervisor, worker));
    int output[2];
    if (pipe2(output, O_CLOEXEC) < 0)
        return error_set(error, ERROR_SETUP, "cannot start a worker: %s", g_strerror(errno));
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.supervisor = supervisor, .worker = worker};
    job->output =
        event_new(supervisor->world->base, output[0], EV_READ | EV_PERSIST, on_output, job);

    struct tracer *tracer = supervisor->pace.tracer;
    struct launch launch = {
        .filter = tracer ? tracer_filter(tracer) : supervisor->real_clock_filter,
        .is_traced = tracer,
        .output = output[1],
    };
    bool started = launch_prepare(&launch, program, supervisor->network, error) &&
                   start_job(job, &launch, error);
    launch_clear(&launch);
    close(output[1]);
    if (!started) {
        job_free(job);
        return false;
    }
    event_add(job->output, NULL);
    g_ptr_array_add(supervisor->jobs, job);
    return true;
}

void supervisor_signal(struct supervisor *supervisor, int worker, int signal_number)
{
    struct job *job = find_job(supervisor, worker);
    if (!job)
        return;
    job->was_signalled = true;
    if (supervisor->pace.tracer)
        tracer_signal(supervisor->pace.tracer, worker, signal_number);
    else if (job->pid)
        keeper_signal(job->pid, signal_number);
}

/* Returns how long to nap the next time that there is nothing to do. */
static int64_t take_turn(struct supervisor *supervisor, int64_t nap_ns)
{
    struct pace *pace = &supervisor->pace;
    bool is_settled = pace_is_settled(pace);
    bool had_events = is_settled && loop_turn(supervisor->loop);
    if (is_settled && !had_events && pace_jump(pace))
        return NAP_MIN;
    had_events = had_events || loop_wait(supervisor->loop, nap_ns);
    pace_keep_watch(pace);
    return had_events ? NAP_MIN : MIN(nap_ns * 3 / 2, NAP_MAX);
}

bool supervisor_run(struct supervisor *supervisor, bool (*done)(void *context), void *context,
                    GError **error)
{
    struct tracer *tracer = supervisor->pace.tracer;
    for (int64_t nap_ns = NAP_MIN; !tracer || tracer_check(tracer, error);) {
        if (done(context))
            return true;
        if (tracer)
            nap_ns = take_turn(supervisor, nap_ns);
        else
            loop_wait(supervisor->loop, REAL_CLOCK_NAP);
    }
    return false;
}
