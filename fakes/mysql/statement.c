#include "fakes/mysql/session.h"

#include "fakes/core/sql.h"
#include "fakes/mysql/named_locks.h"
#include "fakes/mysql/prepared.h"
#include "fakes/mysql/server_error.h"
#include "fakes/mysql/sql_text.h"
#include "fakes/mysql/tokens.h"

/* How far behind a running clock the time may be for a statement that is unlikely to use it. */
#define STALE_TIME_NS (100 * MILLISECOND)

static part_fn on_reply;

static bool text_has(const struct statement *statement, const char *words)
{
    return tokens_include(statement->text.bytes, statement->text.size, words);
}

static bool is_kind(const struct statement *statement, enum sql_kind kind)
{
    return sql_classify(statement->text.bytes, statement->text.size) == kind;
}

/* Ending a statement. */

static void fail(struct session *session)
{
    struct statement *statement = &session->statement;
    struct packet error = {statement->error->str, statement->error->len};
    bool open = backend_in_transaction(&session->backend) && !statement->error_closes;
    session->wrote &= open;
    session->rest.size = 0;
    session->phase = PHASE_IDLE;
    waits_disturb(session->injector);
    struct outcome outcome = {.applied = statement->affected > 0, .in_transaction = open};
    if (session_fail_call(session, error, outcome))
        wire_put(session->client, error.bytes, error.size);
    if (statement->error_closes)
        session_close(session);
}

static void on_error_settled(struct session *session, enum part part,
                             G_GNUC_UNUSED struct packet packet,
                             G_GNUC_UNUSED const struct reply *reply)
{
    if (part == PART_LAST)
        fail(session);
}

/* Fails the statement with the side effects that the error really has. */
static void raise_error(struct session *session, struct server_error error)
{
    struct statement *statement = &session->statement;
    struct backend *backend = &session->backend;
    error_packet_write(g_string_truncate(statement->error, 0), error.code, error.sqlstate,
                       error.message);
    statement->error_closes = error.effect == EFFECT_CONNECTION;
    session->phase = PHASE_RUNNING;
    if (statement->had_long_data)
        backend_command(backend, COMMAND_RESET, statement->prepared_id, NULL);

    /* A plain ROLLBACK would follow completion_type. A COMMIT that fails has rolled back too. */
    bool rolls_back = error.effect != EFFECT_STATEMENT || is_kind(statement, SQL_COMMIT);
    if (rolls_back)
        backend_query(backend, "ROLLBACK AND NO CHAIN NO RELEASE", NULL);
    else
        backend_command(backend, COMMAND_PING, 0, NULL);

    /* This leaves the error where SHOW WARNINGS and GET DIAGNOSTICS find it. */
    g_autofree char *signal = server_error_signal(&error);
    backend_query(backend, signal, on_error_settled);
}

static void raise_code(struct session *session, int code)
{
    raise_error(session, server_error_describe(session->injector->server, code));
}

static void on_real_error(struct session *session, struct packet packet)
{
    struct statement *statement = &session->statement;
    g_string_append_len(g_string_truncate(statement->error, 0), packet.bytes, packet.size);
    statement->error_closes = false;
    injector_set_trouble(session->injector, db_server_check_room(session->injector->server));

    /* An error does not say whether the transaction has survived it. A ping does. */
    bool may_be_open =
        backend_in_transaction(&session->backend) || !(session->backend.status & STATUS_AUTOCOMMIT);
    if (may_be_open && !server_error_closes(error_packet_read(packet, NULL)))
        backend_command(&session->backend, COMMAND_PING, 0, on_error_settled);
    else
        fail(session);
}

/* A driver's query timeout sends KILL QUERY, which must end an injected wait as it would a real
 * one. */
static void interrupt_held(struct injector *injector, uint32_t thread_id)
{
    for (GList *link = injector->sessions.head; link; link = link->next) {
        struct session *session = link->data;
        if (session->phase == PHASE_HELD && session->logged_in &&
            session->backend.thread_id == thread_id) {
            vtimer_stop(&session->call.hold);
            vtimer_stop(&session->statement.hold);
            raise_code(session, ERROR_INTERRUPTED);
            session_advance(session);
            return;
        }
    }
}

static void note_effects(struct session *session)
{
    const struct statement *statement = &session->statement;
    session->wrote =
        backend_in_transaction(&session->backend) && (session->wrote || statement->affected > 0);
    if (statement->names_locks) {
        int held = session->named_locks + text_has(statement, "get_lock") -
                   text_has(statement, "release_lock");
        session->named_locks = MAX(held, 0);
    }
    struct tokens tokens = tokens_over(statement->text.bytes, statement->text.size, false);
    struct sql_token first = tokens_next(&tokens);
    if (sql_token_is(first, "lock unlock"))
        session->table_locks = sql_token_is(first, "lock");
    else if (sql_token_is(first, "set"))
        session->timeouts_stale |=
            text_has(statement, "innodb_lock_wait_timeout lock_wait_timeout");
    else if (sql_token_is(first, "kill"))
        interrupt_held(session->injector, sql_text_kill_target(statement->text));
}

static void succeed(struct session *session, struct packet last, const struct reply *reply)
{
    note_effects(session);
    if (session->rest.size > 0 && reply->status_at)
        store_int(last.bytes + reply->status_at, reply->status | STATUS_MORE_RESULTS, 2);
    session->phase = PHASE_IDLE;
    struct outcome outcome = {
        .applied = true,
        .in_transaction = backend_in_transaction(&session->backend),
        .count = reply->affected,
    };
    if (session_finish_call(session, &outcome))
        wire_put(session->client, last.bytes, last.size);
}

/* Real locks, timed out on the virtual clock. */

void statement_time_out(struct session *session, enum lock_kind kind)
{
    session->statement.timed_out = kind;
    wait_end(session);
    session_interrupt(session);
}

static void on_retry_prepared(struct session *session, enum part part, struct packet packet,
                              const struct reply *reply)
{
    if (part != PART_LAST)
        return;
    if (reply->error) {
        on_real_error(session, packet);
        return;
    }
    backend_command(&session->backend, COMMAND_EXECUTE, reply->statement_id, on_reply);
    backend_command(&session->backend, COMMAND_CLOSE, reply->statement_id, NULL);
}

/* GET_LOCK times out with a result and not an error. The same statement with no wait gives it. */
static void retry_without_waiting(struct session *session)
{
    struct statement *statement = &session->statement;
    bool plain = backend_plain_backslash(&session->backend);
    g_autoptr(GString) impatient = NULL;
    named_locks_timeout(statement->text.bytes, statement->text.size, plain, &impatient);
    g_autoptr(GString) sql = named_locks_localize(impatient->str, impatient->len, plain,
                                                  database_name(session->injector->database));
    statement->timed_out = LOCK_NONE;
    if (statement->prepared) {
        g_string_prepend_c(sql, COMMAND_PREPARE);
        backend_send(&session->backend, sql->str, sql->len, on_retry_prepared);
    } else {
        backend_query(&session->backend, sql->str, on_reply);
    }
}

static void raise_timeout(struct session *session)
{
    struct server_error error = server_error_describe(session->injector->server, ERROR_LOCK_WAIT);
    if (session->statement.timed_out != LOCK_ROW)
        error.effect = EFFECT_STATEMENT;
    raise_error(session, error);
}

/*
 * The server's own timeout counts real time, and can run out while the virtual clock stands still.
 * It has undone just the statement, which can therefore go back to waiting.
 */
static bool timed_out_early(const struct session *session, int code)
{
    const struct statement *statement = &session->statement;
    return code == ERROR_LOCK_WAIT && vtimer_is_started(&session->wait.timeout) &&
           !vclock_is_running(session->injector->world->clock) && !statement->relayed &&
           !session->injector->server->rollback_on_timeout && !statement->had_long_data &&
           !sql_text_starts(statement->text, "call");
}

/* The server's reply. */

static void on_last_part(struct session *session, struct packet packet, const struct reply *reply)
{
    struct statement *statement = &session->statement;
    if (timed_out_early(session, reply->error)) {
        backend_send(&session->backend, statement->packet->str, statement->packet->len, on_reply);
        return;
    }
    wait_end(session);
    statement->affected = reply->affected;
    if (statement->timed_out == LOCK_NAMED)
        retry_without_waiting(session);
    else if (statement->timed_out && reply->error == ERROR_INTERRUPTED)
        raise_timeout(session);
    else if (statement->cut_by)
        raise_code(session, statement->cut_by);
    else if (reply->error)
        on_real_error(session, packet);
    else
        succeed(session, packet, reply);
}

static void on_reply(struct session *session, enum part part, struct packet packet,
                     const struct reply *reply)
{
    struct statement *statement = &session->statement;
    if (part == PART_LAST) {
        on_last_part(session, packet, reply);
        return;
    }
    bool hidden = call_loses_reply(&session->call) || statement->timed_out == LOCK_NAMED ||
                  (statement->cut_by && statement->relayed_row);
    if (part == PART_INFILE)
        session->phase = PHASE_INFILE;
    else if (hidden)
        return;
    command_relay(session, part, packet);
    statement->relayed = true;
    statement->relayed_row |= part == PART_ROW;
}

/* Sending a statement. */

static void on_timeouts(struct session *session, enum part part, struct packet packet,
                        G_GNUC_UNUSED const struct reply *reply)
{
    if (part != PART_ROW)
        return;
    struct cursor cursor = cursor_over(packet.bytes, packet.size);
    int64_t *values[] = {&session->timeouts.row_s, &session->timeouts.metadata_s};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        struct span digits = cursor_string(&cursor);
        g_autofree char *text = g_strndup(digits.bytes, digits.size);
        *values[i] = g_ascii_strtoll(text, NULL, 10);
    }
}

/* These go out in the same write as the statement, so they add no round trip. */
static void send_preamble(struct session *session)
{
    struct vclock *clock = session->injector->world->clock;
    int64_t now_ns = vclock_unix_ns(clock);
    if (now_ns == session->timestamp_ns && !session->timeouts_stale)
        return;
    enum time_use use = sql_text_time_use(session->statement.text);
    if (use == TIME_UNUSED)
        return;
    if (session->timeouts_stale)
        backend_query(&session->backend,
                      "SELECT @@innodb_lock_wait_timeout, @@lock_wait_timeout LIMIT 1",
                      on_timeouts);
    session->timeouts_stale = false;

    int64_t allowed_ns = use == TIME_UNLIKELY && vclock_is_running(clock) ? STALE_TIME_NS : 0;
    if (now_ns - session->timestamp_ns > allowed_ns) {
        backend_query(&session->backend, set_time_statement(now_ns).sql, NULL);
        session->timestamp_ns = now_ns;
    }
}

static void forward(struct session *session)
{
    struct statement *statement = &session->statement;
    send_preamble(session);
    backend_send(&session->backend, statement->packet->str, statement->packet->len, on_reply);
    if (statement->prepared)
        prepared_mark_sent(statement->prepared);
    session->phase = PHASE_RUNNING;
    wait_begin(session);
}

/* Faults. */

static void inject(struct session *session, int code)
{
    struct statement *statement = &session->statement;
    if (session->call.fault->after_rows &&
               (is_kind(statement, SQL_READ) || is_kind(statement, SQL_LOCKING_READ))) {
        statement->cut_by = code;
        forward(session);
    } else {
        raise_code(session, code);
    }
}

static void on_lock_wait_over(void *context)
{
    inject(context, ERROR_LOCK_WAIT);
    session_advance(context);
}

static bool needs_writer(const struct session *session)
{
    enum sql_kind kind = sql_classify(session->statement.text.bytes, session->statement.text.size);
    return kind == SQL_WRITE || kind == SQL_DDL || kind == SQL_LOCKING_READ ||
           (kind == SQL_COMMIT && session->wrote);
}

static void perform(struct call *call)
{
    struct session *session = session_of_call(call);
    session->read_only |= call->fail == FAIL_READ_ONLY;
    if (call->fail == FAIL_DEADLOCK)
        inject(session, ERROR_DEADLOCK);
    else if (call->fail == FAIL_ERROR)
        inject(session, call->fault->code);
    else if (call->fail == FAIL_LOCK_WAIT)
        vtimer_start_in(&session->statement.hold, call->fault->wait_ns);
    else if (session->read_only && needs_writer(session))
        raise_code(session, ERROR_READ_ONLY);
    else
        forward(session);
    session_advance(session);
}

void statement_begin(struct session *session)
{
    static const struct call_ops ops = {perform, session_drop_call};
    struct statement *statement = &session->statement;
    statement->had_long_data = statement->prepared && prepared_reset(statement->prepared);
    statement->relayed = statement->relayed_row = false;
    statement->cut_by = 0;
    statement->timed_out = LOCK_NONE;
    statement->affected = 0;
    session->used = true;
    session_begin_call(session, &ops, TARGET_SQL, statement->text);
}

void statement_init(struct session *session)
{
    struct statement *statement = &session->statement;
    statement->packet = g_string_new(NULL);
    statement->error = g_string_new(NULL);
    vtimer_init(&statement->hold, session->injector->world->clock, on_lock_wait_over, session);
}

void statement_clear(struct session *session)
{
    g_string_free(session->statement.packet, true);
    g_string_free(session->statement.error, true);
}
