#include "harness/run/runner.h"

#include "harness/effects/judge.h"
#include "harness/run/prepare.h"
#include "harness/run/progress.h"
#include "harness/scenario/write.h"
#include "harness/supervisor/copies/parked_set.h"

/* Past this many, the reference runs that a job remembers are all forgotten. */
#define REFERENCES_KEPT 64

struct runner {
    struct runner_config config;
    struct database *database;
    GHashTable *references; /* By their set-up and request. */
    GHashTable *dumps;
    char *failed_output; /* Of a command or a reference run that could not be finished. */
};

struct runner *runner_new(const struct runner_config *config)
{
    struct runner *runner = g_new0(struct runner, 1);
    runner->config = *config;
    runner->dumps = prepare_new_dumps();
    runner->references = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, reference_free);
    if (config->parked_bytes && !config->processes.real_clock) {
        runner->config.processes.parked = parked_set_new(config->parked_bytes);
        runner->config.processes.steady_ports = steady_ports_new();
    }
    return runner;
}

void runner_free(struct runner *runner)
{
    if (!runner)
        return;
    parked_set_free(runner->config.processes.parked);
    steady_ports_free(runner->config.processes.steady_ports);
    g_hash_table_unref(runner->dumps);
    g_hash_table_unref(runner->references);
    g_free(runner->failed_output);
    database_free(runner->database);
    g_free(runner);
}

/* A dead or full server makes workers fail in ways that would be blamed on them. */
static bool server_is_well(const struct runner *runner, GError **error)
{
    g_autofree char *trouble = db_server_diagnose(runner->config.server);
    if (trouble)
        g_clear_error(error);
    return !trouble || error_set(error, ERROR_SETUP, "%s", trouble);
}

static struct scenario *prepare(struct runner *runner, const struct scenario *scenario,
                                GError **error)
{
    if (!runner->database)
        runner->database = database_new(runner->config.server, error);
    if (!runner->database)
        return NULL;
    struct prepare_config config = {runner->database, runner->config.cache, runner->config.seed,
                                    runner->config.processes, runner->dumps};
    config.processes.may_copy = false;
    return prepare_scenario(scenario, &config, &runner->failed_output, error);
}

static bool make_run(struct runner *runner, const struct run_plan *plan, struct run *run,
                     GError **error)
{
    struct process_config processes = runner->config.processes;
    processes.may_copy &= !plan->request.variant; /* No other run has its seed and its date. */
    struct session *session =
        session_new(&plan->scenario->setup, runner->database,
                    runner->config.seed + plan->request.variant, &processes, error);
    bool ok = session && session_run(session, plan, run, error);
    session_free(session);
    if (hosts_take_retry()) {
        g_clear_error(error);
        run_restart(run);
        return make_run(runner, plan, run, error);
    }
    return server_is_well(runner, error) && ok;
}

/* A shallow copy with one worker, and with no faults, signals, batches or expectations. */
struct kindest {
    struct scenario scenario;
    struct lambda_spec lambda;
};

static void kindest_init(struct kindest *kindest, const struct scenario *scenario)
{
    GPtrArray *nothing = g_ptr_array_new();
    kindest->scenario = (struct scenario){"reference", scenario->setup, nothing, nothing,
                                          .allow[CHECK_ESCAPED] = scenario->allow[CHECK_ESCAPED]};
    struct setup *setup = &kindest->scenario.setup;
    setup->workers = 1;
    setup->actions = g_ptr_array_new();
    for (guint i = 0; i < scenario->setup.actions->len; i++)
        if (((const struct action *)scenario->setup.actions->pdata[i])->kind != ACTION_SIGNAL)
            g_ptr_array_add(setup->actions, scenario->setup.actions->pdata[i]);
    if (!setup->lambda)
        return;
    kindest->lambda = *setup->lambda;
    kindest->lambda.batch = 1;
    kindest->lambda.window_ns = 0;
    setup->lambda = &kindest->lambda;
}

static void kindest_clear(struct kindest *kindest)
{
    g_ptr_array_unref(kindest->scenario.setup.actions);
    g_ptr_array_unref(kindest->scenario.faults);
}

static char *reference_key(const struct scenario *kindest, const struct reference_request *request,
                           bool may_copy)
{
    g_autofree char *written = scenario_write(kindest, NULL, NULL);
    g_autoptr(GString) key = g_string_new(written);
    g_string_append_printf(key, "%d %" G_GINT64_FORMAT " %d %d %d", request->variant,
                           request->extra_ns, request->restarts, !request->order, may_copy);
    for (guint i = 0; request->order && i < request->order->len; i++)
        g_string_append_printf(key, " %u", g_array_index(request->order, guint, i));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA1, key->str, (gssize)key->len);
}

static struct reference *make_reference(struct runner *runner, const struct scenario *kindest,
                                        const struct reference_request *request, GError **error)
{
    struct run *run = run_new(kindest);
    struct reference *reference = NULL;
    progress_set_run("the reference run");
    if (make_run(runner, &(struct run_plan){kindest, true, .request = *request}, run, error)) {
        struct trace *trace = trace_new(run, run->stop);
        reference = reference_new(trace);
        trace_free(trace);
    } else {
        g_prefix_error(error, "in the reference run: ");
        g_free(runner->failed_output);
        runner->failed_output = run_output_text(run);
    }
    run_free(run);
    return reference;
}

static struct reference *fetch_reference(void *context, const struct scenario *scenario,
                                         const struct reference_request *request, GError **error)
{
    struct runner *runner = context;
    struct kindest kindest;
    kindest_init(&kindest, scenario);
    g_autofree char *key =
        reference_key(&kindest.scenario, request, runner->config.processes.may_copy);
    struct reference *reference = g_hash_table_lookup(runner->references, key);
    if (!reference && (reference = make_reference(runner, &kindest.scenario, request, error)))
        g_hash_table_insert(runner->references, g_steal_pointer(&key), reference);
    kindest_clear(&kindest);
    return reference;
}

/*
 * What goes wrong here goes wrong again in the scenario's own run, and is better reported from
 * there; only a timeout leaves no time for that.
 */
static bool prepare_reference(struct runner *runner, struct verdict *verdict, struct run_plan *plan,
                              GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (g_hash_table_size(runner->references) > REFERENCES_KEPT)
        g_hash_table_remove_all(runner->references);
    if (verdict_needs_reference(verdict->scenario, runner->config.processes.real_clock))
        plan->reference = judge_fetch_plain(verdict->scenario, &verdict->references, &cause);
    if (cause && progress_has_timed_out()) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_clear_pointer(&runner->failed_output, g_free);
    return true;
}

static struct result *blank_result(const struct runner *runner, const struct scenario *scenario)
{
    struct result *result = result_new(scenario->name, scenario->setup.file, scenario->setup.line);
    result_set_text(&result->description, scenario->description);
    result->seed = runner->config.seed;
    if (!runner->config.processes.real_clock)
        result_set_text(&result->start,
                        duration_format_instant(setup_start_ns(&scenario->setup)).text);
    else if (scenario->setup.start_ns)
        g_ptr_array_add(result->notes, g_strdup("`start` does not apply with --clock real"));
    result_set_text(&result->worker, setup_uses_reference_worker(&scenario->setup)
                                         ? "reference worker"
                                     : scenario->setup.worker ? scenario->setup.worker
                                                              : scenario->setup.lambda->handler);
    return result;
}

/* In place of the verdict's last run. Sets *output to the workers'. */
static bool run_and_judge(struct runner *runner, const struct run_plan *plan,
                          struct verdict *verdict, char **output, GError **error)
{
    g_clear_pointer(&verdict->trace, trace_free);
    run_free(verdict->run);
    verdict->run = run_new(verdict->scenario);
    progress_set_run(NULL);
    bool ran = make_run(runner, plan, verdict->run, error);
    g_free(*output);
    *output = run_output_text(verdict->run);
    return ran && (plan->waits_in_doubt ? verdict_reach_again : verdict_reach)(verdict, error);
}

/*
 * Most workers generate ids, so to wait whenever an effect may be missing would slow most runs.
 * Judging the run has shown which values are generated, and so whether it should have waited.
 */
static bool ended_too_soon(const struct verdict *verdict, const struct reference *reference)
{
    const struct run *run = verdict->run;
    if (!run->ended_in_doubt || !verdict->cause || run->has_real_clock)
        return false;
    struct trace *trace = trace_new(run, run->stop);
    bool lacks = judge_find_lack(trace, reference) != LACK_NONE;
    trace_free(trace);
    return lacks;
}

static bool reach_verdict(struct runner *runner, struct verdict *verdict, char **output,
                          GError **error)
{
    struct run_plan plan = {.scenario = verdict->scenario};
    if (!prepare_reference(runner, verdict, &plan, error) ||
        !run_and_judge(runner, &plan, verdict, output, error))
        return false;
    plan.waits_in_doubt = ended_too_soon(verdict, plan.reference);
    return !plan.waits_in_doubt || run_and_judge(runner, &plan, verdict, output, error);
}

bool runner_run(struct runner *runner, const struct scenario *scenario, struct verdict *verdict,
                GError **error)
{
    gint64 start_us = g_get_monotonic_time();
    progress_begin(scenario->name);
    g_clear_pointer(&runner->failed_output, g_free);
    g_autoptr(GError) cause = NULL;
    g_autofree char *output = NULL;
    *verdict = (struct verdict){.scenario = prepare(runner, scenario, &cause),
                                .result = blank_result(runner, scenario),
                                .references = {fetch_reference, runner}};
    if (!verdict->scenario || !reach_verdict(runner, verdict, &output, &cause)) {
        verdict_clear(verdict);
        verdict->result = blank_result(runner, scenario);
        result_fail(verdict->result, "error", "%s", cause->message);
        verdict->result->status = STATUS_ERROR;
    }
    progress_end();
    result_set_text(&verdict->result->output, runner->failed_output ? runner->failed_output
                                              : output              ? output
                                                                    : "");
    verdict->result->wall_ms = (g_get_monotonic_time() - start_us) / 1000;
    if (!g_error_matches(cause, MISHAP_ERROR, ERROR_INPUT))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

struct parked_set *runner_parked(const struct runner *runner)
{
    return runner->config.processes.parked;
}

void runner_allow_copies(struct runner *runner, bool allow)
{
    runner->config.processes.may_copy = allow;
}
