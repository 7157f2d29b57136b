#include "harness/worker/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define REPLY_TIMEOUT_MS 5000

struct runtime {
    struct mishap_context *context;
    struct mishap_consumer *consumer;
    struct mishap_http *http;
    const char *api;
};

/* Leaves the last fifth of the invocation for the call under way, and for the response. */
static void set_deadline(struct mishap_context *context, const char *epoch_ms)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    int64_t end_ms = epoch_ms ? strtoll(epoch_ms, NULL, 10) : 0;
    context->deadline_ms =
        end_ms > now_ms ? context->now_ms(context) + (end_ms - now_ms) / 5 * 4 : MISHAP_NEVER;
}

static enum mishap_route answer(const struct runtime *runtime, struct mishap_failure *failure)
{
    const char *id = mishap_http_header(runtime->http, "Lambda-Runtime-Aws-Request-Id");
    if (!id)
        return mishap_fail(failure, MISHAP_GIVE_UP, "the invocation has no request id");

    set_deadline(runtime->context, mishap_http_header(runtime->http, "Lambda-Runtime-Deadline-Ms"));
    char *response = mishap_consumer_invoke(runtime->consumer, mishap_http_body(runtime->http));
    runtime->context->deadline_ms = MISHAP_NEVER;

    char url[512];
    snprintf(url, sizeof url, "http://%s/2018-06-01/runtime/invocation/%s/%s", runtime->api, id,
             response ? "response" : "error");
    struct mishap_request request = {
        .url = url,
        .headers = MISHAP_VALUES("Content-Type: application/json"),
        .body = response ? response
                         : "{\"errorType\":\"InvalidEvent\",\"errorMessage\":\"not an SQS event\"}",
        .timeout_ms = REPLY_TIMEOUT_MS,
    };
    enum mishap_route route = mishap_http_send(runtime->http, &request, failure);
    free(response);
    return route;
}

bool runtime_serve(struct mishap_context *context, struct mishap_consumer *consumer,
                   const char *api)
{
    struct runtime runtime = {context, consumer, mishap_http_new(context), api};
    char url[512];
    snprintf(url, sizeof url, "http://%s/2018-06-01/runtime/invocation/next", api);

    /* No timeout: Lambda freezes the process in this call for as long as there is no work. */
    const struct mishap_request next = {.url = url, .stoppable = true};
    struct mishap_failure failure = {.cause = "out of memory"};
    enum mishap_route route = runtime.http ? MISHAP_DONE : MISHAP_GIVE_UP;
    while (route == MISHAP_DONE && context->sleep_ms(context, 0)) {
        route = mishap_http_send(runtime.http, &next, &failure);
        if (route == MISHAP_DONE)
            route = answer(&runtime, &failure);
    }
    mishap_http_free(runtime.http);

    bool stopped = route == MISHAP_DONE || route == MISHAP_INTERRUPTED;
    if (!stopped)
        mishap_log(context, "mishap-worker: the Lambda Runtime API failed: %s", failure.cause);
    return stopped;
}
