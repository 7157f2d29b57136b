#include "fakes/core/request.h"

const char *target_name(enum target target)
{
    static const char *const names[TARGET_COUNT] = {
        [TARGET_SQL] = "sql",   [TARGET_CONNECT] = "connect", [TARGET_SQS] = "sqs",
        [TARGET_HTTP] = "http", [TARGET_LAMBDA] = "lambda",
    };
    return names[target];
}
