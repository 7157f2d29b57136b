/* Remembers keys, each with a value, for a fixed span: SQS's five-minute and 60-second rules. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct window;

struct window *window_new(int64_t span_ns, size_t value_size);
void window_free(struct window *window);
void window_clear(struct window *window);

/* The key's value, or NULL if its span is over. Valid until the next call on the window. */
void *window_find(struct window *window, const char *key, int64_t now_ns);

/* As window_find, but an absent key is added, with a zeroed value. */
void *window_claim(struct window *window, const char *key, int64_t now_ns);
