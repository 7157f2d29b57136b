#include "fakes/core/request.h"

#include <glib.h>

const char *target_name(enum target target)
{
    static const char *const names[TARGET_COUNT] = {
        [TARGET_SQL] = "sql",   [TARGET_CONNECT] = "connect", [TARGET_SQS] = "sqs",
        [TARGET_HTTP] = "http", [TARGET_LAMBDA] = "lambda",
    };
    return names[target];
}

bool request_only_reads(const struct request *request)
{
    return g_strv_contains((const char *[]){"GET", "HEAD", "OPTIONS", NULL}, request->method);
}
