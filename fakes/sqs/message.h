/* A stored message: one allocation, kept small because a queue may hold millions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a message says. A part that it lacks is NULL. */
struct contents {
    const char *group;
    const char *dedup;      /* NULL also when it is the body's SHA-256. */
    const char *attributes; /* MessageAttributes, as JSON. */
    const char *trace;      /* AWSTraceHeader. */
    const char *source;     /* The ARN of the queue that it was dead-lettered from. */
    const char *body;
};

enum message_state { MESSAGE_DELAYED, MESSAGE_VISIBLE, MESSAGE_IN_FLIGHT };
#define MESSAGE_STATE_COUNT (MESSAGE_IN_FLIGHT + 1)

struct message {
    /* The store's. */
    struct message *older, *newer;
    struct message *behind; /* In its FIFO group. */

    uint64_t sequence; /* Its place in the order of arrival. Never used twice. */
    uint64_t origin;   /* The sequence that its MessageId is made from. */
    int64_t sent_ns;
    int64_t visible_ns;
    int64_t first_received_ns;
    int64_t received_ns;
    uint32_t receive_count;
    enum message_state state : 2;
    bool received : 1;       /* From this queue: receive_count also counts the ones before. */
    bool retimed : 1;        /* By ChangeMessageVisibility, since the last receive. */
    bool owes_duplicate : 1; /* A fault: a copy appears when it is deleted. */
    bool is_duplicate : 1;
    char text[];
};

/* Copies the contents. Free it with g_free. */
struct message *message_new(const struct contents *contents);

/* The strings belong to the message. */
struct contents message_contents(const struct message *message);

/* "" if it has none. */
const char *message_group(const struct message *message);
