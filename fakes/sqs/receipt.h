/* Receipt handles. A handle carries all that it means, so none is stored. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct receipt {
    uint64_t sequence; /* The message's. */
    uint64_t origin;   /* Likewise, to name it once it is gone. */
    uint32_t queue;    /* The queue's serial number. */
    uint32_t receive_count;
};

/* As long as a real one, and like it Base64, so that it breaks the same careless clients. */
#define RECEIPT_HANDLE_LENGTH 412

struct receipt_handle {
    char text[RECEIPT_HANDLE_LENGTH + 1];
};

struct receipt_handle receipt_encode(const struct receipt *receipt);

/* False unless receipt_encode gives exactly this text. */
bool receipt_decode(const char *handle, struct receipt *receipt);
