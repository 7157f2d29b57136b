/* An edit to a message body must agree with what a full JSON parser makes of it. */
#include "harness/retry/body.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static json_t *parse(const char *text)
{
    return json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *body = strndup((const char *)data, size);
    free(mishap_body_get(body, "d.n"));
    json_t *wanted = parse(body);
    bool editable = json_object_set_new(json_object_get(wanted, "d"), "n", json_real(7)) == 0;

    mishap_body_set_count(&body, "d.n", 7);
    json_t *got = body ? parse(body) : NULL;
    if (editable && (!json_equal(got, wanted) || mishap_body_count(body, "d.n") != 7))
        abort();
    if (wanted && !editable && body)
        abort();

    json_decref(got);
    json_decref(wanted);
    free(body);
    return 0;
}
