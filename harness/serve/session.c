#include "harness/serve/session.h"

static const char *why_unfit(const struct session *session, const struct fault_rule *rule)
{
    if (rule->fail == FAIL_CRASH || rule->fail == FAIL_CRASH_AFTER || rule->fail == FAIL_SIGTERM)
        return "it signals the worker's process, and `serve` starts no worker; use `mishap run`, "
               "or `disconnect` or `lost_reply` here";
    if (rule->target == TARGET_LAMBDA)
        return "`serve` runs no Lambda function; use `mishap run`";
    if ((rule->target == TARGET_SQL || rule->target == TARGET_CONNECT) && !session->stage->injector)
        return "there is no database; start `serve` without --no-mysql";
    return NULL;
}

static bool check_faults(const struct session *session, const GPtrArray *rules, const char *source,
                         GError **error)
{
    if (faults_count(session->stage->world->faults) + rules->len > SESSION_FAULTS_MAX)
        return error_set(error, ERROR_INPUT, "%s: at most %d fault rules can be in force at once",
                         source, SESSION_FAULTS_MAX);
    for (guint i = 0; i < rules->len; i++) {
        const struct fault_rule *rule = rules->pdata[i];
        const char *reason = why_unfit(session, rule);
        if (reason) {
            g_autofree char *fault = fault_rule_describe(rule);
            return error_set(error, ERROR_INPUT, "%s:%d: %s cannot be injected: %s", source,
                             rule->line, fault, reason);
        }
    }
    return true;
}

bool session_add_faults(struct session *session, const GPtrArray *rules, const char *source,
                        GError **error)
{
    struct world *world = session->stage->world;
    int64_t now_ns = vclock_now_ns(world->clock);
    bool added = check_faults(session, rules, source, error);
    for (guint i = 0; added && i < rules->len; i++)
        added = faults_add(world->faults, rules->pdata[i], now_ns, error);
    return added;
}

/* Stops at a message that SQS refuses, with the timer set to go on after it. */
static bool send_due_messages(struct session *session, GError **error)
{
    int64_t now_ns = vclock_now_ns(session->stage->world->clock);
    bool sent = true;
    while (session->messages_sent < session->messages->len) {
        const struct message_spec *message = session->messages->pdata[session->messages_sent];
        if (!sent || session->origin_ns + message->at_ns > now_ns) {
            vtimer_start_at(&session->next_message, session->origin_ns + message->at_ns);
            break;
        }
        char id[UUID_SIZE];
        session->messages_sent++;
        sent = stage_send(session->stage, session->setup, message, id, error);
    }
    return sent;
}

/* A client may have deleted the queue by now, which is no reason to stop serving. */
static void on_message_due(void *context)
{
    struct session *session = context;
    g_autoptr(GError) error = NULL;
    if (!send_due_messages(session, &error))
        journal_note(session->stage->world->journal, RECORD_NOTE, NO_WORKER, "%s", error->message);
}

static bool begin(struct session *session, GError **error)
{
    session->origin_ns = vclock_now_ns(session->stage->world->clock);
    session->messages_sent = 0;
    return session_add_faults(session, session->setup->faults, session->setup->file, error) &&
           send_due_messages(session, error);
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = (*(struct message_spec *const *)left)->at_ns;
    int64_t b = (*(struct message_spec *const *)right)->at_ns;
    return (a > b) - (a < b);
}

struct session *session_new(const struct scenario *setup, const struct stage_config *config,
                            GError **error)
{
    struct stage *stage = stage_new(setup, config, error);
    if (!stage)
        return NULL;

    struct session *session = g_new(struct session, 1);
    *session = (struct session){.setup = setup, .stage = stage, .messages = g_ptr_array_new()};
    g_ptr_array_extend(session->messages, setup->messages, NULL, NULL);
    g_ptr_array_sort(session->messages, compare_times);
    vtimer_init(&session->next_message, stage->world->clock, on_message_due, session);

    /* Clients have the real time, so catch up with it: the clock began at a whole second. */
    struct vclock *clock = stage->world->clock;
    vclock_advance(clock, MAX(0, g_get_real_time() * 1000 - vclock_unix_ns(clock)));
    vclock_set_running(clock, true);
    if (!begin(session, error))
        g_clear_pointer(&session, session_free);
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    vtimer_stop(&session->next_message);
    stage_free(session->stage);
    g_ptr_array_unref(session->messages);
    g_free(session);
}

static bool reset_database(struct session *session, unsigned keep, GError **error)
{
    struct stage *stage = session->stage;
    if (!stage->injector)
        return true;
    /* Idle connections stay, so that a client's pool outlives the reset. */
    if (!injector_is_clean(stage->injector))
        injector_disconnect_all(stage->injector);
    return (keep & KEEP_DATABASE) || database_load(stage->database, session->setup->schema, error);
}

static bool reset_queues(struct session *session, unsigned keep, GError **error)
{
    if (keep & KEEP_QUEUES) {
        sqs_empty(session->stage->sqs);
        return true;
    }
    sqs_reset(session->stage->sqs);
    return stage_add_queues(session->stage, session->setup, error);
}

bool session_reset(struct session *session, unsigned keep, GError **error)
{
    struct world *world = session->stage->world;
    vtimer_stop(&session->next_message);
    faults_clear(world->faults);
    if (!reset_queues(session, keep, error) || !reset_database(session, keep, error))
        return false;
    journal_clear(world->journal);
    return begin(session, error);
}

const char *session_trouble(const struct session *session)
{
    return session->stage->injector ? injector_trouble(session->stage->injector) : NULL;
}
