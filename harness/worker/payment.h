/* The call to the payment service. */
#pragma once

#include "harness/worker/order.h"

struct payment {
    struct mishap_context *context;
    struct mishap_http *http;
    const char *url;
    int64_t timeout_ms;
    struct mishap_strategy strategy;
};

/* Charges the order, retrying as the strategy says. Every call for one id has the same key. */
enum mishap_route payment_charge(const struct payment *payment, const struct order *order,
                                 struct mishap_failure *failure);
