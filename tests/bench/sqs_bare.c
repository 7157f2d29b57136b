/*
 * The floor for a fake SQS on libmicrohttpd and jansson: it parses each request and builds a reply
 * of the right shape and size, and stores nothing. Prints its port, and runs until its input ends.
 */
#include <arpa/inet.h>
#include <glib.h>
#include <jansson.h>
#include <microhttpd.h>
#include <stdio.h>

#define ID "5fea7756-0ea4-451a-a703-a558b933e274"
#define MD5 "fafb00f5732ab283681e124bf8747ed1"

static char *handle, *body;

static char *reply_to(const char *target, const GString *request)
{
    json_auto_t *input = json_loadb(request->str, request->len, 0, NULL);
    json_auto_t *output = NULL;
    if (g_str_has_suffix(target, ".SendMessage"))
        output = json_pack("{s:s, s:s}", "MessageId", ID, "MD5OfMessageBody", MD5);
    else if (g_str_has_suffix(target, ".ReceiveMessage"))
        output = json_pack("{s:[{s:s, s:s, s:s, s:s}]}", "Messages", "MessageId", ID,
                           "ReceiptHandle", handle, "MD5OfBody", MD5, "Body", body);
    return input && output ? json_dumps(output, JSON_COMPACT) : strdup("");
}

static enum MHD_Result on_request(void *context G_GNUC_UNUSED, struct MHD_Connection *connection,
                                  const char *path G_GNUC_UNUSED, const char *method G_GNUC_UNUSED,
                                  const char *version G_GNUC_UNUSED, const char *data, size_t *size,
                                  void **slot)
{
    if (!*slot) {
        *slot = g_string_new(NULL);
        return MHD_YES;
    }
    if (*size > 0) {
        g_string_append_len(*slot, data, (gssize)*size);
        *size = 0;
        return MHD_YES;
    }

    g_autoptr(GString) request = *slot;
    char *reply =
        reply_to(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "X-Amz-Target"), request);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(reply), reply, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, "x-amzn-RequestId", ID);
    MHD_add_response_header(response, "Content-Type", "application/x-amz-json-1.0");
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

int main(void)
{
    handle = g_strnfill(412, 'A');
    body = g_strnfill(100, 'x');
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD, 0, NULL, NULL, on_request, NULL,
                         MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
    if (!daemon)
        return 1;
    printf("%u\n", MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    fflush(stdout);
    getchar();
    MHD_stop_daemon(daemon);
    return 0;
}
