/* An SQS message as the AWS CLI, an SDK's dump or a Lambda event spells it. */
#pragma once

#include "harness/import/incident.h"

/* If the object is a message, adds it to the incident and returns true. */
bool letter_take(json_t *object, struct incident *incident);
