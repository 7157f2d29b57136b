/* The control API and its page over HTTP: who may ask, and where each request goes. */
#pragma once

#include "harness/serve/serving.h"

#define CONTROL_PATH "/_mishap"

/* Takes that path on the SQS port, until serving_free. */
void control_attach(struct serving *serving);
