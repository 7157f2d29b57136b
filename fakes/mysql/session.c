#include "fakes/mysql/session.h"

#include "fakes/mysql/prepared.h"

#include <errmsg.h>

/* The server is not read while the client is this far behind. */
#define UNSENT_MAX ((size_t)4 << 20)

#define ABORT_POLL_MS 5
#define ABORT_TIMEOUT_US (60 * G_TIME_SPAN_SECOND)

static void on_change(void *session)
{
    session_advance(session);
}

struct session *session_open(struct injector *injector, int client_fd, int worker)
{
    struct session *session = g_new0(struct session, 1);
    session->injector = injector;
    session->link.data = session;
    session->worker = worker;
    session->client = wire_new(injector->world->base, client_fd, on_change, session);
    session->backend.wire = wire_new(injector->world->base, -1, NULL, NULL);
    session->command = g_string_new(NULL);
    session->scratch = g_string_new(NULL);
    session->prepared = g_hash_table_new_full(NULL, NULL, NULL, prepared_free);
    statement_init(session);
    command_reset_state(session);
    g_queue_push_tail_link(&injector->sessions, &session->link);
    return session;
}

void session_connect(struct session *session, int server_fd)
{
    wire_free(session->backend.wire);
    session->backend.wire = wire_new(session->injector->world->base, server_fd, on_change, session);
}

static void session_release(struct session *session)
{
    g_queue_unlink(&session->injector->sessions, &session->link);
    statement_clear(session);
    wire_free(session->client);
    wire_free(session->backend.wire);
    client_close(session->own_login);
    g_string_free(session->command, true);
    g_string_free(session->scratch, true);
    g_hash_table_unref(session->prepared);
    g_free(session);
}

void session_begin_call(struct session *session, const struct call_ops *ops, enum target target,
                        struct span text)
{
    session->phase = PHASE_HELD;
    if (session == session->injector->actor) {
        ops->perform(&session->call);
        return;
    }
    struct request request = {
        .target = target,
        .worker = session->worker,
        .connection = session->number,
        .name = "mysql",
        .text = text.bytes,
        .text_size = text.size,
    };
    session->in_call = true;
    session->hung_up = false;
    call_begin(&session->call, session->injector->world, ops, &request, 0);
}

struct session *session_of_call(struct call *call)
{
    return (struct session *)((char *)call - offsetof(struct session, call));
}

void session_drop_call(struct call *call)
{
    struct session *session = session_of_call(call);
    session_close(session);
    session_advance(session);
}

bool session_finish_call(struct session *session, const struct outcome *outcome)
{
    if (session == session->injector->actor && (outcome->failed || session->rest.size == 0))
        actions_finish(session->injector, outcome->message);
    bool replies = !session->in_call || call_finish(&session->call, outcome);
    session->in_call = false;
    call_clear(&session->call);
    if (!replies)
        session_close(session);
    return replies;
}

bool session_fail_call(struct session *session, struct packet error, struct outcome outcome)
{
    struct span text;
    outcome.failed = true;
    outcome.code = error_packet_read(error, &text);
    g_autofree char *message = g_utf8_make_valid(text.bytes, text.size);
    outcome.message = message;
    return session_finish_call(session, &outcome);
}

static void finish_closing(struct session *session)
{
    struct injector *injector = session->injector;
    if (session->phase == PHASE_CLOSING && --injector->closing == 0 && injector->gated)
        injector_resume_soon(injector);
    wire_close(session->backend.wire);
    session->phase = PHASE_CLOSED;
    waits_disturb(injector);
}

static void on_rolled_back(struct session *session, enum part part,
                           G_GNUC_UNUSED struct packet packet,
                           G_GNUC_UNUSED const struct reply *reply)
{
    if (part != PART_LAST)
        return;
    backend_command(&session->backend, COMMAND_QUIT, 0, NULL);
    finish_closing(session);
}

/*
 * A server that is simply hung up on rolls back when it gets round to it, and nothing tells when.
 * A reset does the same, and is answered once it is done.
 */
void session_close(struct session *session)
{
    struct injector *injector = session->injector;
    if (session->phase >= PHASE_CLOSING)
        return;
    call_clear(&session->call);
    session->in_call = false;
    vtimer_stop(&session->statement.hold);
    wait_end(session);
    wire_close(session->client);
    if (session == injector->actor) {
        injector->actor = NULL;
        actions_finish(injector, "the connection to the database server was closed");
        injector_resume_soon(injector);
    }

    bool takes_commands = session->logged_in && session->phase != PHASE_INFILE &&
                          !wire_is_closed(session->backend.wire);
    if (takes_commands && session->used) {
        backend_disown(&session->backend);
        backend_command(&session->backend, COMMAND_RESET_CONNECTION, 0, on_rolled_back);
        session->phase = PHASE_CLOSING;
        injector->closing++;
        return;
    }
    if (takes_commands)
        backend_command(&session->backend, COMMAND_QUIT, 0, NULL);
    finish_closing(session);
}

void session_interrupt(const struct session *session)
{
    client_run(database_admin(session->injector->database), NULL, "KILL QUERY %u",
               session->backend.thread_id);
}

static void lose_server(struct session *session)
{
    if (session->phase != PHASE_CLOSING)
        injector_check_server(session->injector);
    if (session->in_call)
        session_finish_call(session, &(struct outcome){
                                         .failed = true,
                                         .code = CR_SERVER_LOST,
                                         .message = "The server closed the connection",
                                     });
    session_close(session);
    if (session->phase == PHASE_CLOSING)
        finish_closing(session);
}

static bool serve_backend(struct session *session)
{
    struct backend *backend = &session->backend;
    struct packet packet;
    if (!wire_take(backend->wire, &packet)) {
        bool connected = session->logged_in || session->phase > PHASE_HELD;
        if (!connected || !wire_is_closed(backend->wire))
            return false;
        lose_server(session);
    } else if (session->phase == PHASE_SERVER_LOGIN) {
        login_from_server(session, packet);
    } else if (backend->owed_count > 0) {
        backend_receive(backend, packet, session);
    } else {
        /* MySQL says why before it closes an idle connection. */
        wire_put_first(session->client, packet.bytes, packet.size);
    }
    return true;
}

/* As on a real server, what the client sent before it left still runs. */
static bool notice_hangup(struct session *session)
{
    if (!session->in_call || session->hung_up || !wire_is_closed(session->client))
        return false;
    session->hung_up = true;
    bool goes_on = call_hangup(&session->call) || session->phase == PHASE_RUNNING;
    if (!goes_on || !session->logged_in)
        session_close(session);
    return true;
}

static bool take_from_client(struct session *session, struct packet *packet)
{
    if (wire_take(session->client, packet))
        return true;
    if (wire_is_closed(session->client))
        session_close(session);
    return false;
}

static bool serve_idle(struct session *session)
{
    struct injector *injector = session->injector;
    struct packet packet;
    if (injector->closing > 0) {
        injector->gated = true;
        return false;
    }
    if (session->rest.size > 0)
        command_continue(session);
    else if (session == injector->actor)
        return actions_begin(session);
    else if (take_from_client(session, &packet))
        command_begin(session, packet);
    else
        return false;
    return true;
}

static bool serve_client(struct session *session)
{
    struct packet packet;
    switch (session->phase) {
    case PHASE_NEW:
        login_begin(session);
        return true;
    case PHASE_CLIENT_LOGIN:
        if (!take_from_client(session, &packet))
            return false;
        login_from_client(session, packet);
        return true;
    case PHASE_IDLE:
        return serve_idle(session);
    case PHASE_INFILE:
        if (!take_from_client(session, &packet))
            return false;
        wire_put(session->backend.wire, packet.bytes, packet.size);
        session->phase = packet.size ? PHASE_INFILE : PHASE_RUNNING;
        return true;
    case PHASE_HELD:
    case PHASE_SERVER_LOGIN:
    case PHASE_RUNNING:
    case PHASE_CLOSING:
    case PHASE_CLOSED:
        break;
    }
    return false;
}

static bool is_stalled(const struct session *session)
{
    return wire_unsent(session->client) > UNSENT_MAX;
}

static void step_all(struct session *session)
{
    session->advancing = true;
    while (session->phase != PHASE_CLOSED &&
           (serve_backend(session) || notice_hangup(session) || serve_client(session)))
        continue;
    session->advancing = false;

    wire_flush(session->backend.wire);
    wire_flush(session->client);
    wire_pause(session->backend.wire, is_stalled(session));
    if (session->phase != PHASE_RUNNING)
        wire_acknowledge(session->client);
}

void session_advance(struct session *session)
{
    if (session->advancing)
        return;
    step_all(session);
    if (session->phase == PHASE_CLOSED)
        session_release(session);
}

void session_abort(struct session *session)
{
    session_close(session);
    gint64 deadline_us = g_get_monotonic_time() + ABORT_TIMEOUT_US;
    for (step_all(session); session->phase != PHASE_CLOSED; step_all(session)) {
        bool in_statement = session->backend.owed_count > 1;
        if (g_get_monotonic_time() > deadline_us) {
            injector_set_trouble(session->injector,
                                 g_strdup("the database server has stopped answering"));
            finish_closing(session);
        } else if (!wire_wait(session->backend.wire, ABORT_POLL_MS) && in_statement) {
            session_interrupt(session);
        }
    }
    session_release(session);
}

bool session_is_busy(const struct session *session)
{
    switch (session->phase) {
    case PHASE_RUNNING:
        return is_stalled(session) ? wire_is_moving(session->client) : !wait_is_blocked(session);
    case PHASE_IDLE:
    case PHASE_CLIENT_LOGIN:
    case PHASE_INFILE:
        return wire_is_moving(session->client);
    case PHASE_HELD:
        return false;
    case PHASE_NEW:
    case PHASE_SERVER_LOGIN:
    case PHASE_CLOSING:
    case PHASE_CLOSED:
        break;
    }
    return true;
}
