#include "harness/import/recognisers.h"

const char recognised_inputs[] =
    "  - InnoDB deadlock reports: SHOW ENGINE INNODB STATUS, the error logs of MySQL and MariaDB,\n"
    "    pt-deadlock-logger\n"
    "  - MySQL errors in application logs and stack traces: SQLAlchemy, PyMySQL, Django, node\n"
    "    mysql2, knex, Rails, JDBC, Go, PHP\n"
    "  - SQS errors from botocore and the Go, Java and JavaScript SDKs; HTTP errors and timeouts\n"
    "    from common clients; Lambda timeouts\n"
    "  - DLQ dumps: the output of `aws sqs receive-message`, one message to a line, Lambda events\n"
    "  as plain text or JSON lines, or in CloudWatch's CSV and JSON exports; gzipped or not";

#define STATEMENT "(?i:SELECT|INSERT|UPDATE|DELETE|REPLACE|CALL|WITH|COMMIT)\\b"
#define URL "(?<subject>https?://[^\\s'\"`]+)"
#define STATUS "(?<error>[45]\\d\\d)\\b"

#define FAILURE(target_, fail_)                                                                    \
    .clue = CLUE_FAILURE, .target = TARGET_##target_, .fail = FAIL_##fail_
#define MYSQL_ERROR(number) FAILURE(SQL, ERROR), .code = (number)
#define SUBJECT(target_) .clue = CLUE_SUBJECT, .target = TARGET_##target_

/* clang-format off */
const struct recogniser recognisers[] = {
    /* MySQL errors with their number, as Python, Go, PHP, node, Hibernate and the client put it. */
    {FAILURE(SQL, ERROR), .needles = {"error: (", "error) (", "error(1", "error(2"},
     .regex = "Error\\)?:? ?\\((?<error>\\d{4}), u?\\\\?['\"]"},
    {FAILURE(SQL, ERROR), .needles = {"(hy000)", "(40001)", "(08s01)", "(23000)", "(70100)", "(25006)"},
     .regex = "\\b(?<error>\\d{4}) \\(\\w{5}\\)"},
    {FAILURE(SQL, ERROR), .needles = {"sqlstate["},
     .regex = "SQLSTATE\\[\\w{5}\\](?:: [^:]{1,60}: | \\[)(?<error>\\d{4})\\b"},
    {FAILURE(SQL, ERROR), .needles = {"errno", "sql error: "},
     .regex = "(?:\\berrno\"?: ?|SQL Error: )(?<error>[134]\\d{3})\\b"},

    /* MySQL errors by their text or symbol, for the drivers that give no number. */
    {FAILURE(SQL, DEADLOCK), .numbers = {1213},
     .needles = {"deadlock found when", "er_lock_deadlock", "::deadlocked", "deadlockloser",
                 "write conflict or a deadlock", "wsrep detected deadlock"}},
    {FAILURE(SQL, LOCK_WAIT), .numbers = {1205},
     .needles = {"lock wait timeout exceeded", "er_lock_wait_timeout", "::lockwaittimeout"}},
    {FAILURE(SQL, READ_ONLY), .numbers = {1290, 1836},
     .needles = {"read-only option so it", "read_only option so it", "er_option_prevents_statement",
                 "er_read_only_mode"}},
    {FAILURE(CONNECT, TOO_MANY_CONNECTIONS), .numbers = {1040, 1203},
     .needles = {"too many connections", "er_con_count_error", "er_too_many_user_connections"},
     .regex = "(?i)^(?!.*Aborted connection)"},
    {FAILURE(CONNECT, TOO_MANY_CONNECTIONS), .from_server = true,
     .needles = {"(too many connections)"}},
    {FAILURE(CONNECT, REFUSE), .numbers = {2002, 2003},
     .needles = {"connect to mysql server", "connect to local mysql server", "connect to server on",
                 "not received any packets from the server"}},
    {FAILURE(CONNECT, REFUSE), .needles = {":3306"},
     .regex = "ECONNREFUSED \\S*:3306|:3306: connect: connection refused"},
    {FAILURE(CONNECT, DISCONNECT), .needles = {"reading initial communication packet"}},
    {FAILURE(SQL, LOST_REPLY), .numbers = {2013},
     .needles = {"lost connection to mysql server", "lost connection to server",
                 "protocol_connection_lost", "the server closed the connection",
                 "last packet successfully received", "invalid connection"},
     .regex = "(?i)^(?!.*invalid connection[ _]?[a-z])",
     .guess = "the log cannot say whether the statement took effect; try `disconnect` too"},
    {FAILURE(SQL, DISCONNECT), .numbers = {2006, 2055, 4031},
     .needles = {"server has gone away", "driver: bad connection"}},
    {MYSQL_ERROR(1053), .needles = {"server shutdown in progress", "er_server_shutdown"}},
    {MYSQL_ERROR(3024), .needles = {"maximum statement execution time", "er_query_timeout"}},
    {MYSQL_ERROR(1969), .needles = {"max_statement_time exceeded"}},
    {MYSQL_ERROR(1317), .needles = {"query execution was interrupted", "er_query_interrupted"}},
    {MYSQL_ERROR(1927), .needles = {"connection was killed"}},
    {MYSQL_ERROR(1792), .needles = {"in a read only transaction"}},
    {MYSQL_ERROR(1020), .needles = {"record has changed since last read"}},
    {MYSQL_ERROR(1047), .needles = {"wsrep has not yet prepared"}},
    {MYSQL_ERROR(3572), .needles = {"and nowait is set"}},

    /* pt-deadlock-logger: the row whose `victim` is 1. */
    {FAILURE(SQL, DEADLOCK), .from_server = true, .needles = {" w 1 ", "\tw\t1\t"},
     .regex = "\\s(?:RECORD|TABLE)\\s+\\S+\\s+w\\s+1\\s+(?<subject>.*)"},

    /* SQS: botocore, Go, Java, JavaScript. */
    {FAILURE(SQS, ERROR), .needles = {"when calling the "},
     .regex = "An error occurred \\((?<error>[\\w.]+)\\) when calling the (?<subject>\\w+) operation"},
    {FAILURE(SQS, ERROR), .needles = {"operation error sqs: "},
     .regex = "operation error SQS: (?<subject>\\w+),.*?StatusCode: [45]\\d\\d, RequestID: [^,]*, "
              "(?:api error )?(?<error>[\\w.]+)"},
    {FAILURE(SQS, DISCONNECT), .needles = {"operation error sqs: "},
     .regex = "operation error SQS: (?<subject>\\w+),.*request send failed"},
    {FAILURE(SQS, ERROR), .needles = {"(service: sqs", "(service: amazonsqs"},
     .regex = "(?J)Error Code: (?<error>[\\w.]+)|sqs\\.model\\.(?!Sqs|AmazonSQS)(?<error>\\w+)Exception"
              "|Service: Sqs, Status Code: (?<error>5\\d\\d)"},
    {FAILURE(SQS, ERROR), .needles = {"queuedoesnotexist", "nonexistentqueue", "requestthrottled"},
     .regex = "(?<error>QueueDoesNotExist|NonExistentQueue|RequestThrottled)"},
    {FAILURE(SQS, HANG), .needles = {"timeout on endpoint url"}, .regex = "//(?:sqs|queue)\\."},
    {FAILURE(SQS, DISCONNECT), .needles = {"connect to the endpoint url", "from endpoint url"},
     .regex = "//(?:sqs|queue)\\."},

    /* HTTP: requests, httpx, Guzzle, urllib, axios, Faraday, Spring, Go. */
    {FAILURE(HTTP, ERROR), .needles = {" for url"},
     .regex = "(?:\\s|^|')" STATUS " (?:(?:Server|Client) Error: .{0,80}? for url: |[\\w ]{1,40}' for url ')" URL},
    {FAILURE(HTTP, ERROR), .needles = {"resulted in a `"}, .regex = URL "` resulted in a `" STATUS},
    {FAILURE(HTTP, ERROR),
     .needles = {"http error 4", "http error 5", "failed with status code", "responded with status",
                 "errorexception$"},
     .regex = "(?:HTTP Error|status code|with status|Http\\w+ErrorException\\$\\w+:) " STATUS "(?:.{0,80}?" URL ")?"},
    {FAILURE(HTTP, ERROR), .needles = {"http 429", "http 50"},
     .regex = "\\bHTTP " STATUS "(?:.{0,80}?" URL ")?"},
    {FAILURE(HTTP, HANG), .needles = {"): read timed out"},
     .regex = "ConnectionPool\\(host='(?<subject>(?!sqs\\.)[^']+)'"},
    {FAILURE(HTTP, HANG), .needles = {"0ms exceeded"}, .regex = "timeout of \\d+ms exceeded"},
    {FAILURE(HTTP, HANG), .needles = {"context deadline exceeded"},
     .regex = "(?:Get|Post|Put|Patch|Delete) \\\\?\"" URL "\": context deadline exceeded"},

    /* Lambda. */
    {FAILURE(LAMBDA, HANG), .subject = "response", .needles = {"task timed out after", "status: timeout"},
     .regex = "Task timed out after|REPORT .*Status: timeout",
     .guess = "the log does not say where the function hung, so it hangs once its work is done"},
    {FAILURE(LAMBDA, CRASH), .subject = "response", .needles = {"runtime exited"},
     .guess = "the log does not say where the function died, so it dies once its work is done"},

    /* Statements: SQLAlchemy; node; Laravel; Spring and Hibernate; knex; Rails and GORM; the rest. */
    {SUBJECT(SQL), .needles = {"[sql:"},
     .regex = "\\[SQL: ?(?:u?['\"])?(?<subject>.*?)(?:['\"]?\\](?:\\s|\\\\[nr]|[\"']|$)|(?<open>$))",
     .next_line = "^(?<subject>.*?)(?:\\]\\s*$|(?<open>$))"},
    {SUBJECT(SQL), .needles = {"sql: ", "query: ", " sql=", "query="},
     .regex = "\\b(?:sql|query)(?:: |=)(['\"`])(?<subject>(?:\\\\.|(?!\\1).)*+)\\1(?<open> \\+$)?",
     .next_line = "^\\s*(['\"`])(?<subject>.*)\\1(?<open> \\+$)?"},
    {SUBJECT(SQL), .needles = {"(sql: ", ", sql: "},
     .regex = "\\((?:Connection: [^()]*?, )?SQL: "
              /* Laravel puts the values in with no quotes, so only the head is of use. */
              "(?<subject>(?:(?! set | where )[^()]|\\([^()]*\\))*+)"},
    {SUBJECT(SQL), .needles = {"[select ", "[insert ", "[update ", "[delete "},
     .regex = "(?:SQL|\\]) \\[(?<subject>" STATEMENT "[^\\]]*)"},
    {SUBJECT(SQL), .needles = {" - er_", " - deadlock found", " - lock wait timeout"},
     .regex = "(?:^|: |\")(?<subject>" STATEMENT "(*COMMIT) .*?) - (?:ER_|Deadlock found|Lock wait timeout)"},
    {SUBJECT(SQL), .needles = {"transaction: ", "this statement: ", "during query: ", "[rows:"},
     .regex = "(?:restarting transaction:|this statement:|during query:|\\[rows:[-\\d]+\\]) (?<subject>"
              STATEMENT ".*?)(?:\\):?$|$)"},
    {SUBJECT(SQL), .needles = {"sql: ", "query: ", "query is: ", "query failed: ", "statement: "},
     .regex = "(?i)\\b(?:sql|query|query is|query failed|statement): (?<subject>" STATEMENT
              ".*?)(?: --? parameters|$)"},
    {.clue = CLUE_HINT, .target = TARGET_SQL, .subject = "COMMIT",
     .needles = {"in do_commit", "in commit", ".commit(", ".commit (", "commit_db_transaction"},
     .regex = "in (?:do_)?commit$|Connection\\w*\\.commit ?\\(|commit_db_transaction"},

    /* SQS actions and URLs, for the clients that give them apart from the error. */
    {SUBJECT(SQS), .needles = {"sqsclient.", "sqsasyncclient."},
     .regex = "(?i)Sqs(?:Async)?Client\\.(?!do|invoke|execute)(?<subject>\\w+Message\\w*|\\w+Queue\\w*)\\("},
    {SUBJECT(SQS), .needles = {"message failed: "}, .regex = "SQS (?<subject>\\w+ message) failed"},
    {SUBJECT(HTTP), .needles = {"url: "}, .regex = "^\\s*url: '?" URL},

    {CLUE_ATTEMPTS, .target = TARGET_SQS, .code = 1, .needles = {"reached max retries"},
     .regex = "reached max retries: (?<n>\\d+)"},
    {CLUE_ATTEMPTS, .target = TARGET_SQS,
     .needles = {"number of attempts, ", "sdk attempt count", "attempts: "},
     .regex = "(?:number of attempts,|SDK Attempt Count:|^\\s*attempts:) (?<n>\\d+)"},

    {CLUE_TRACE, .needles = {"traceback (most", "direct cause of", "caused by", "stack trace:"}},
    {CLUE_AFTERMATH, .needles = {"during handling of the above"}},
    {CLUE_BODY, .needles = {"receipthandle","body\":", "body\" :", "body\\\":", "body\"\":"}},

    {CLUE_PARTY, .needles = {") transaction:"}, .regex = "\\*\\*\\* \\((?<n>\\d+)\\) TRANSACTION:"},
    {CLUE_TRANSACTION, .needles = {", active "},
     .regex = "(?<!-)TRANSACTION (?<subject>[0-9A-F ]+), ACTIVE"},
    {CLUE_LOCK_WAIT, .needles = {"lock struct(s)"},
     .regex = "(?<open>LOCK WAIT )?\\d+ lock struct\\(s\\)(?:.*undo log entries (?<n>\\d+))?"},
    {CLUE_THREAD, .needles = {" thread id "}, .regex = "(?:MySQL|MariaDB) thread id \\d+"},
    {CLUE_LOCK, .needles = {" trx id "}, .regex = "table `[^`]*`\\.`(?<subject>[^`]+)`.* waiting"},
    {CLUE_VICTIM, .needles = {"we roll back transaction"}, .regex = "TRANSACTION \\((?<n>\\d+)\\)"},
};
/* clang-format on */

const size_t recogniser_count = G_N_ELEMENTS(recognisers);
