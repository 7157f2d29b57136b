#include "harness/check/verdict.h"

#include "fakes/base/text.h"
#include "harness/explain/timeline.h"

/* How many of a message's faults, and of its last events, a failure cites. */
#define CITED_FAULTS 3
#define CITED_EVENTS 9

#define SHOWN_ROW_CHARS 300

struct failure *verdict_fail(struct verdict *verdict, enum check check, const char *cause,
                             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *valid = g_utf8_make_valid(cause, -1);
    g_autofree char *earlier = verdict->cause;
    verdict->cause = g_strconcat(earlier ?: "", check_name(check), ": ", valid, "\n", NULL);
    return result_fail(verdict->result, check_name(check), "%s", message);
}

void failure_cite(struct failure *failure, size_t record)
{
    guint cited = (guint)record;
    g_array_append_val(failure->citations, cited);
}

/* Whether a record makes a line that helps to follow its message. */
static bool helps_to_follow(const struct trace *trace, size_t index)
{
    const struct trace_call *call = trace->links[index].call;
    if (record_is_about_message(trace_record(trace, index)))
        return true;
    return call && call->record == index && !call->moved_message &&
           (call_failed(call) || call->site->role != ROLE_SESSION);
}

void failure_cite_message(struct failure *failure, const struct trace *trace,
                          const struct trace_message *message)
{
    int faults = 0;
    int events = 0;
    for (size_t i = trace->end_record; i-- > 0;) {
        const struct trace_message *subject = trace_subject(trace, i);
        const struct trace_call *call = trace->links[i].call;
        bool ours = subject && subject->family == message->family;
        bool fault = call && call->record == i && call->rule && (ours || !subject);
        /* Such as why Lambda failed or deleted its batch, which comes just before the effect. */
        bool note = trace_record(trace, i)->kind == RECORD_NOTE && events < CITED_EVENTS &&
                    i < message->last_record + CITED_EVENTS;
        if (note || (fault && faults++ < CITED_FAULTS) ||
            (ours && helps_to_follow(trace, i) && events++ < CITED_EVENTS))
            failure_cite(failure, i);
    }
}

static struct site_coverage *coverage_of(const struct site *site, GHashTable *hits)
{
    g_autoptr(GArray) faults = site_possible_faults(site);
    g_autoptr(GStrvBuilder) possible = g_strv_builder_new();
    g_autoptr(GStrvBuilder) hit = g_strv_builder_new();
    for (guint i = 0; i < faults->len; i++) {
        const char *name = g_array_index(faults, struct possible_fault, i).name;
        g_autofree char *key = g_strconcat(name, " ", site->name, NULL);
        g_strv_builder_add(possible, name);
        if (g_hash_table_contains(hits, key))
            g_strv_builder_add(hit, name);
    }
    struct site_coverage coverage = {.name = g_strdup(site->name),
                                     .possible = g_strv_builder_end(possible),
                                     .hit = g_strv_builder_end(hit)};
    return g_memdup2(&coverage, sizeof coverage);
}

/* Lists the sites that the worker itself reached before it was told to stop. */
static void list_sites(const struct trace *trace, struct result *result)
{
    g_autoptr(GHashTable) hits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < trace->calls->len; i++) {
        const struct trace_call *call = trace->calls->pdata[i];
        if (!trace_is_workers(trace, call))
            continue;
        g_hash_table_add(reached, call->site);
        if (call->rule)
            g_hash_table_add(hits,
                             g_strconcat(kind_fault_name(call->rule), " ", call->site->name, NULL));
    }
    for (guint i = 0; i < trace->sites->len; i++)
        if (g_hash_table_contains(reached, trace->sites->pdata[i]))
            g_ptr_array_add(result->sites, coverage_of(trace->sites->pdata[i], hits));
}

static void list_notes(const struct trace *trace, struct result *result)
{
    for (size_t i = 0; i < trace->records; i++)
        if (trace_record(trace, i)->kind == RECORD_INEXACT)
            g_ptr_array_add(result->notes, record_describe(trace_record(trace, i)));
}

static bool is_disturbed(const struct scenario *scenario)
{
    return scenario->faults->len > 0 || scenario->setup.workers > 1 ||
           setup_sends_signal(&scenario->setup);
}

/* On the real clock a reference run is no kinder than any other, and takes minutes. */
bool verdict_needs_reference(const struct scenario *scenario, bool has_real_clock)
{
    return scenario_is_compared(scenario) ? !has_real_clock || is_disturbed(scenario)
                                          : is_disturbed(scenario) && !scenario->allow[CHECK_STUCK];
}

static void check_vacuous(struct verdict *verdict, const struct reference *reference)
{
    const struct scenario *scenario = verdict->scenario;
    const struct trace *trace = verdict->trace;
    if (!reference->is_vacuous || !reference->is_finished || scenario->expect->len > 0 ||
        scenario->allow[CHECK_VACUOUS])
        return;
    failure_cite_message(
        verdict_fail(
            verdict, CHECK_VACUOUS, "",
            "no message gets through even in the reference run: each is dead-lettered or given up\n"
            "Check the set-up, and the worker's output. If that is what the scenario is for, say "
            "so under `expect`."),
        trace, trace->messages->pdata[0]);
}

static bool all_finished(const struct trace *trace)
{
    for (guint i = 0; i < trace->messages->len; i++)
        if (((const struct trace_message *)trace->messages->pdata[i])->unfinished)
            return false;
    return true;
}

static void check_invariants(struct verdict *verdict)
{
    if (*verdict->scenario->setup.invariants && !all_finished(verdict->trace)) {
        lines_add(verdict->result->unchecked,
                  "`invariants` were not judged, since a message was still unfinished");
        return;
    }
    const char *sql;
    json_t *rows;
    json_object_foreach (verdict->run->violations, sql, rows) {
        g_autofree char *first = json_dumps(json_array_get(rows, 0), 0);
        g_autofree char *excerpt =
            first ? text_excerpt(first, strlen(first), SHOWN_ROW_CHARS) : NULL;
        size_t count = json_array_size(rows);
        if (json_is_string(rows))
            verdict_fail(verdict, CHECK_INVARIANT, sql, "the server refused %s: %s", sql,
                         json_string_value(rows));
        else if (count > 0)
            verdict_fail(verdict, CHECK_INVARIANT, sql,
                         "%s gave %zu row%s, and should give none\nthe first: %s", sql, count,
                         text_plural(count), excerpt);
    }
}

/* Causes come before their consequences: a refused request explains the message that is stuck. */
static bool make_default_checks(struct verdict *verdict, struct trace *quiet, struct trace *whole,
                                GError **error)
{
    const struct scenario *scenario = verdict->scenario;
    const struct reference *reference = NULL;
    struct judgement judgement = {0};
    bool ok = true;
    if (verdict_needs_reference(scenario, verdict->run->has_real_clock)) {
        reference = judge_fetch_plain(scenario, &verdict->references, error);
        ok = reference && (!scenario_is_compared(scenario) ||
                           judge(&judgement, whole, &verdict->references, error));
    } else if (scenario_is_compared(scenario)) {
        lines_add(verdict->result->unchecked,
                  "with --clock real, a run with no fault and one worker is compared with nothing");
    }
    verdict->trace = quiet;
    if (ok && reference)
        check_vacuous(verdict, reference);
    if (ok)
        check_stuck(verdict, whole, reference);
    verdict->trace = whole;
    if (ok && judgement.effects) {
        check_effects(verdict, &judgement);
        list_unseen(verdict, judgement.comparison.plain);
    }
    if (ok && !scenario->allow[CHECK_INVARIANT])
        check_invariants(verdict);
    check_for_warnings(verdict);
    judgement_clear(&judgement);
    return ok;
}

static struct trace *trace_up_to(const struct run *run, struct run_mark end, struct trace *longer)
{
    return end.record == longer->end_record && end.ns == longer->end_ns ? longer
                                                                        : trace_new(run, end);
}

bool verdict_reach(struct verdict *verdict, GError **error)
{
    const struct run *run = verdict->run;
    struct result *result = verdict->result;
    struct trace *whole = trace_new(run, run->stop);
    struct trace *quiet = trace_up_to(run, run->quiet, whole);
    struct trace *measured = trace_up_to(run, run->measured, quiet);
    result->virtual_ms = duration_ms(run->measured.ns - run->origin_ns);
    verdict->recovers = run->recovery_record && all_finished(whole);
    list_notes(whole, result);
    list_sites(quiet, result);

    verdict->trace = whole;
    check_conduct(verdict);
    bool is_judged = true;
    if (run->ending != ENDING_ESCAPED) {
        is_judged = make_default_checks(verdict, quiet, whole, error);
        verdict->trace = measured;
        check_expectations(verdict);
    }
    timeline_make(whole, result);
    if (measured != quiet)
        trace_free(measured);
    if (whole != quiet)
        trace_free(whole);
    verdict->trace = quiet;
    return is_judged;
}

bool verdict_reach_again(struct verdict *verdict, GError **error)
{
    struct result *result = verdict->result;
    GPtrArray *lists[] = {result->failures, result->notes, result->warnings, result->unchecked,
                          result->sites};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_set_size(lists[i], 0);
    g_array_set_size(result->events, 0);
    json_object_clear(result->expected);
    json_object_clear(result->observed);
    result->status = STATUS_PASSED;
    g_clear_pointer(&verdict->cause, g_free);
    g_clear_pointer(&verdict->trace, trace_free);
    return verdict_reach(verdict, error);
}

void verdict_clear(struct verdict *verdict)
{
    trace_free(verdict->trace);
    run_free(verdict->run);
    scenario_view_free(verdict->scenario);
    result_free(verdict->result);
    g_free(verdict->cause);
    *verdict = (struct verdict){0};
}
