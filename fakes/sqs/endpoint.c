#include "fakes/sqs/endpoint.h"

#include "fakes/sqs/actions.h"
#include "fakes/sqs/codec.h"
#include "fakes/sqs/shape.h"

struct endpoint {
    struct sqs *sqs;
    struct exchanges exchanges;
    struct rng request_ids;
    GString *reply; /* Kept, to save growing one for each request. */
};

/* One request, from its arrival to its answer. Its exchange owns it. */
struct visit {
    struct operation op;
    struct endpoint *endpoint;
    const struct codec *codec;
    char *action_name;
    char *queue_name;          /* NULL if the request names none. */
    struct sqs_error injected; /* One that no table has. */

    /* A long poll's. */
    struct waiter waiter;
    struct vtimer deadline;
};

static void visit_free(void *context)
{
    struct visit *visit = context;
    queue_remove_waiter(&visit->waiter);
    vtimer_stop(&visit->deadline);
    operation_clear(&visit->op);
    g_free(visit->action_name);
    g_free(visit->queue_name);
    g_free(visit);
}

static struct outcome outcome_of(const struct operation *op)
{
    const struct refusal *refusal = op->refusal.error ? &op->refusal : &op->entry_refusal;
    const struct sqs_error *error = refusal->error;
    bool injected = operation_fault(op) == FAIL_ERROR;
    return (struct outcome){
        .failed = error != NULL,
        .applied = op->applied,
        .invalid = error && error->invalid && !injected,
        .code = op->refusal.error ? (int)op->refusal.error->status : 200,
        .count = op->count,
        .error_name = error ? error->code : NULL,
        .message = refusal->message,
    };
}

/* Frees the visit. */
static void answer(struct visit *visit)
{
    const struct operation *op = &visit->op;
    char request_id[UUID_SIZE];
    rng_uuid(&visit->endpoint->request_ids, request_id);
    struct wire_reply reply = {visit->action_name, request_id, op->output,
                               op->refusal.error ? &op->refusal : NULL};
    GString *body = g_string_truncate(visit->endpoint->reply, 0);
    visit->codec->encode(&reply, body);

    /* SDKs that speak JSON take the error's code from this header, as they did from Query. */
    const struct sqs_error *error = visit->codec == &json_codec ? op->refusal.error : NULL;
    g_autofree char *query_error =
        error ? g_strconcat(error->code, error->status < 500 ? ";Sender" : ";Receiver", NULL)
              : NULL;
    const char *headers[] = {
        "x-amzn-RequestId",
        request_id,
        "Content-Type",
        visit->codec->content_type,
        error ? "x-amzn-query-error" : NULL,
        query_error,
        NULL,
    };
    struct outcome outcome = outcome_of(op);
    exchange_finish(op->exchange, &outcome, headers, body->str);
}

static bool find_queue(struct visit *visit)
{
    struct operation *op = &visit->op;
    if (!op->action->takes_queue_url)
        return true;
    if (!visit->queue_name)
        return refuse_missing(&op->refusal, "QueueUrl");
    op->queue = queue_find(op->sqs, visit->queue_name);
    return op->queue || refuse_as(&op->refusal, sqs_error_of(SQS_NO_SUCH_QUEUE));
}

/* True if it found nothing to receive, and would wait. */
static bool run_action(struct visit *visit)
{
    struct operation *op = &visit->op;
    g_clear_pointer(&op->output, json_decref);
    op->wait_ns = 0;
    return find_queue(visit) && op->action->run(op) && op->wait_ns > 0;
}

static void on_wake(void *context)
{
    struct visit *visit = context;
    if (!run_action(visit))
        answer(visit);
}

static void on_deadline(void *context)
{
    run_action(context);
    answer(context);
}

static void hold(struct visit *visit)
{
    visit->waiter.wake = on_wake;
    visit->waiter.context = visit;
    queue_add_waiter(visit->op.queue, &visit->waiter);
    vtimer_init(&visit->deadline, visit->op.sqs->world->clock, on_deadline, visit);
    vtimer_start_in(&visit->deadline, visit->op.wait_ns);
}

static const struct sqs_error *injected_error(struct visit *visit, const struct fault_rule *rule)
{
    const struct sqs_error *known = rule->error_name ? sqs_error_named(rule->error_name) : NULL;
    if (known)
        return known;
    if (rule->fail == FAIL_THROTTLE)
        return sqs_error_of(SQS_THROTTLED);

    if (rule->error_name) {
        visit->injected = (struct sqs_error){rule->error_name, rule->error_name, 400, false,
                                             "The request failed."};
    } else {
        visit->injected = *sqs_error_of(rule->code == 503 ? SQS_UNAVAILABLE : SQS_INTERNAL_ERROR);
        visit->injected.status = rule->code;
    }
    return &visit->injected;
}

static void perform(void *context, struct exchange *exchange)
{
    struct visit *visit = context;
    struct operation *op = &visit->op;
    op->exchange = exchange;
    op->actor.call_id = exchange->call.id;
    if (exchange->call.fail == FAIL_ERROR || exchange->call.fail == FAIL_THROTTLE)
        refuse_as(&op->refusal, injected_error(visit, exchange->call.fault));

    if (!op->refusal.error && run_action(visit) && exchange->request)
        hold(visit);
    else
        answer(visit);
}

/* So that no rule is used up by a request on which it could have no effect. */
static uint32_t unfit_faults(struct visit *visit)
{
    struct operation *op = &visit->op;
    if (!op->action)
        return UINT32_MAX;
    if (op->refusal.error || !op->action->fit_faults)
        return ACTION_FAULTS;

    /* A rule may be added while a long poll waits, so with none yet, all are passed over. */
    uint32_t fit = 0;
    if (faults_count(op->sqs->world->faults) > 0)
        fit = find_queue(visit) ? op->action->fit_faults(op) : REPLY_FAULTS;
    refusal_clear(&op->refusal);
    return (ACTION_FAULTS | REPLY_FAULTS) & ~fit;
}

/* What follows the last separator, but for any at the very end. NULL for NULL or "". */
static char *last_segment(const char *text, char separator)
{
    if (!text)
        return NULL;
    const char *end = text + strlen(text);
    while (end > text && end[-1] == separator)
        end--;
    const char *before = memrchr(text, separator, end - text);
    const char *start = before ? before + 1 : text;
    return start < end ? g_utf8_make_valid(start, end - start) : NULL;
}

/* A Query client may send to the queue's URL in place of naming it. */
static char *queue_named_by(const struct operation *op, const char *path)
{
    if (op->action->takes_queue_url) {
        const char *url = member_text(op->input, "QueueUrl");
        return last_segment(url ? url : path, '/');
    }
    const char *arn = member_text(op->input, "SourceArn");
    return arn ? last_segment(arn, ':') : g_strdup(member_text(op->input, "QueueName"));
}

static const struct codec *codec_for(const struct http_request *http, const char *target)
{
    if (target)
        return &json_codec;
    bool wants_json = g_strcmp0(http_header(http, "Accept"), "application/json") == 0;
    return wants_json ? &query_json_codec : &query_codec;
}

/* Over Query, a queue's URL does not serve the actions on the whole account. */
static const struct action *action_for(const struct visit *visit, const char *path)
{
    const struct action *action = action_named(visit->action_name);
    bool at_queue = visit->codec != &json_codec && g_str_has_prefix(path, "/" SQS_ACCOUNT "/");
    bool on_account = action && (action->run == create_queue || action->run == list_queues);
    return at_queue && on_account ? NULL : action;
}

/* False if it is no request to SQS at all. */
static bool decode(struct visit *visit, const struct http_request *http)
{
    struct operation *op = &visit->op;
    struct wire_request wire = {.target = http_header(http, "X-Amz-Target"),
                                .query = http_query(http)};
    const char *body = http_body(http, &wire.body_size);
    wire.body = body ? body : "";
    visit->codec = codec_for(http, wire.target);
    op->input = visit->codec->decode(&wire, &visit->action_name, &op->refusal);
    if (!body)
        refuse(&op->refusal, SQS_INVALID_PARAMETER,
               "One or more parameters are invalid. Reason: Message must be shorter than %d bytes.",
               MESSAGE_SIZE_MAX);
    if (!visit->action_name) {
        visit->action_name = g_strdup("Unknown");
        return op->refusal.error != NULL;
    }

    op->action = action_for(visit, http_path(http));
    if (!op->action)
        refuse(&op->refusal, visit->codec->unknown_action,
               "The action %s is not valid for this endpoint.", visit->action_name);
    else if (!op->refusal.error && shape_check(op->input, &op->refusal))
        visit->queue_name = queue_named_by(op, http_path(http));
    return true;
}

static void begin_call(struct visit *visit, struct http_request *http)
{
    struct operation *op = &visit->op;
    op->passed_over = unfit_faults(visit);

    /* Only the checks read the subject, and they run only on a supervised worker. */
    bool supervised = op->sqs->world->hooks.signal && visit->queue_name;
    g_autofree char *subject =
        supervised ? operation_subject(op, queue_find(op->sqs, visit->queue_name)) : NULL;
    struct request request = {.target = TARGET_SQS,
                              .worker = op->actor.worker,
                              .name = visit->action_name,
                              .queue = visit->queue_name,
                              .text = subject,
                              .text_size = subject ? strlen(subject) : 0};
    exchange_begin(&visit->endpoint->exchanges, http, &request, op->passed_over, perform, visit,
                   visit_free);
}

static void on_request(void *context, struct http_request *http)
{
    struct endpoint *endpoint = context;
    struct visit *visit = g_new(struct visit, 1);
    *visit = (struct visit){.op = {endpoint->sqs, .actor.worker = http_worker(http)}, endpoint};
    if (!decode(visit, http)) {
        static const char unknown[] = "<UnknownOperationException/>\n";
        http_reply(http, 404, (const char *[]){"Content-Type", "text/xml", NULL}, unknown,
                   strlen(unknown));
        visit_free(visit);
        return;
    }

    begin_call(visit, http);
}

struct endpoint *endpoint_new(struct sqs *sqs, struct http_server *server)
{
    struct endpoint *endpoint = g_new0(struct endpoint, 1);
    endpoint->sqs = sqs;
    endpoint->exchanges.world = sqs->world;
    endpoint->request_ids = rng_seeded(sqs->world->seed, "sqs requests");
    endpoint->reply = g_string_new(NULL);
    http_server_route(server, "/", on_request, endpoint);
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    if (!endpoint)
        return;
    exchanges_clear(&endpoint->exchanges);
    g_string_free(endpoint->reply, true);
    g_free(endpoint);
}
