#include "fakes/mysql/session.h"

#include "fakes/mysql/named_locks.h"
#include "fakes/mysql/prepared.h"
#include "fakes/mysql/sql_text.h"
#include "fakes/mysql/values.h"

/* MariaDB's name for the statement that was just prepared, so that a client need not wait. */
#define LAST_PREPARED UINT32_MAX
#define OPTION_MULTI_STATEMENTS_ON 0

void command_reset_state(struct session *session)
{
    g_hash_table_remove_all(session->prepared);
    session->timestamp_ns = 0;
    session->timeouts = session->injector->server->timeouts;
    session->timeouts_stale = false;
    session->wrote = false;
    session->named_locks = 0;
    session->table_locks = false;
}

/* A column that is computed from a lock's name is named after the SQL that the client wrote. */
static void relay_lock_column(struct session *session, struct packet packet)
{
    struct span name = column_name(packet);
    g_autoptr(GString) restored = g_string_new_len(name.bytes, name.size);
    named_locks_restore(restored, database_name(session->injector->database));
    g_autoptr(GString) renamed = g_string_new_len(packet.bytes, packet.size);
    if (restored->len != name.size)
        column_rename(packet, restored, renamed);
    wire_put(session->client, renamed->str, renamed->len);
}

void command_relay(struct session *session, enum part part, struct packet packet)
{
    if (part == PART_COLUMN && session->statement.names_locks)
        relay_lock_column(session, packet);
    else
        wire_put(session->client, packet.bytes, packet.size);
}

static struct cursor read_arguments(const struct session *session)
{
    return cursor_over(session->command->str + 1, session->command->len - 1);
}

static void on_prepared(struct session *session, const struct reply *reply)
{
    struct cursor cursor = read_arguments(session);
    struct prepared *prepared = prepared_new(cursor_rest(&cursor), reply->parameters,
                                             backend_plain_backslash(&session->backend));
    g_hash_table_insert(session->prepared, GUINT_TO_POINTER(reply->statement_id), prepared);
    session->last_prepared = reply->statement_id;
}

static void on_reply(struct session *session, enum part part, struct packet packet,
                     const struct reply *reply)
{
    command_relay(session, part, packet);
    if (part != PART_LAST)
        return;
    session->phase = PHASE_IDLE;
    wait_end(session);
    if (reply->error)
        return;
    if (reply->command == COMMAND_PREPARE) {
        on_prepared(session, reply);
    } else if (reply->command == COMMAND_RESET_CONNECTION) {
        command_reset_state(session);
    } else if (reply->command == COMMAND_SET_OPTION) {
        struct cursor cursor = read_arguments(session);
        session->multi_statements = cursor_int(&cursor, 2) == OPTION_MULTI_STATEMENTS_ON;
    }
}

/* For a command that runs no statement, or is so malformed that the server will refuse it. */
static void pass_on(struct session *session, const GString *packet)
{
    backend_send(&session->backend, packet->str, packet->len, on_reply);
    if (session->backend.owed_count > 0) {
        session->phase = PHASE_RUNNING;
        wait_begin(session);
    }
}

/* Makes the statement's packet from the start of the client's, and this SQL. */
static void write_packet(struct session *session, size_t text_at, struct span text)
{
    struct statement *statement = &session->statement;
    g_autoptr(GString) local =
        named_locks_localize(text.bytes, text.size, backend_plain_backslash(&session->backend),
                             database_name(session->injector->database));
    statement->names_locks = local != NULL;
    g_string_append_len(g_string_truncate(statement->packet, 0), session->command->str, text_at);
    g_string_append_len(statement->packet, local ? local->str : text.bytes,
                        local ? local->len : text.size);
}

/*
 * Each statement of a query is sent on its own, so that a fault on the third comes after the first
 * two have run, as a real error would.
 */
void command_continue(struct session *session)
{
    struct statement *statement = &session->statement;
    if (session->multi_statements) {
        statement->text = sql_text_cut(&session->rest, backend_plain_backslash(&session->backend));
    } else {
        statement->text = session->rest;
        session->rest.size = 0;
    }
    statement->prepared = NULL;
    write_packet(session, session->text_at, statement->text);
    statement_begin(session);
}

static void query(struct session *session)
{
    const GString *command = session->command;
    session->text_at = query_text_offset((struct packet){command->str, command->len},
                                         session->backend.capabilities);
    if (session->text_at == 0) {
        pass_on(session, command);
        return;
    }
    session->rest = (struct span){command->str + session->text_at, command->len - session->text_at};
    command_continue(session);
}

static void prepare(struct session *session)
{
    struct cursor cursor = read_arguments(session);
    session->last_prepared = 0;
    write_packet(session, 1, cursor_rest(&cursor));
    pass_on(session, session->statement.packet);
}

static struct prepared *find_prepared(const struct session *session, uint32_t *id)
{
    struct cursor cursor = read_arguments(session);
    *id = cursor_int(&cursor, 4);
    *id = *id == LAST_PREPARED ? session->last_prepared : *id;
    return g_hash_table_lookup(session->prepared, GUINT_TO_POINTER(*id));
}

static void execute(struct session *session)
{
    struct statement *statement = &session->statement;
    GString *sql = session->scratch;
    g_string_append_len(g_string_truncate(statement->packet, 0), session->command->str,
                        session->command->len);
    statement->prepared = find_prepared(session, &statement->prepared_id);
    if (!statement->prepared || !prepared_read_execute(statement->prepared, statement->packet,
                                                       session->backend.capabilities, sql)) {
        pass_on(session, session->command);
        return;
    }
    statement->text = (struct span){sql->str, sql->len};
    statement->names_locks = named_locks_mentioned(sql->str, sql->len);
    statement_begin(session);
}

static void update_prepared(struct session *session, struct packet packet)
{
    uint32_t id;
    struct prepared *prepared = find_prepared(session, &id);
    if (prepared && packet_first(packet) == COMMAND_SEND_LONG_DATA)
        prepared_add_long_data(prepared, packet);
    else if (prepared && packet_first(packet) == COMMAND_RESET)
        prepared_reset(prepared);
    else
        g_hash_table_remove(session->prepared, GUINT_TO_POINTER(id));
    pass_on(session, session->command);
}

void command_begin(struct session *session, struct packet packet)
{
    g_string_append_len(g_string_truncate(session->command, 0), packet.bytes, packet.size);
    session->statement.text = (struct span){"", 0};
    session->statement.names_locks = false;
    switch (packet_first(packet)) {
    case COMMAND_QUERY:
        query(session);
        break;
    case COMMAND_PREPARE:
        prepare(session);
        break;
    case COMMAND_EXECUTE:
    case COMMAND_BULK_EXECUTE:
        execute(session);
        break;
    case COMMAND_SEND_LONG_DATA:
    case COMMAND_RESET:
    case COMMAND_CLOSE:
        update_prepared(session, packet);
        break;
    case COMMAND_CHANGE_USER:
        login_change_user(session, packet);
        break;
    case COMMAND_QUIT:
        session_close(session);
        break;
    default:
        pass_on(session, session->command);
    }
}
