/* Statements and connects, as kinds of call. */
#include "fakes/base/text.h"
#include "fakes/core/kind.h"
#include "fakes/sql/sql.h"

#include <mysqld_error.h>

#define LINE_CHARS 240
#define LITERAL_CHARS 200

static enum role statement_role(const struct request *request)
{
    static const enum role roles[] = {
        [SQL_READ] = ROLE_READ,         [SQL_LOCKING_READ] = ROLE_LOCK,
        [SQL_WRITE] = ROLE_WRITE,       [SQL_DDL] = ROLE_DEFINE,
        [SQL_BEGIN] = ROLE_BEGIN,       [SQL_COMMIT] = ROLE_COMMIT,
        [SQL_ROLLBACK] = ROLE_ROLLBACK, [SQL_SAVEPOINT] = ROLE_BEGIN,
        [SQL_SESSION] = ROLE_SESSION,
    };
    return roles[sql_classify(request->text, request->text_size)];
}

static struct site_text statement_site(const struct request *request,
                                       struct id_test ids G_GNUC_UNUSED)
{
    char *shape = sql_shape(request->text, request->text_size);
    return (struct site_text){g_strconcat("sql: ", shape, NULL),
                              sql_summary(request->text, request->text_size), shape};
}

static enum error_class classify_error(int code)
{
    /* The statement, or its values, do not fit the schema. The last three are constraints. */
    static const int permanent[] = {ER_BAD_NULL_ERROR,
                                    ER_BAD_FIELD_ERROR,
                                    ER_DUP_ENTRY,
                                    ER_PARSE_ERROR,
                                    ER_NO_SUCH_TABLE,
                                    ER_WARN_DATA_OUT_OF_RANGE,
                                    ER_TRUNCATED_WRONG_VALUE,
                                    ER_NO_DEFAULT_FOR_FIELD,
                                    ER_TRUNCATED_WRONG_VALUE_FOR_FIELD,
                                    ER_DATA_TOO_LONG,
                                    ER_ROW_IS_REFERENCED_2,
                                    ER_NO_REFERENCED_ROW_2,
                                    3140,
                                    3819,
                                    4025};
    for (size_t i = 0; i < G_N_ELEMENTS(permanent); i++)
        if (code == permanent[i])
            return CLASS_PERMANENT;
    return code == ER_LOCK_DEADLOCK               ? CLASS_DEADLOCK
           : code == ER_LOCK_WAIT_TIMEOUT         ? CLASS_LOCK_WAIT
           : code == ER_OPTION_PREVENTS_STATEMENT ? CLASS_READ_ONLY
           : code == ER_SP_DOES_NOT_EXIST         ? CLASS_NO_SAVEPOINT
                                                  : CLASS_OTHER;
}

static char *describe_statement(const struct request *request)
{
    return text_excerpt(request->text, request->text_size, LINE_CHARS);
}

static bool check_pattern(const char *text, GError **error)
{
    struct sql_pattern *pattern = sql_pattern_new(text, error);
    bool is_sound = pattern;
    sql_pattern_free(pattern);
    return is_sound;
}

static const char *wanted_error_number(int64_t code)
{
    if (code >= 2000 && code < 3000)
        return "a server's error (2000 to 2999 come from the client library: for a lost "
               "connection use disconnect or lost_reply)";
    return code >= 1000 && code < UINT16_MAX ? NULL : "a MySQL error number, from 1000";
}

/* The first is loose enough to survive a fix such as INSERT IGNORE. The last is the fallback. */
static char **patterns_for(const struct request *request, const struct site_text *site)
{
    g_autoptr(GString) label = g_string_new(site->label);
    g_string_replace(label, "SELECT FROM", "SELECT * FROM", 1);
    g_string_replace(label, "INSERT INTO", "INSERT * INTO", 1);
    g_autofree char *literal =
        g_utf8_make_valid(request->text, (gssize)MIN(request->text_size, LITERAL_CHARS));
    return g_strdupv((char *[]){label->str, site->shape, literal, site->shape, NULL});
}

const struct call_kind sql_kind = {
    .peer = PEER_DATABASE,
    .peer_name = "MySQL",
    .role = statement_role,
    .site = statement_site,
    .error_class = classify_error,
    .describe = describe_statement,
    .noun = "a statement",
    .text_key = "sql",
    .faults = FAULT_BIT(FAIL_DEADLOCK) | FAULT_BIT(FAIL_LOCK_WAIT) | FAULT_BIT(FAIL_READ_ONLY),
    .possible =
        (const struct possible_fault[]){
            /* At COMMIT a deadlock is how Galera and group replication report a conflict. */
            {"deadlock", FAIL_DEADLOCK, 0, ROLE(LOCK) | ROLE(WRITE) | ROLE(COMMIT)},
            {"lock_wait", FAIL_LOCK_WAIT, 0, ROLE(LOCK) | ROLE(WRITE)},
            {"read_only", FAIL_READ_ONLY, 0, ROLE(LOCK) | ROLE(WRITE) | ROLE(COMMIT)},
            {0},
        },
    .check_value = check_pattern,
    .wanted_code = wanted_error_number,
    .options = TAKES_AFTER_ROWS,
    .values_for = patterns_for,
};

static enum role connect_role(const struct request *request G_GNUC_UNUSED)
{
    return ROLE_CONNECT;
}

static struct site_text connect_site(const struct request *request G_GNUC_UNUSED,
                                     struct id_test ids G_GNUC_UNUSED)
{
    return (struct site_text){g_strdup("connect: mysql"), .label = g_strdup("MySQL connect")};
}

static char *describe_connect(const struct request *request)
{
    bool is_nobodys = request->worker == NO_WORKER && request->connection == 0;
    return g_strdup(is_nobodys ? "an outage of MySQL begins" : "connect to MySQL");
}

static const char *database_at(size_t index)
{
    return index == 0 ? "mysql" : NULL;
}

static const char *wanted_word(int64_t code G_GNUC_UNUSED)
{
    return "a word such as refuse or too_many_connections";
}

const struct call_kind connect_kind = {
    .peer = PEER_DATABASE,
    .peer_name = "MySQL",
    .role = connect_role,
    .site = connect_site,
    .describe = describe_connect,
    .faults = FAULT_BIT(FAIL_REFUSE) | FAULT_BIT(FAIL_TOO_MANY_CONNECTIONS) | FAULT_BIT(FAIL_DOWN) |
              FAULT_BIT(FAIL_BLACKHOLE),
    .possible =
        (const struct possible_fault[]){
            {"refuse", FAIL_REFUSE, 0, ANY_ROLE},
            {"too_many_connections", FAIL_TOO_MANY_CONNECTIONS, 0, ANY_ROLE},
            {0},
        },
    .value_noun = "database",
    .value_at = database_at,
    .wanted_code = wanted_word,
};
