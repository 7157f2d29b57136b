#include "harness/run/runner.h"

#include "harness/check/effects.h"
#include "harness/scenario/write.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

struct runner {
    struct runner_config config;
    struct database *database;
    struct run_session *session; /* Between runs, only if its workers were kept. */
    json_t *early_baseline;      /* Of the scenario in hand, or NULL. */
};

struct runner *runner_new(const struct runner_config *config)
{
    struct runner *runner = g_new0(struct runner, 1);
    runner->config = *config;
    return runner;
}

static void close_session(struct runner *runner)
{
    g_clear_pointer(&runner->session, run_session_free);
}

void runner_free(struct runner *runner)
{
    if (!runner)
        return;
    close_session(runner);
    json_decref(runner->early_baseline);
    database_free(runner->database);
    g_free(runner);
}

enum freshness runner_freshness(const struct runner *runner)
{
    return run_session_freshness(runner->session);
}

/* A dead or full server makes workers fail in ways that would be blamed on them. */
static bool server_is_well(const struct runner *runner, GError **error)
{
    g_autofree char *trouble = db_server_diagnose(runner->config.server);
    if (trouble)
        g_clear_error(error);
    return !trouble || error_set(error, ERROR_SETUP, "%s", trouble);
}

static bool play(struct runner *runner, const struct play *what, enum worker_use use,
                 struct trial *trial, GError **error)
{
    if (use != WORKERS_REUSE)
        close_session(runner);
    if (!runner->database)
        runner->database = database_new(runner->config.server, error);
    if (runner->database && !runner->session)
        runner->session = run_session_new(
            use == WORKERS_FRESH ? what->scenario : runner->config.setup, runner->database,
            runner->config.seed + (what->variant.vary != NULL), &runner->config.clock, error);
    bool ok = runner->session && run_session_play(runner->session, what, trial, error);
    if (runner_freshness(runner) == FRESHNESS_NEW)
        close_session(runner);
    return server_is_well(runner, error) && ok;
}

/* A shallow copy with one worker, and with no faults, signals or expectations. */
struct fault_free {
    struct scenario scenario;
    GPtrArray *nothing;
};

static struct fault_free fault_free_of(const struct scenario *scenario)
{
    struct fault_free plain = {*scenario, g_ptr_array_new()};
    plain.scenario.name = "fault-free";
    plain.scenario.workers = 1;
    plain.scenario.faults = plain.scenario.expect = plain.nothing;
    memset(plain.scenario.allow, 0, sizeof plain.scenario.allow);
    plain.scenario.actions = g_ptr_array_new();
    for (guint i = 0; i < scenario->actions->len; i++)
        if (((const struct action *)scenario->actions->pdata[i])->kind != ACTION_SIGNAL)
            g_ptr_array_add(plain.scenario.actions, scenario->actions->pdata[i]);
    return plain;
}

static char *cache_path(const struct runner *runner, const struct scenario *plain,
                        const struct baseline_request *request)
{
    g_autofree char *written = scenario_write(plain, NULL, NULL);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(sum, (const guchar *)written, -1);
    g_checksum_update(sum,
                      (const guchar *)(request->vary    ? "varied"
                                       : request->order ? "some"
                                                        : ""),
                      -1);
    if (request->order && request->order->len > 0)
        g_checksum_update(sum, (const guchar *)request->order->data,
                          (gssize)(request->order->len * sizeof(guint)));
    return g_strdup_printf("%s/baseline-%s", runner->config.cache, g_checksum_get_string(sum));
}

static json_t *make_baseline(struct runner *runner, const struct scenario *plain,
                             const struct baseline_request *request, GError **error)
{
    struct trial *trial = trial_new(plain);
    struct play what = {plain, *request, .snapshot_before = true};
    if (!play(runner, &what, WORKERS_FRESH, trial, error)) {
        g_prefix_error(error, "in the fault-free run: ");
        trial_free(trial);
        return NULL;
    }
    struct trace *trace = trace_new(trial);
    effects_mark_written_off(trace, trial->rows_before);
    json_t *effects = effects_summarize(trace);
    trace_free(trace);
    return effects;
}

/*
 * The first job to need a run makes it, and the others wait on the file's lock. With LOCK_NB in
 * `lock` they fail at once.
 */
static json_t *shared_baseline(struct runner *runner, const struct scenario *plain,
                               const struct baseline_request *request, int lock, GError **error)
{
    g_autofree char *path = cache_path(runner, plain, request);
    FILE *file = fopen(path, "a+e");
    if (!file || flock(fileno(file), lock) != 0) {
        error_set(error, ERROR_SETUP, "cannot use %s: %s", path, g_strerror(errno));
        g_clear_pointer(&file, fclose);
        return NULL;
    }
    json_t *effects = json_loadf(file, JSON_ALLOW_NUL, NULL);
    if (!effects) {
        effects = make_baseline(runner, plain, request, error);
        /* A file that is cut short does not parse, and so is only made again. */
        if (effects && ftruncate(fileno(file), 0) == 0)
            json_dumpf(effects, file, JSON_COMPACT);
    }
    fclose(file);
    return effects;
}

static json_t *fetch_baseline(struct runner *runner, const struct scenario *scenario,
                              const struct baseline_request *request, int lock, GError **error)
{
    struct fault_free plain = fault_free_of(scenario);
    json_t *effects = shared_baseline(runner, &plain.scenario, request, lock, error);
    g_ptr_array_unref(plain.scenario.actions);
    g_ptr_array_unref(plain.nothing);
    return effects;
}

static json_t *find_baseline(void *context, const struct scenario *scenario,
                             const struct baseline_request *request, GError **error)
{
    struct runner *runner = context;
    if (runner->early_baseline && !request->order && !request->vary)
        return json_incref(runner->early_baseline);
    return fetch_baseline(runner, scenario, request, LOCK_EX, error);
}

/*
 * One job makes the fault-free run first while the others play their scenarios, so that none waits
 * for it afterwards. What goes wrong here goes wrong again later, and is reported then.
 */
static void fetch_early(struct runner *runner, const struct scenario *scenario)
{
    g_clear_pointer(&runner->early_baseline, json_decref);
    if (!runner->session && verdict_needs_baseline(scenario))
        runner->early_baseline = fetch_baseline(runner, scenario, &(struct baseline_request){0},
                                                LOCK_EX | LOCK_NB, NULL);
}

static struct result *blank_result(const struct runner *runner, const struct scenario *scenario)
{
    struct result *result = result_new(scenario->name, scenario->file, scenario->line);
    result->seed = runner->config.seed;
    result_set_text(&result->worker, scenario_uses_reference_worker(scenario) ? "reference worker"
                                     : scenario->worker                       ? scenario->worker
                                                        : scenario->lambda->handler);
    return result;
}

bool runner_run(struct runner *runner, const struct scenario *scenario, enum worker_use use,
                struct verdict *verdict, GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    *verdict = (struct verdict){.result = blank_result(runner, scenario),
                                .baseline = find_baseline,
                                .baseline_context = runner};
    fetch_early(runner, scenario);
    struct trial *trial = trial_new(scenario);
    struct play what = {.scenario = scenario, .keep_workers = use != WORKERS_FRESH};
    g_autoptr(GError) cause = NULL;
    bool played = play(runner, &what, use, trial, &cause);
    g_autofree char *output = trial_output_text(trial);
    if (played)
        verdict->trace = trace_new(trial);
    else
        trial_free(trial);

    if (!played || !verdict_reach(verdict, &cause)) {
        verdict_clear(verdict);
        verdict->result = blank_result(runner, scenario);
        result_fail(verdict->result, "error", "%s", cause->message);
        verdict->result->status = STATUS_ERROR;
    }
    result_set_text(&verdict->result->output, output);
    verdict->result->wall_ms = (g_get_monotonic_time() - start_us) / 1000;
    if (!g_error_matches(cause, MISHAP_ERROR, ERROR_INPUT))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
