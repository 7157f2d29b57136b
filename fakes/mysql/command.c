#include "fakes/mysql/tunnel.h"

#include "fakes/mysql/named_locks.h"
#include "fakes/mysql/prepared.h"
#include "fakes/mysql/sql_text.h"
#include "fakes/mysql/values.h"

/* MariaDB's name for the statement that was just prepared, so that a client need not wait. */
#define LAST_PREPARED UINT32_MAX
#define OPTION_MULTI_STATEMENTS_ON 0

void command_reset_state(struct tunnel *tunnel)
{
    g_hash_table_remove_all(tunnel->prepared);
    tunnel->timestamp_ns = 0;
    tunnel->timeouts = tunnel->injector->server->timeouts;
    tunnel->timeouts_stale = false;
    tunnel->wrote = false;
    tunnel->named_locks = 0;
    tunnel->table_locks = false;
}

/* A column that is computed from a lock's name is named after the SQL that the client wrote. */
static void relay_lock_column(struct tunnel *tunnel, struct packet packet)
{
    struct span name = column_name(packet);
    g_autoptr(GString) restored = g_string_new_len(name.bytes, name.size);
    named_locks_restore(restored, database_name(tunnel->injector->database));
    g_autoptr(GString) renamed = g_string_new_len(packet.bytes, packet.size);
    if (restored->len != name.size)
        column_rename(packet, restored, renamed);
    wire_put(tunnel->client, renamed->str, renamed->len);
}

void command_relay(struct tunnel *tunnel, enum part part, struct packet packet)
{
    if (part == PART_COLUMN && tunnel->statement.names_locks)
        relay_lock_column(tunnel, packet);
    else
        wire_put(tunnel->client, packet.bytes, packet.size);
}

static struct cursor read_arguments(const struct tunnel *tunnel)
{
    return cursor_over(tunnel->command->str + 1, tunnel->command->len - 1);
}

static void on_prepared(struct tunnel *tunnel, const struct reply *reply)
{
    struct cursor cursor = read_arguments(tunnel);
    struct prepared *prepared = prepared_new(cursor_rest(&cursor), reply->parameters,
                                             backend_plain_backslash(&tunnel->backend));
    g_hash_table_insert(tunnel->prepared, GUINT_TO_POINTER(reply->statement_id), prepared);
    tunnel->last_prepared = reply->statement_id;
}

static void on_reply(struct tunnel *tunnel, enum part part, struct packet packet,
                     const struct reply *reply)
{
    command_relay(tunnel, part, packet);
    if (part != PART_LAST)
        return;
    tunnel->phase = PHASE_IDLE;
    wait_end(tunnel);
    if (reply->error)
        return;
    if (reply->command == COMMAND_PREPARE) {
        on_prepared(tunnel, reply);
    } else if (reply->command == COMMAND_RESET_CONNECTION) {
        command_reset_state(tunnel);
    } else if (reply->command == COMMAND_SET_OPTION) {
        struct cursor cursor = read_arguments(tunnel);
        tunnel->multi_statements = cursor_int(&cursor, 2) == OPTION_MULTI_STATEMENTS_ON;
    }
}

/* For a command that runs no statement, or is so malformed that the server will refuse it. */
static void pass_on(struct tunnel *tunnel, const GString *packet)
{
    backend_send(&tunnel->backend, packet->str, packet->len, on_reply);
    if (tunnel->backend.owed_count > 0) {
        tunnel->phase = PHASE_RUNNING;
        wait_begin(tunnel);
    }
}

/* Makes the statement's packet from the start of the client's, and this SQL. */
static void write_packet(struct tunnel *tunnel, size_t text_at, struct span text)
{
    struct statement *statement = &tunnel->statement;
    g_autoptr(GString) local =
        named_locks_localize(text.bytes, text.size, backend_plain_backslash(&tunnel->backend),
                             database_name(tunnel->injector->database));
    statement->names_locks = local != NULL;
    g_string_append_len(g_string_truncate(statement->packet, 0), tunnel->command->str, text_at);
    g_string_append_len(statement->packet, local ? local->str : text.bytes,
                        local ? local->len : text.size);
}

/*
 * Each statement of a query is sent on its own, so that a fault on the third comes after the first
 * two have run, as a real error would.
 */
void command_continue(struct tunnel *tunnel)
{
    struct statement *statement = &tunnel->statement;
    if (tunnel->multi_statements) {
        statement->text = sql_text_cut(&tunnel->rest, backend_plain_backslash(&tunnel->backend));
    } else {
        statement->text = tunnel->rest;
        tunnel->rest.size = 0;
    }
    statement->prepared = NULL;
    write_packet(tunnel, tunnel->text_at, statement->text);
    statement_begin(tunnel);
}

static void query(struct tunnel *tunnel)
{
    const GString *command = tunnel->command;
    tunnel->text_at = query_text_offset((struct packet){command->str, command->len},
                                        tunnel->backend.capabilities);
    if (tunnel->text_at == 0) {
        pass_on(tunnel, command);
        return;
    }
    tunnel->rest = (struct span){command->str + tunnel->text_at, command->len - tunnel->text_at};
    command_continue(tunnel);
}

static void prepare(struct tunnel *tunnel)
{
    struct cursor cursor = read_arguments(tunnel);
    tunnel->last_prepared = 0;
    write_packet(tunnel, 1, cursor_rest(&cursor));
    pass_on(tunnel, tunnel->statement.packet);
}

static struct prepared *find_prepared(const struct tunnel *tunnel, uint32_t *id)
{
    struct cursor cursor = read_arguments(tunnel);
    *id = cursor_int(&cursor, 4);
    *id = *id == LAST_PREPARED ? tunnel->last_prepared : *id;
    return g_hash_table_lookup(tunnel->prepared, GUINT_TO_POINTER(*id));
}

static void execute(struct tunnel *tunnel)
{
    struct statement *statement = &tunnel->statement;
    GString *sql = tunnel->scratch;
    g_string_append_len(g_string_truncate(statement->packet, 0), tunnel->command->str,
                        tunnel->command->len);
    statement->prepared = find_prepared(tunnel, &statement->prepared_id);
    if (!statement->prepared || !prepared_read_execute(statement->prepared, statement->packet,
                                                       tunnel->backend.capabilities, sql)) {
        pass_on(tunnel, tunnel->command);
        return;
    }
    statement->text = (struct span){sql->str, sql->len};
    statement->names_locks = named_locks_mentioned(sql->str, sql->len);
    statement_begin(tunnel);
}

static void update_prepared(struct tunnel *tunnel, struct packet packet)
{
    uint32_t id;
    struct prepared *prepared = find_prepared(tunnel, &id);
    if (prepared && packet_first(packet) == COMMAND_SEND_LONG_DATA)
        prepared_add_long_data(prepared, packet);
    else if (prepared && packet_first(packet) == COMMAND_RESET)
        prepared_reset(prepared);
    else
        g_hash_table_remove(tunnel->prepared, GUINT_TO_POINTER(id));
    pass_on(tunnel, tunnel->command);
}

void command_begin(struct tunnel *tunnel, struct packet packet)
{
    g_string_append_len(g_string_truncate(tunnel->command, 0), packet.bytes, packet.size);
    tunnel->statement.text = (struct span){"", 0};
    tunnel->statement.names_locks = false;
    switch (packet_first(packet)) {
    case COMMAND_QUERY:
        query(tunnel);
        break;
    case COMMAND_PREPARE:
        prepare(tunnel);
        break;
    case COMMAND_EXECUTE:
    case COMMAND_BULK_EXECUTE:
        execute(tunnel);
        break;
    case COMMAND_SEND_LONG_DATA:
    case COMMAND_RESET:
    case COMMAND_CLOSE:
        update_prepared(tunnel, packet);
        break;
    case COMMAND_CHANGE_USER:
        login_change_user(tunnel, packet);
        break;
    case COMMAND_QUIT:
        tunnel_close(tunnel);
        break;
    default:
        pass_on(tunnel, tunnel->command);
    }
}
