/* An order, as read from a message's body. */
#pragma once

#include <mishap/retry.h>

struct order {
    char *id;     /* NULL if the body has none that the tables can hold. */
    char *amount; /* A JSON number, as written. */
};

/*
 * Returns MISHAP_DEAD_LETTER for an order that could not be recorded, so that it is never charged.
 * Clear the order either way.
 */
enum mishap_route order_read(struct order *order, const char *body, struct mishap_failure *failure);
void order_clear(struct order *order);

/* True if the text can be an id in the tables, and no other text would be taken for it. */
bool order_is_name(const char *text);
