/*
 * sqs_load PORT QUEUE cycle|fill COUNT
 *
 * Loads a fake SQS on 127.0.0.1 over eight connections, with the headers that an SDK sends. `cycle`
 * sends, receives and deletes COUNT messages; `fill` sends them in batches and leaves them there.
 * Bodies are 100 bytes. On a FIFO queue there are 1,000 groups, and each deduplication id is a
 * UUID.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define CONNECTIONS 8
#define GROUPS 1000

struct client {
    int fd;
    enum { IDLE, SENDING, RECEIVING } step;
    char reply[16384];
    size_t size;
};

static const char *queue;
static bool filling;
static long remaining;

G_GNUC_NORETURN static void die(const char *what, const char *detail)
{
    fprintf(stderr, "sqs_load: %s: %s\n", what, detail);
    exit(1);
}

static void post(struct client *client, const char *action, const char *members)
{
    g_autofree char *body =
        g_strdup_printf("{\"QueueUrl\":\"http://127.0.0.1/123456789012/%s\"%s}", queue, members);
    g_autofree char *request = g_strdup_printf(
        "POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Amz-Target: AmazonSQS.%s\r\n"
        "Content-Type: application/x-amz-json-1.0\r\nX-Amz-Date: 20250101T000000Z\r\n"
        "Authorization: AWS4-HMAC-SHA256 Credential=test/20250101/us-east-1/sqs/aws4_request, "
        "SignedHeaders=content-type;host;x-amz-date;x-amz-target, Signature=%064d\r\n"
        "Content-Length: %zu\r\n\r\n%s",
        action, 0, strlen(body), body);
    client->size = 0;
    if (write(client->fd, request, strlen(request)) < 0)
        die("write", g_strerror(errno));
}

static void append_message(GString *members)
{
    g_string_append_printf(members, ",\"MessageBody\":\"%0100ld\"", --remaining);
    if (g_str_has_suffix(queue, ".fifo"))
        g_string_append_printf(
            members, ",\"MessageGroupId\":\"group-%ld\",\"MessageDeduplicationId\":\"%018d%018ld\"",
            remaining % GROUPS, getpid(), remaining);
}

static void send_next(struct client *client)
{
    g_autoptr(GString) members = g_string_new(filling ? ",\"Entries\":[" : "");
    for (int i = 0; filling && i < 10; i++) {
        g_string_append_printf(members, "{\"Id\":\"%d\"", i);
        append_message(members);
        g_string_append(members, i < 9 ? "}," : "}]");
    }
    if (!filling)
        append_message(members);
    post(client, filling ? "SendMessageBatch" : "SendMessage", members->str);
    client->step = filling ? IDLE : SENDING;
}

/* False when there is no more to do. */
static bool take_step(struct client *client)
{
    const char *key = client->step == RECEIVING ? strstr(client->reply, "\"ReceiptHandle\"") : NULL;
    if (key) {
        const char *handle = strchr(strchr(key, ':'), '"') + 1;
        g_autofree char *members =
            g_strdup_printf(",\"ReceiptHandle\":\"%.*s\"", (int)strcspn(handle, "\""), handle);
        post(client, "DeleteMessage", members);
        client->step = IDLE;
    } else if (client->step != IDLE) {
        post(client, "ReceiveMessage", "");
        client->step = RECEIVING;
    } else if (remaining > 0) {
        send_next(client);
    } else {
        return false;
    }
    return true;
}

/* True once the reply is whole. */
static bool read_reply(struct client *client)
{
    ssize_t size =
        read(client->fd, client->reply + client->size, sizeof client->reply - client->size - 1);
    if (size <= 0)
        die("read", size < 0 ? g_strerror(errno) : "the server closed the connection");
    client->size += size;
    client->reply[client->size] = '\0';

    const char *blank = strstr(client->reply, "\r\n\r\n");
    const char *length = strstr(client->reply, "Content-Length:");
    if (!blank || strlen(blank + 4) < strtoul(strchr(length, ':') + 1, NULL, 10))
        return false;
    if (!g_str_has_prefix(client->reply, "HTTP/1.1 200") || strstr(blank, "\"Failed\""))
        die("refused", client->reply);
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        die("usage", "sqs_load PORT QUEUE cycle|fill COUNT");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(strtol(argv[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    queue = argv[2];
    filling = g_str_equal(argv[3], "fill");
    remaining = strtol(argv[4], NULL, 10);

    static struct client clients[CONNECTIONS];
    struct pollfd polls[CONNECTIONS];
    int busy = 0;
    for (int i = 0; i < CONNECTIONS; i++) {
        clients[i].fd = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(clients[i].fd, (struct sockaddr *)&address, sizeof address) != 0)
            die("connect", g_strerror(errno));
        polls[i] = (struct pollfd){.fd = clients[i].fd, .events = POLLIN};
        busy += take_step(&clients[i]);
    }
    while (busy > 0 && poll(polls, CONNECTIONS, -1) > 0)
        for (int i = 0; i < CONNECTIONS; i++)
            if (polls[i].revents && read_reply(&clients[i]) && !take_step(&clients[i]))
                busy--;
    return busy;
}
