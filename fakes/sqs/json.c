/* The JSON protocol, which SDKs have spoken since late 2023. */
#include "fakes/sqs/codec.h"

#define TARGET_PREFIX "AmazonSQS."

static json_t *decode(const struct wire_request *request, char **action, struct refusal *refusal)
{
    const char *target = request->target;
    *action =
        g_strdup(target + (g_str_has_prefix(target, TARGET_PREFIX) ? strlen(TARGET_PREFIX) : 0));
    if (request->body_size == 0)
        return json_object();

    json_error_t error;
    json_t *input = json_loadb(request->body, request->body_size, JSON_ALLOW_NUL, &error);
    if (json_is_object(input))
        return input;

    /* JSON can spell half of a surrogate pair, as JavaScript does after cutting a string. */
    if (!input && g_str_has_prefix(error.text, "invalid Unicode"))
        refuse_as(refusal, sqs_error_of(SQS_INVALID_CONTENTS));
    else
        refuse(refusal, SQS_MALFORMED_JSON, "The request is not a JSON object: %s",
               input ? "it is a list" : error.text);
    json_decref(input);
    return NULL;
}

static int append(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void json_append(GString *out, const json_t *value)
{
    json_dump_callback(value, append, out, JSON_COMPACT | JSON_ENCODE_ANY);
}

static void encode(const struct wire_reply *reply, GString *out)
{
    if (reply->refusal) {
        json_auto_t *error =
            json_pack("{s:s+, s:s}", "__type", "com.amazonaws.sqs#", reply->refusal->error->type,
                      "message", reply->refusal->message);
        json_append(out, error);
    } else if (reply->output) {
        json_append(out, reply->output);
    }
}

const struct codec json_codec = {"application/x-amz-json-1.0", SQS_UNKNOWN_OPERATION, decode,
                                 encode};
