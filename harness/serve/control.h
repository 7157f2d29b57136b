/* The control API and its page over HTTP: who may ask, and where each request goes. */
#pragma once

#include "harness/serve/session.h"

#define CONTROL_PATH "/_mishap"

/* Takes that path on the session's SQS port, for as long as the session lives. */
void control_attach(struct session *session);
