/* A function's result for an invocation, as a kind of call. */
#include "fakes/core/kind.h"

static enum role result_role(const struct request *request G_GNUC_UNUSED)
{
    return ROLE_RESPOND;
}

static struct site_text result_site(const struct request *request, struct id_test ids G_GNUC_UNUSED)
{
    return (struct site_text){g_strconcat("lambda: ", request->name, NULL),
                              .label = g_strconcat("Lambda ", request->name, NULL)};
}

static char *describe(const struct request *request)
{
    return g_strconcat("Lambda ", request->name, NULL);
}

static const char *result_at(size_t index)
{
    return (const char *[]){"response", "error", "*", NULL}[index];
}

static const char *wanted_word(int64_t code G_GNUC_UNUSED)
{
    return "a word such as lost_reply or crash";
}

const struct call_kind lambda_kind = {
    .peer = PEER_RUNTIME,
    .peer_name = "Lambda",
    .role = result_role,
    .site = result_site,
    .describe = describe,
    .value_noun = "Lambda result",
    .value_at = result_at,
    .wanted_code = wanted_word,
};
