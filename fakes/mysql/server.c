/* What is the same for a private server and for one that was already running. */
#include "fakes/mysql/server_internal.h"

#include "fakes/core/janitor.h"
#include "fakes/mysql/child.h"

#include <errno.h>
#include <mysqld_error.h>
#include <sys/random.h>
#include <unistd.h>

/* InnoDB extends a file by up to 4 MB at a time. */
#define DISK_FULL 1021 /* Oracle's header no longer names it. */
#define WORKING_ROOM_BYTES (UINT64_C(5) << 20)

struct db_server *db_server_new(void)
{
    struct db_server *server = g_new0(struct db_server, 1);
    server->data_fd = -1;
    return server;
}

void db_server_free(struct db_server *server)
{
    if (!server)
        return;
    if (server->janitor)
        db_server_drop(server, server->prefix);
    janitor_free(server->janitor);
    child_free(server->process);
    scratch_free(server->fallback);
    if (server->data_fd >= 0)
        close(server->data_fd);
    g_free(server->socket);
    g_free(server->host);
    g_free(server->user);
    g_free(server->password);
    g_free(server->messages_dir);
    g_free(server->client_host);
    g_free(server->prefix);
    g_free(server->log);
    g_free(server);
}

bool db_server_survey(struct db_server *server, MYSQL *admin, GError **error)
{
    json_auto_t *rows = client_rows(
        admin, error,
        "SELECT @@version LIKE '%%MariaDB%%', @@innodb_rollback_on_timeout,"
        " @@log_bin AND NOT @@log_bin_trust_function_creators, @@GLOBAL.innodb_lock_wait_timeout,"
        " @@GLOBAL.lock_wait_timeout,"
        " COALESCE(@@lc_messages_dir, CONCAT(@@character_sets_dir, '..')),"
        " SUBSTRING_INDEX(USER(), '@', -1)");
    if (!rows)
        return false;
    const json_t *row = json_array_get(rows, 0);
    server->mariadb = row_number(row, 0);
    server->rollback_on_timeout = row_number(row, 1);
    server->routines_need_super = row_number(row, 2);
    server->timeouts = (struct lock_timeouts){row_number(row, 3), row_number(row, 4)};
    server->messages_dir = g_strdup(row_text(row, 5));
    server->client_host = g_strdup(row_text(row, 6));
    if (!server->socket) {
        server->address_size = sizeof server->address;
        getpeername(client_socket(admin), (struct sockaddr *)&server->address,
                    &server->address_size);
    }
    return true;
}

MYSQL *db_server_login(const struct db_server *server, const char *user, const char *password,
                       const char *database, GError **error)
{
    struct client_login login = {
        .socket = server->socket,
        .host = server->host,
        .port = server->port,
        .user = user ? user : server->user,
        .password = user ? password : server->password,
        .database = database,
    };
    return client_connect(&login, error);
}

int db_server_dial(const struct db_server *server)
{
    int fd = socket(server->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const struct sockaddr *address = (const struct sockaddr *)&server->address;
    if (fd >= 0 && TEMP_FAILURE_RETRY(connect(fd, address, server->address_size)) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

char *db_server_check_room(const struct db_server *server)
{
    return server->scratch ? scratch_check_room(server->scratch, WORKING_ROOM_BYTES) : NULL;
}

char *db_server_check_error(const struct db_server *server, int code)
{
    /* InnoDB passes a failed write up as one of the two general storage errors. */
    bool ran_out = code == ER_RECORD_FILE_FULL || code == DISK_FULL || code == ER_GET_ERRNO ||
                   code == ER_GET_ERRMSG || code == ER_ERROR_ON_WRITE ||
                   code == ER_TEMP_FILE_WRITE_FAILURE;
    return server->scratch && ran_out ? scratch_check_room(server->scratch, G_MAXUINT64)
                                      : db_server_check_room(server);
}

char *db_server_diagnose(const struct db_server *server)
{
    char *full = db_server_check_room(server);
    if (full)
        return full;
    g_autoptr(GError) error = NULL;
    g_autoptr(MYSQL) admin = db_server_login(server, NULL, NULL, NULL, &error);
    if (admin)
        return NULL;
    if (!server->scratch)
        return g_strdup_printf("the database server at %s:%d no longer answers: %s", server->host,
                               server->port, error->message);
    g_autofree char *excerpt = child_log_excerpt(server->log);
    return g_strdup_printf("the database server died or was killed during the run%s",
                           strstr(excerpt, "ERROR") ? excerpt : "");
}

bool db_server_blame(const struct db_server *server, GError **error)
{
    g_autofree char *cause = db_server_diagnose(server);
    if (cause) {
        g_clear_error(error);
        error_set(error, ERROR_SETUP, "%s", cause);
    }
    return false;
}

static void kill_connections(MYSQL *admin, const char *prefix)
{
    json_auto_t *rows = client_rows(
        admin, NULL, "SELECT ID FROM information_schema.PROCESSLIST WHERE INSTR(USER, '%s') = 1",
        prefix);
    for (size_t i = 0; i < json_array_size(rows); i++)
        client_run(admin, NULL, "KILL %s", row_text(json_array_get(rows, i), 0));
}

static void drop_listed(const struct db_server *server, MYSQL *admin, const char *listing,
                        const char *prefix)
{
    json_auto_t *rows = client_rows(admin, NULL, "%s", listing);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *name = row_text(json_array_get(rows, i), 0);
        if (!g_str_has_prefix(name, prefix))
            continue;
        client_run(admin, NULL, "DROP USER IF EXISTS `%s`@`%s`, `%s" OWNER_SUFFIX "`@`%s`", name,
                   server->client_host, name, server->client_host);
        client_run(admin, NULL, "SET lock_wait_timeout = 10; DROP DATABASE IF EXISTS `%s`", name);
    }
}

void db_server_drop(const struct db_server *server, const char *prefix)
{
    g_autoptr(MYSQL) admin = db_server_login(server, NULL, NULL, NULL, NULL);
    if (!admin)
        return;
    kill_connections(admin, prefix);
    drop_listed(server, admin, "SHOW DATABASES", prefix);
    /* A job that was killed while it reloaded its schema leaves accounts and no database. */
    drop_listed(server, admin, "SELECT User FROM mysql.user", prefix);
}

char *db_password_new(void)
{
    uint64_t secret[2];
    if (getentropy(secret, sizeof secret) != 0)
        g_error("no source of random numbers: %s", g_strerror(errno));
    /* The start satisfies a server that wants every class of character. */
    return g_strdup_printf("M-1x%014" G_GINT64_MODIFIER "x%014" G_GINT64_MODIFIER "x",
                           secret[0] >> 8, secret[1] >> 8);
}
