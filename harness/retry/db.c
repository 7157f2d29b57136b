#include "context.h"

#include <errmsg.h>
#include <limits.h>
#include <mysqld_error.h>
#include <stdlib.h>
#include <string.h>

struct mishap_db {
    struct mishap_context *context;
    struct mishap_db_config config;
    MYSQL *connection; /* NULL while closed. */
    unsigned conflict; /* The conflict that has ended this attempt, or 0. */
};

struct job {
    struct mishap_db *db;
    mishap_db_work_fn *work;
    void *data;
    bool transaction;
};

struct mishap_db_config mishap_db_defaults(void)
{
    const char *port = getenv("MYSQL_TCP_PORT");
    return (struct mishap_db_config){
        .host = getenv("MYSQL_HOST"),
        .port = port ? (unsigned)strtoul(port, NULL, 10) : 0,
        .user = getenv("MYSQL_USER"),
        .password = getenv("MYSQL_PWD"),
        .database = getenv("MYSQL_DATABASE"),
        .connect_timeout_ms = 5000,
        .timeout_ms = 55000,
        .conflict = {.attempts = 3,
                     .backoff = {.base_ms = 100, .factor = 2},
                     .cool_off = true,
                     .then = MISHAP_COOL_DOWN},
    };
}

struct mishap_db *mishap_db_new(struct mishap_context *context,
                                const struct mishap_db_config *config)
{
    struct mishap_db *db = malloc(sizeof *db);
    if (db)
        *db = (struct mishap_db){.context = context, .config = *config};
    return db;
}

static void disconnect(struct mishap_db *db)
{
    if (db->connection)
        mysql_close(db->connection);
    db->connection = NULL;
}

void mishap_db_free(struct mishap_db *db)
{
    if (db)
        disconnect(db);
    free(db);
}

MYSQL *mishap_db_connection(const struct mishap_db *db)
{
    return db->connection;
}

static unsigned open_connection(struct mishap_db *db)
{
    const struct mishap_db_config *config = &db->config;
    MYSQL *connection = db->connection = mysql_init(NULL);
    if (!connection)
        return CR_OUT_OF_MEMORY;

    unsigned connect_timeout_s = mishap_seconds(config->connect_timeout_ms, INT_MAX / 1000);
    unsigned timeout_s = mishap_seconds(config->timeout_ms, INT_MAX / 1000);
    mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &connect_timeout_s);
    mysql_options(connection, MYSQL_OPT_READ_TIMEOUT, &timeout_s);
    mysql_options(connection, MYSQL_OPT_WRITE_TIMEOUT, &timeout_s);
    mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    if (config->configure)
        config->configure(connection);

    bool connected = mysql_real_connect(connection, config->host, config->user, config->password,
                                        config->database, config->port, NULL, 0);
    return connected ? 0 : mysql_errno(connection);
}

static enum mishap_route route_error(unsigned error)
{
    switch (error) {
    case ER_LOCK_DEADLOCK:
    case ER_LOCK_WAIT_TIMEOUT:
        return MISHAP_RETRY;
    case ER_BAD_NULL_ERROR:
    case ER_DUP_ENTRY:
    case ER_WARN_DATA_OUT_OF_RANGE:
    case WARN_DATA_TRUNCATED:
    case ER_TRUNCATED_WRONG_VALUE:
    case ER_TRUNCATED_WRONG_VALUE_FOR_FIELD:
    case ER_DATA_TOO_LONG:
    case ER_ROW_IS_REFERENCED_2:
    case ER_NO_REFERENCED_ROW_2:
    case ER_DATA_OUT_OF_RANGE:
    case 3819: /* A CHECK constraint, on MySQL. Each client's headers name only its own. */
    case 4025: /* The same on MariaDB. */
        return MISHAP_DEAD_LETTER;
    default:
        return MISHAP_COOL_DOWN;
    }
}

/* The statement with its values in place, or NULL. */
static char *bind_values(MYSQL *connection, const char *sql, const char *const *values)
{
    size_t size = strlen(sql) + 1;
    for (const char *const *value = values; value && *value; value++)
        size += 2 * strlen(*value) + 2;

    char *text = malloc(size);
    char *end = text;
    for (; text && *sql; sql++) {
        if (*sql != '?' || !values || !*values) {
            *end++ = *sql;
            continue;
        }
        *end++ = '\'';
#ifdef MARIADB_BASE_VERSION
        end += mysql_real_escape_string(connection, end, *values, strlen(*values));
#else /* Oracle's mysql_real_escape_string fails under NO_BACKSLASH_ESCAPES. */
        end += mysql_real_escape_string_quote(connection, end, *values, strlen(*values), '\'');
#endif
        *end++ = '\'';
        values++;
    }
    if (text)
        *end = '\0';
    return text;
}

unsigned mishap_db_execute(struct mishap_db *db, const char *sql, const char *const *values)
{
    /* A deadlock ends the transaction, so a further statement would be committed by itself. */
    if (db->conflict)
        return db->conflict;

    char *text = bind_values(db->connection, sql, values);
    unsigned error = CR_OUT_OF_MEMORY;
    if (text)
        error = mysql_query(db->connection, text) ? mysql_errno(db->connection) : 0;
    free(text);
    if (route_error(error) == MISHAP_RETRY)
        db->conflict = error;
    return error;
}

static unsigned run_job(const struct job *job)
{
    struct mishap_db *db = job->db;
    db->conflict = 0;
    unsigned error = db->connection ? 0 : open_connection(db);
    if (!error && job->transaction)
        error = mishap_db_execute(db, "BEGIN", NULL);
    if (!error)
        error = job->work(db, job->data);
    if (!error && job->transaction)
        error = mishap_db_execute(db, "COMMIT", NULL);
    return db->conflict ? db->conflict : error;
}

static enum mishap_route attempt_job(void *data, struct mishap_failure *failure)
{
    const struct job *job = data;
    struct mishap_db *db = job->db;
    unsigned error = run_job(job);
    if (!error)
        return MISHAP_DONE;

    bool explained = db->connection && mysql_errno(db->connection) == error;
    enum mishap_route route =
        mishap_fail(failure, route_error(error), "MySQL error %u%s%s", error, explained ? ": " : "",
                    explained ? mysql_error(db->connection) : "");

    /*
     * A lock wait timeout undoes only its statement, so roll back, and before the wait, to free the
     * locks. Closing rolls back too, and leaves a server that has been demoted to read-only.
     */
    if (route == MISHAP_COOL_DOWN || (job->transaction && mysql_rollback(db->connection)))
        disconnect(db);
    return route;
}

enum mishap_route mishap_db_transact(struct mishap_db *db, mishap_db_work_fn *work, void *data,
                                     struct mishap_failure *failure)
{
    struct job job = {db, work, data, true};
    return mishap_retry(db->context, &db->config.conflict, attempt_job, &job, failure);
}

enum mishap_route mishap_db_run(struct mishap_db *db, mishap_db_work_fn *work, void *data,
                                struct mishap_failure *failure)
{
    struct job job = {db, work, data, false};
    return mishap_retry(db->context, &db->config.conflict, attempt_job, &job, failure);
}
