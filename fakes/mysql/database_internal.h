/* What the rest of fakes/mysql knows of a database. */
#pragma once

#include "fakes/mysql/database.h"
#include "fakes/mysql/server_internal.h"

const struct db_server *database_server(const struct database *database);

/* An administrator's connection, for watching and interrupting the worker's. Borrowed. */
MYSQL *database_admin(const struct database *database);

/*
 * A new connection as the worker. It also primes the cache of caching_sha2_password, without which
 * a client would have to send its password in a way that depends on what lies behind the injector.
 */
MYSQL *database_login(const struct database *database, GError **error);

/* The statement that makes NOW() this time on a connection. */
struct set_time {
    char sql[48];
};
struct set_time set_time_statement(int64_t unix_ns);
