/* SQS over HTTP: it chooses the protocol, passes each request through the faults, and answers. */
#pragma once

#include "fakes/sqs/sqs.h"

struct endpoint;

struct endpoint *endpoint_new(struct sqs *sqs, struct http_server *server);

/* Closes the connections of the requests that it holds. */
void endpoint_free(struct endpoint *endpoint);
