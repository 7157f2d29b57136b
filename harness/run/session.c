#include "harness/run/session.h"

#include "harness/run/script.h"
#include "harness/run/storm.h"

#define QUIET_NS (60 * SECOND)

/* An `at: idle` action waits this long, so that the worker finishes what follows its delete. */
#define IDLE_ACTION_NS SECOND

/* Differs in every field of a date, and in the fraction. */
#define VARIED_START_NS (DAY + HOUR + MINUTE + 1111 * MILLISECOND)

struct run_session {
    struct stage *stage;
    struct crew *crew;
    bool real_clock;
    bool ready;

    /* These belong to the play in progress. */
    struct trial *trial;
    struct script *script;
    struct storm *storm;
    struct vtimer idle;
    struct vtimer limit;
    bool ended;
    uint64_t poll_call_id;
    bool poll_answered;
};

static int64_t now_ns(const struct run_session *session)
{
    return vclock_now_ns(session->stage->world->clock);
}

static void end_play(struct run_session *session, enum ending ending)
{
    if (session->ended)
        return;
    session->ended = true;
    session->trial->ending = ending;
    session->trial->end_ns = now_ns(session);
    session->trial->end_record = journal_end(session->stage->world->journal);
}

static void on_record(void *context, const struct record *record)
{
    struct run_session *session = context;
    crew_observe(session->crew, record);
    if (!session->trial)
        return;
    const struct request *request = &record->call.request;
    if (record->kind == RECORD_CALL && g_strcmp0(request->name, "ReceiveMessage") == 0) {
        session->poll_call_id = record->call_id;
        if (request->queue && record->worker < session->trial->scenario->workers)
            trial_add_work_queue(session->trial, request->queue);
    }
    session->poll_answered |=
        record->kind == RECORD_REPLY && record->call_id == session->poll_call_id;
    if (storm_observe(session->storm, record))
        end_play(session, ENDING_STORM);
}

static bool is_idle(const struct run_session *session)
{
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, session->trial->work_queues);
    for (void *queue; g_hash_table_iter_next(&iter, &queue, NULL);)
        if (sqs_depth(session->stage->sqs, queue) > 0)
            return false;
    return script_pending(session->script) == 0 && !crew_is_invoking(session->crew);
}

static void on_idle_for_long(void *context)
{
    struct run_session *session = context;
    if (script_waiting_for_idle(session->script) > 0)
        script_take_idle_action(session->script);
    else
        end_play(session, ENDING_QUIET);
}

static void on_limit(void *context)
{
    struct run_session *session = context;
    bool done = is_idle(session) && script_waiting_for_idle(session->script) == 0;
    end_play(session, done ? ENDING_QUIET : ENDING_LIMIT);
}

static bool has_ended(void *context)
{
    struct run_session *session = context;
    if (crew_is_crash_looping(session->crew))
        end_play(session, ENDING_CRASH_LOOP);
    if (session->ended || script_error(session->script) ||
        injector_trouble(session->stage->injector))
        return true;
    if (!is_idle(session))
        vtimer_stop(&session->idle);
    else if (!vtimer_is_started(&session->idle))
        vtimer_start_in(&session->idle,
                        script_waiting_for_idle(session->script) ? IDLE_ACTION_NS : QUIET_NS);
    return false;
}

struct run_session *run_session_new(const struct scenario *setup, struct database *database,
                                    uint64_t seed, const struct clock_config *clock, GError **error)
{
    struct run_session *session = g_new0(struct run_session, 1);
    session->real_clock = clock->real;
    session->stage =
        stage_new(setup, &(struct stage_config){.seed = seed, .database = database}, error);
    session->crew = session->stage ? crew_new(session->stage, setup, clock, error) : NULL;
    if (!session->crew) {
        run_session_free(session);
        return NULL;
    }
    struct world *world = session->stage->world;
    if (clock->real)
        vclock_catch_up(world->clock);
    vtimer_init(&session->idle, world->clock, on_idle_for_long, session);
    vtimer_init(&session->limit, world->clock, on_limit, session);
    journal_watch(world->journal, on_record, session);
    return session;
}

void run_session_free(struct run_session *session)
{
    if (!session)
        return;
    if (session->ready)
        crew_stop(session->crew, NULL);
    if (session->stage)
        journal_watch(session->stage->world->journal, NULL, NULL);
    crew_free(session->crew);
    stage_free(session->stage);
    script_free(session->script);
    storm_free(session->storm);
    g_free(session);
}

static void count_down(void *context)
{
    --*(int *)context;
}

static void on_statement_done(void *context, const char *problem G_GNUC_UNUSED)
{
    count_down(context);
}

static bool is_zero(void *context)
{
    return *(int *)context == 0;
}

/* The highest auto-increment id in a table of a snapshot, or 0. */
static gint64 highest_id(const json_t *table)
{
    gint64 highest = 0;
    size_t column;
    json_t *about;
    json_array_foreach (json_object_get(table, "columns"), column, about) {
        size_t i;
        json_t *row;
        json_array_foreach (json_object_get(table, "rows"), i, row) {
            const char *id = json_string_value(json_array_get(row, column));
            if (id && json_is_true(json_object_get(about, "auto_increment")))
                highest = MAX(highest, MIN(g_ascii_strtoll(id, NULL, 10), G_MAXINT64 / 2));
        }
    }
    return highest;
}

/*
 * Moves each auto-increment counter on, as rolled-back inserts do. The workers start first, since
 * they may be what creates the tables. A table that cannot be altered only goes unvaried.
 */
static bool vary(struct run_session *session, const json_t *snapshot, GError **error)
{
    struct vclock *clock = session->stage->world->clock;
    vclock_advance(clock, VARIED_START_NS);
    int waits = 1;
    struct vtimer settled;
    vtimer_init(&settled, clock, count_down, &waits);
    crew_start(session->crew);
    vtimer_start_in(&settled, session->real_clock ? SECOND : 0);
    bool ok = crew_run(session->crew, is_zero, &waits, error);
    vtimer_stop(&settled);

    const char *table;
    json_t *content;
    json_object_foreach ((json_t *)snapshot, table, content) {
        gint64 highest = highest_id(content);
        if (!ok || highest == 0)
            continue;
        g_autoptr(GString) name = g_string_new(table);
        g_string_replace(name, "`", "``", 0);
        g_autofree char *sql = g_strdup_printf(
            "ALTER TABLE `%s` AUTO_INCREMENT = %" G_GINT64_FORMAT, name->str, highest + 7);
        waits++;
        injector_execute(session->stage->injector, sql, on_statement_done, &waits);
    }
    return ok && (waits == 0 || crew_run(session->crew, is_zero, &waits, error));
}

static bool prepare(struct run_session *session, const struct play *play, GError **error)
{
    struct stage *stage = session->stage;
    if (session->ready) {
        sqs_empty(stage->sqs);
        database_set_time(stage->database, vclock_unix_ns(stage->world->clock));
        if (!database_load(stage->database, play->scenario->schema, error))
            return false;
    }
    return !play->variant.vary || vary(session, play->variant.vary, error);
}

static bool run_to_end(struct run_session *session, const struct play *play, struct trial *trial,
                       GError **error)
{
    const struct scenario *scenario = play->scenario;
    if (play->snapshot_before) {
        trial->rows_before = database_snapshot(session->stage->database, error);
        if (!trial->rows_before)
            return false;
    }
    if (!stage_set_faults(session->stage, scenario, error))
        return false;
    storm_free(session->storm);
    session->storm =
        storm_new(scenario->messages->len, session->real_clock ? 5 * MILLISECOND : MILLISECOND / 2);
    session->trial = trial;
    session->ended = false;
    trial->origin_ns = now_ns(session);
    if (scenario->lambda)
        trial_add_work_queue(trial, ((struct queue_spec *)scenario->queues->pdata[0])->name);
    script_free(session->script);
    session->script = script_new(session->stage, session->crew, trial, play->variant.order);
    crew_start(session->crew);
    vtimer_start_in(&session->limit, scenario->limit_ns);

    bool ok = crew_run(session->crew, has_ended, session, error);
    vtimer_stop(&session->idle);
    vtimer_stop(&session->limit);
    trial->unsent = script_pending(session->script) + script_waiting_for_idle(session->script);
    script_halt(session->script);
    faults_clear(session->stage->world->faults);
    if (!ok || !script_error(session->script))
        return ok;
    g_propagate_error(error, g_error_copy(script_error(session->script)));
    return false;
}

struct alignment {
    struct run_session *session;
    int waits;
};

static bool is_aligned(void *context)
{
    const struct alignment *alignment = context;
    return alignment->session->poll_answered || alignment->waits == 0;
}

/* Stops just as a poll has been answered, so that the next play, like a first, begins with one. */
static bool await_end_of_poll(struct run_session *session, GError **error)
{
    struct alignment alignment = {session, 1};
    struct vtimer patience;
    vtimer_init(&patience, session->stage->world->clock, count_down, &alignment.waits);
    vtimer_start_in(&patience, QUIET_NS);
    session->poll_answered = session->trial->scenario->lambda;
    bool ok = is_aligned(&alignment) || crew_run(session->crew, is_aligned, &alignment, error);
    vtimer_stop(&patience);
    return ok;
}

static bool wind_down(struct run_session *session, const struct play *play, GError **error)
{
    struct injector *injector = session->stage->injector;
    if (play->keep_workers && session->trial->ending == ENDING_QUIET &&
        !injector_trouble(injector)) {
        if (!await_end_of_poll(session, error))
            return false;
        session->ready =
            session->poll_answered && crew_is_whole(session->crew) && injector_is_clean(injector);
    }
    if (session->ready)
        return true;
    if (!injector_trouble(injector) && !crew_stop(session->crew, error))
        return false;
    injector_disconnect_all(injector);
    return !injector_trouble(injector) ||
           error_set(error, ERROR_SETUP, "%s", injector_trouble(injector));
}

static bool ask(struct database *database, const char *sql, json_t *answers, GError **error)
{
    g_autoptr(GError) cause = NULL;
    json_t *rows = database_query(database, sql, &cause);
    if (!rows && cause->code != ERROR_INPUT) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    g_autofree char *refusal = rows ? NULL : g_utf8_make_valid(cause->message, -1);
    json_object_set_new(answers, sql, rows ? rows : json_string(refusal));
    return true;
}

static bool read_rows(struct run_session *session, struct trial *trial, GError **error)
{
    struct database *database = session->stage->database;
    database_set_time(database, vclock_unix_ns(session->stage->world->clock));
    trial->rows = database_snapshot(database, error);
    bool ok = trial->rows;
    for (guint i = 0; ok && i < trial->scenario->expect->len; i++) {
        const struct expectation *expectation = trial->scenario->expect->pdata[i];
        if (expectation->measure == MEASURE_QUERY)
            ok = ask(database, expectation->subject, trial->answers, error);
    }
    return ok;
}

bool run_session_play(struct run_session *session, const struct play *play, struct trial *trial,
                      GError **error)
{
    crew_report_to(session->crew, trial);
    bool ok = prepare(session, play, error);
    session->ready = false;
    ok = ok && run_to_end(session, play, trial, error) && wind_down(session, play, error) &&
         read_rows(session, trial, error);
    session->ready &= ok;
    session->trial = NULL;
    crew_report_to(session->crew, NULL);

    struct world *world = session->stage->world;
    trial->journal = world->journal;
    journal_watch(trial->journal, NULL, NULL);
    world->journal = journal_new(world->clock);
    journal_watch(world->journal, on_record, session);
    return ok;
}

enum freshness run_session_freshness(const struct run_session *session)
{
    if (!session || !session->ready)
        return FRESHNESS_NEW;
    return crew_is_unused(session->crew) ? FRESHNESS_UNUSED : FRESHNESS_USED;
}
