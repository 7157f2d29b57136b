/*
 * The server checks the password. The injector ends TLS, and lets only the scratch database's own
 * account through, so that no worker and no other user of this machine reaches anything else.
 */
#include "fakes/mysql/session.h"

#include "fakes/mysql/server_error.h"

#include <errmsg.h>
#include <errno.h>

#define USER_NAME_MAX 64

/* What caching_sha2_password sends before its OK, or in place of it when its cache fails it. */
#define FAST_AUTH_SUCCESS "\1\3"
#define FULL_AUTH_NEEDED "\1\4"

static void perform(struct call *call)
{
    struct session *session = session_of_call(call);
    struct injector *injector = session->injector;
    if (call->fail == FAIL_REFUSE) {
        session_finish_call(session, &(struct outcome){
                                         .failed = true,
                                         .code = CR_CONN_HOST_ERROR,
                                         .message = "Connection refused",
                                     });
        wire_reset(session->client);
        session_close(session);
    } else {
        int fd = db_server_dial(injector->server);
        if (fd < 0) {
            const char *cause = g_strerror(errno);
            injector_check_server(injector);
            injector_set_trouble(injector,
                                 g_strdup_printf("cannot reach the database server: %s", cause));
        }
        session_connect(session, fd);
        session->phase = PHASE_SERVER_LOGIN;
    }
    session_advance(session);
}

void login_begin(struct session *session)
{
    static const struct call_ops ops = {perform, session_drop_call};
    session->number = ++session->injector->connections;
    session_begin_call(session, &ops, TARGET_CONNECT, (struct span){0});
}

static void fail(struct session *session, struct packet error)
{
    if (session_fail_call(session, error, (struct outcome){0}))
        wire_put(session->client, error.bytes, error.size);
    session_close(session);
}

static void refuse(struct session *session, int code, const char *sqlstate, const char *message)
{
    g_autoptr(GString) error = g_string_new(NULL);
    error_packet_write(error, code, sqlstate, message);
    fail(session, (struct packet){error->str, error->len});
}

static bool admit(struct session *session, struct span user)
{
    const char *allowed = database_user(session->injector->database);
    if (user.size == strlen(allowed) && memcmp(user.bytes, allowed, user.size) == 0)
        return true;
    g_autofree char *message =
        g_strdup_printf("Access denied for user '%.*s'@'localhost' (log in with MYSQL_USER and "
                        "MYSQL_PWD, or DATABASE_URL, which mishap sets)",
                        (int)MIN(user.size, USER_NAME_MAX), user.bytes);
    refuse(session, ERROR_ACCESS_DENIED, "28000", message);
    return false;
}

static void succeed(struct session *session, struct packet ok)
{
    struct reply reply = reply_to(COMMAND_PING, session->backend.capabilities);
    reply_read(&reply, ok);
    session->backend.status = reply.status;
    session->logged_in = true;
    waits_disturb(session->injector); /* A change of user releases every lock. */
    session->phase = PHASE_IDLE;

    /* A server that is out of connections says so only after the login. */
    if (session->call.fail == FAIL_TOO_MANY_CONNECTIONS) {
        struct server_error error =
            server_error_describe(session->injector->server, ERROR_TOO_MANY_CONNECTIONS);
        refuse(session, error.code, error.sqlstate, error.message);
    } else if (session_finish_call(session, &(struct outcome){.applied = true})) {
        wire_put(session->client, ok.bytes, ok.size);
    }
}

static bool packet_is(struct packet packet, const char *bytes)
{
    return packet.size == strlen(bytes) && memcmp(packet.bytes, bytes, packet.size) == 0;
}

void login_from_server(struct session *session, struct packet packet)
{
    if (packet_first(packet) == MARKER_ERROR) {
        fail(session, packet);
    } else if (session->said_hello && packet_first(packet) == MARKER_OK) {
        succeed(session, packet);
    } else if (!session->said_hello && !handshake_edit_greeting(packet, &session->greeting)) {
        wire_close(session->backend.wire);
    } else {
        /* Either the password is wrong, or FLUSH PRIVILEGES has emptied the cache: refill it. */
        if (packet_is(packet, FULL_AUTH_NEEDED))
            client_close(database_login(session->injector->database, NULL));
        wire_put(session->client, packet.bytes, packet.size);
        if (!packet_is(packet, FAST_AUTH_SUCCESS))
            session->phase = PHASE_CLIENT_LOGIN;
    }
}

/* False if the packet is not for the server. */
static bool read_hello(struct session *session, struct packet packet)
{
    struct hello hello;
    if (!handshake_edit_hello(packet, &session->greeting, &hello)) {
        refuse(session, ERROR_BAD_HANDSHAKE, "08S01", "Bad handshake");
        return false;
    }
    if (hello.starts_tls) {
        wire_start_tls(session->client);
        return false;
    }
    session->said_hello = true;
    session->backend.thread_id = session->greeting.thread_id;
    session->backend.capabilities = hello.capabilities;
    session->multi_statements = hello.capabilities & CAP_MULTI_STATEMENTS;
    return admit(session, hello.user);
}

void login_from_client(struct session *session, struct packet packet)
{
    if (!session->said_hello && !read_hello(session, packet))
        return;
    wire_put(session->backend.wire, packet.bytes, packet.size);
    session->phase = PHASE_SERVER_LOGIN;
}

void login_change_user(struct session *session, struct packet packet)
{
    struct cursor cursor = cursor_over(packet.bytes + 1, packet.size - 1);
    if (!admit(session, cursor_terminated(&cursor)))
        return;
    command_reset_state(session);
    wire_put_first(session->backend.wire, packet.bytes, packet.size);
    session->logged_in = false;
    session->phase = PHASE_SERVER_LOGIN;
}
