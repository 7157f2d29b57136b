/*
 * What follows the measuring of the expectations: the quiet time, in which sweepers and late
 * retries act, and the recovery, in which the faults are lifted and dead letters get one more
 * chance.
 */
#include "harness/effects/judge.h"
#include "harness/run/session_internal.h"

#include <signal.h>

#define QUIET_TIME (15 * MINUTE)

/* The first minute of it has passed by the time that the queues count as empty. */
#define REST_OF_QUIET_TIME (QUIET_TIME - MINUTE)

/* How long a worker that does nothing but poll gets to bring a missing effect. */
#define SILENT_RECOVERY_MAX HOUR

/* Of the idle minute that ends a run, the part in which a call is not just the tail of its work. */
#define RECENT (50 * SECOND)

/* What the run so far shows. */
struct outlook {
    bool misses_effect;
    bool may_act; /* The worker has shown signs of work that is still to come. */
};

static bool was_made_again(const struct trace *trace, guint index)
{
    const struct trace_call *failed = trace->calls->pdata[index];
    for (guint i = index + 1; i < trace->calls->len; i++) {
        const struct trace_call *call = trace->calls->pdata[i];
        if (call->site == failed->site && !call_failed(call) &&
            call_message(call) == call_message(failed))
            return true;
    }
    return false;
}

/* A retry that is owed, or a call after the last message was settled, such as a heartbeat. */
static bool shows_work_to_come(const struct trace *trace)
{
    const struct site *last_struck = NULL;
    for (guint i = trace->calls->len; i-- > 0;) {
        const struct trace_call *call = trace->calls->pdata[i];
        if (site_is_routine(call->site) || !trace_is_workers(trace, call))
            continue;
        if (call->at_ns > trace->end_ns - RECENT)
            return true;
        if (call->rule && call->site != last_struck && call_failed(call) &&
            call->site->role != ROLE_DELETE && !was_made_again(trace, i))
            return true;
        last_struck = call->rule ? call->site : last_struck;
    }
    return false;
}

static bool has_unfired_rule(const struct faults *faults)
{
    for (size_t i = 0; i < faults_count(faults); i++)
        if (faults_fired(faults, i) == 0)
            return true;
    return false;
}

/* Only the dead letters that a redrive could help. */
static bool deserves_redrive(const struct reference *reference, const struct trace_message *message)
{
    const GPtrArray *deliveries = message->family->deliveries;
    for (guint i = 0; i < deliveries->len; i++) {
        const GPtrArray *calls = ((const struct delivery *)deliveries->pdata[i])->calls;
        for (guint j = 0; j < calls->len; j++) {
            const struct trace_call *call = calls->pdata[j];
            if (call->rule && call_error_class(call) == CLASS_PERMANENT)
                return false;
        }
    }
    return !message->written_off && !(reference && reference_gave_up_on(reference, message));
}

/* The first copy of the job in the queue that it died on, or NULL. */
static const struct copy *first_life(const struct trace *trace, const struct reference *reference,
                                     const struct copy *dead)
{
    const struct copy *first = NULL;
    for (const struct copy *copy = dead->parent; copy && copy->job == dead->job;
         copy = copy->parent) {
        if (copy->is_dlq || (first && !g_str_equal(copy->queue, first->queue)) ||
            trace_record(trace, copy->record)->kind != RECORD_SENT)
            continue;
        first = copy;
        if (reference && reference_has_follow_up(reference, copy))
            break;
    }
    return first;
}

static void redrive(struct session *session, const struct trace *trace)
{
    const struct reference *reference = session->plan->reference;
    g_autoptr(GHashTable) revived = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < trace->copies->len; i++) {
        const struct copy *copy = trace->copies->pdata[i];
        const struct copy *first =
            copy->is_dlq && copy->alive ? first_life(trace, reference, copy) : NULL;
        if (first && deserves_redrive(reference, copy->message) &&
            g_hash_table_add(revived, (void *)first))
            sqs_revive(session->fakes->sqs, copy->queue,
                       trace_record(trace, copy->record)->message.id,
                       &trace_record(trace, first->record)->message);
    }
}

static bool look(struct session *session, bool redrives, struct outlook *outlook, GError **error)
{
    const struct reference *reference = session->plan->reference;
    if (!session_read_history(session, error))
        return false;
    struct trace *trace = trace_new(session->run, session_now(session));
    enum lack lack = reference && scenario_is_compared(session->run->scenario)
                         ? judge_find_lack(trace, reference)
                         : LACK_NONE;
    outlook->misses_effect =
        session->plan->waits_in_doubt ? lack != LACK_NONE : lack == LACK_CERTAIN;
    session->run->ended_in_doubt = lack == LACK_DOUBTFUL;
    outlook->may_act = !reference || reference->is_busy || shows_work_to_come(trace) ||
                       has_unfired_rule(session->fakes->world->faults);
    if (redrives)
        redrive(session, trace);
    trace_free(trace);
    return true;
}

/* It begins afresh after each fault, for as long as the limit allows. */
static bool pass_quiet_time(struct session *session, GError **error)
{
    int64_t began_ns = session_now(session).ns;
    int64_t limit_ns = session->run->scenario->setup.limit_ns;
    for (int64_t span_ns = REST_OF_QUIET_TIME; span_ns > 0 && session->ending == ENDING_QUIET;) {
        if (!session_run_for(session, span_ns, error))
            return false;
        span_ns =
            MIN(session->last_fault_ns + QUIET_TIME, began_ns + limit_ns) - session_now(session).ns;
    }
    return true;
}

static bool pass_extra_time(struct session *session, GError **error)
{
    const struct reference_request *request = &session->plan->request;
    if (request->extra_ns <= 0 || session->ending != ENDING_QUIET)
        return true;
    session->run->extra_record = session_now(session).record;
    if (request->restarts)
        workers_signal(session->workers, SIGKILL);
    return session_run_for(session, request->extra_ns, error);
}

static bool wait_for_missing_effects(struct session *session, struct outlook outlook,
                                     GError **error)
{
    const struct reference *reference = session->plan->reference;
    int64_t limit_ns = session->run->scenario->setup.limit_ns;
    int64_t left_ns =
        reference && reference->is_busy ? limit_ns : MIN(limit_ns, SILENT_RECOVERY_MAX);
    for (int64_t span_ns = QUIET_TIME;
         outlook.misses_effect && left_ns > 0 && session->ending == ENDING_QUIET;) {
        if (!session_run_for(session, MIN(span_ns, left_ns), error) ||
            !look(session, false, &outlook, error))
            return false;
        left_ns -= span_ns;
        span_ns *= 2;
    }
    return true;
}

/* A run that is stuck with no fault to lift has its verdict already. */
static bool can_recover(const struct session *session)
{
    const struct run *run = session->run;
    if (run->ending != ENDING_LIMIT || run->unsent > 0)
        return run->ending == ENDING_QUIET;
    bool has_lasting_fault = false;
    for (guint i = 0; i < run->scenario->faults->len; i++)
        has_lasting_fault |=
            ((const struct fault_rule *)run->scenario->faults->pdata[i])->times == TIMES_ALWAYS;
    return has_lasting_fault && !session->real_clock;
}

static bool recover(struct session *session, GError **error)
{
    struct run *run = session->run;
    struct world *world = session->fakes->world;
    size_t first_record = journal_end(world->journal);
    struct outlook outlook;
    faults_clear(world->faults);
    session->faults_end_ns = 0;
    g_hash_table_remove_all(session->troubled);
    if (!look(session, true, &outlook, error))
        return false;
    bool has_work = journal_end(world->journal) > first_record || run->ending == ENDING_LIMIT;
    if (!has_work && (!outlook.misses_effect || session->real_clock))
        return true;
    run->recovery_record = first_record;
    journal_note(world->journal, RECORD_NOTE, NO_WORKER, "recovery: the faults are lifted%s",
                 journal_end(world->journal) > first_record ? ", and the dead letters redriven"
                                                            : "");
    if (has_work && (!session_run_until_idle(session, run->scenario->setup.limit_ns, error) ||
                     !look(session, false, &outlook, error)))
        return false;
    if (session->real_clock)
        return true;
    return (!has_work || !outlook.may_act || pass_quiet_time(session, error)) &&
           wait_for_missing_effects(session, outlook, error);
}

static bool has_dead_letter(const struct session *session)
{
    const struct setup *setup = &session->run->scenario->setup;
    for (guint i = 0; i < setup->queues->len; i++) {
        const char *dlq = ((const struct queue_spec *)setup->queues->pdata[i])->dlq;
        if (dlq && sqs_depth(session->fakes->sqs, dlq) > 0)
            return true;
    }
    return false;
}

bool session_follow_up(struct session *session, GError **error)
{
    struct run *run = session->run;
    const struct run_plan *plan = session->plan;
    bool is_judged = plan->reference || *run->scenario->setup.invariants;
    if (!(is_judged || plan->is_reference) || !can_recover(session))
        return true;
    struct outlook outlook = {.may_act = true};
    if (!plan->is_reference && !look(session, false, &outlook, error))
        return false;
    bool needs_quiet_time = (outlook.may_act || outlook.misses_effect) && !session->real_clock;
    if (!needs_quiet_time && !has_dead_letter(session) && run->ending == ENDING_QUIET)
        return true;

    if (!session_read_expected(session, error))
        return false;
    run->is_past_measuring = true;
    if (needs_quiet_time && (!pass_quiet_time(session, error) || !pass_extra_time(session, error)))
        return false;
    run->ending = session->ending;
    run->quiet = session->end;
    if (!plan->is_reference && can_recover(session) && !recover(session, error))
        return false;
    run->stop = session->end;
    if (session->ending == ENDING_STORM || session->ending == ENDING_ESCAPED)
        run->ending = session->ending;
    return true;
}
