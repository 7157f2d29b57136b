#include "fakes/http/services.h"

#include "fakes/http/exchange.h"

#include <inttypes.h>
#include <jansson.h>
#include <microhttpd.h>

struct services {
    struct exchanges exchanges;
    GPtrArray *all; /* struct service */
};

struct service {
    struct services *owner;
    struct http_server *server;
    const struct service_spec *spec;
    const char *body;
    GPtrArray *headers; /* The spec's, and a Content-Type. Borrowed strings, then NULL. */
};

static void service_free(void *data)
{
    struct service *service = data;
    http_server_free(service->server);
    g_ptr_array_unref(service->headers);
    g_free(service);
}

struct services *services_new(struct world *world)
{
    struct services *services = g_new0(struct services, 1);
    services->exchanges.world = world;
    services->all = g_ptr_array_new_with_free_func(service_free);
    return services;
}

void services_free(struct services *services)
{
    if (!services)
        return;
    exchanges_clear(&services->exchanges);
    g_ptr_array_unref(services->all);
    g_free(services);
}

/* Answers with a status in place of the normal reply. retry_after_ns is -1 for no header. */
static void refuse(struct exchange *exchange, int status, int64_t retry_after_ns)
{
    const char *reason = MHD_get_reason_phrase_for(status);
    g_autofree char *body = g_strdup_printf("{\"error\":\"%s\"}", reason);

    /* Retry-After counts whole seconds. Rounding down would invite a retry that is too early. */
    g_autofree char *seconds = g_strdup_printf("%" PRId64, (retry_after_ns + SECOND - 1) / SECOND);
    const char *headers[] = {"Content-Type", "application/json",
                             retry_after_ns < 0 ? NULL : "Retry-After", seconds, NULL};

    struct outcome outcome = {.failed = status >= 400, .code = status, .message = reason};
    exchange_finish(exchange, &outcome, headers, body);
}

static void answer(void *context, struct exchange *exchange)
{
    const struct service *service = context;
    const struct fault_rule *fault = exchange->call.fault;
    if (exchange->call.fail == FAIL_ERROR) {
        refuse(exchange, fault->code, fault->retry_after_ns);
        return;
    }
    int status = (int)service->spec->status;
    struct outcome outcome = {.failed = status >= 400, .applied = status < 400, .code = status};
    exchange_finish(exchange, &outcome, (const char *const *)service->headers->pdata,
                    service->body);
}

static void refuse_too_large(void *context G_GNUC_UNUSED, struct exchange *exchange)
{
    refuse(exchange, MHD_HTTP_CONTENT_TOO_LARGE, -1);
}

static void on_request(void *context, struct http_request *http)
{
    struct service *service = context;
    const char *query = http_query(http);
    g_autofree char *path = g_strconcat(http_path(http), *query ? "?" : "", query, NULL);
    size_t size = 0;
    const char *body = http_body(http, &size);

    struct request request = {
        .target = TARGET_HTTP,
        .worker = http_worker(http),
        .name = service->spec->name,
        .method = http_method(http),
        .path = path,
        .idempotency_key = http_header(http, "Idempotency-Key"),
        .text = body ? body : "",
        .text_size = body ? size : 0,
    };
    exchange_begin(&service->owner->exchanges, http, &request, 0, body ? answer : refuse_too_large,
                   service, NULL);
}

static const char *content_type_of(const char *body)
{
    json_auto_t *json = json_loads(body, JSON_DECODE_INT_AS_REAL, NULL);
    return json ? "application/json" : "text/plain; charset=utf-8";
}

static GPtrArray *normal_headers(char *const *given, const char *body)
{
    GPtrArray *headers = g_ptr_array_new();
    bool typed = false;
    for (; given && *given; given += 2) {
        typed |= g_ascii_strcasecmp(given[0], "Content-Type") == 0;
        g_ptr_array_add(headers, given[0]);
        g_ptr_array_add(headers, given[1]);
    }
    if (!typed) {
        g_ptr_array_add(headers, "Content-Type");
        g_ptr_array_add(headers, (char *)content_type_of(body));
    }
    g_ptr_array_add(headers, NULL);
    return headers;
}

uint16_t services_add(struct services *services, const struct service_spec *spec, GError **error)
{
    struct http_server *server = http_server_new(services->exchanges.world, 0, error);
    if (!server)
        return 0;

    /* Many clients parse every reply as JSON, and an empty one would make them throw. */
    const char *body = spec->body ? spec->body : "{}";
    struct service *service = g_new(struct service, 1);
    *service = (struct service){
        .owner = services,
        .server = server,
        .spec = spec,
        .body = body,
        .headers = normal_headers(spec->headers, body),
    };
    g_ptr_array_add(services->all, service);
    http_server_route(server, "/", on_request, service);
    return http_server_port(server);
}
