#include "fakes/lambda/response.h"

#include "fakes/lambda/event.h"

#include <string.h>

#define FAILURES "batchItemFailures"
#define IDENTIFIER "itemIdentifier"

static json_t *parse(const char *text, size_t size)
{
    return json_loadb(text, size, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

/* True for the key in another letter case, with underscores, or in the singular. */
static bool resembles_failures_key(const char *key)
{
    return g_regex_match_simple("^batch_?items?_?failures?$", key, G_REGEX_CASELESS, 0);
}

/* Lambda deletes the whole batch in silence when it finds no list. Say so if one was meant. */
static char *explain_missing_list(json_t *result)
{
    if (json_is_string(result) && strstr(json_string_value(result), IDENTIFIER))
        return g_strdup("the result is a string, not an object");
    if (json_object_get(json_array_get(result, 0), IDENTIFIER))
        return g_strdup("the result is a bare list, not an object with " FAILURES);

    const char *key;
    json_t *value;
    json_object_foreach (result, key, value) {
        if (json_array_size(value) > 0 && resembles_failures_key(key))
            return g_strdup_printf("the key is \"%s\", not \"" FAILURES "\"", key);
    }
    return NULL;
}

/* Marks the record that an entry names, or returns what is wrong with the entry. */
static char *mark_entry(const json_t *entry, GHashTable *flags)
{
    const json_t *identifier = json_object_get(entry, IDENTIFIER);
    if (!json_is_object(entry))
        return g_strdup("is not an object with an " IDENTIFIER);
    if (!identifier)
        return g_strdup("has no key \"" IDENTIFIER "\"");
    if (json_is_null(identifier))
        return g_strdup("has a null " IDENTIFIER);
    if (!json_is_string(identifier))
        return g_strdup("has an " IDENTIFIER " that is not a string");
    if (json_string_length(identifier) == 0)
        return g_strdup("has an empty " IDENTIFIER);

    const char *id = json_string_value(identifier);
    bool *kept = g_hash_table_lookup(flags, id);
    if (!kept || strlen(id) != json_string_length(identifier))
        return g_strdup_printf("names \"%.80s\", which is not a messageId of this batch", id);
    *kept = true;
    return NULL;
}

/* Marks the records that are listed, or returns what is wrong with the list. */
static char *mark_listed(const json_t *list, const GPtrArray *batch, bool *kept)
{
    if (!json_is_array(list))
        return g_strdup(FAILURES " is not a list");

    g_autoptr(GHashTable) flags = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < batch->len; i++)
        g_hash_table_insert(flags, ((struct event_record *)batch->pdata[i])->id, &kept[i]);

    for (size_t i = 0; i < json_array_size(list); i++) {
        g_autofree char *flaw = mark_entry(json_array_get(list, i), flags);
        if (flaw)
            return g_strdup_printf("entry %zu of " FAILURES " %s", i + 1, flaw);
    }
    return NULL;
}

static char *fail_all(const char *why, const GPtrArray *batch, bool *kept)
{
    memset(kept, true, batch->len);
    return g_strdup_printf("Lambda fails the whole batch: %s", why);
}

static char *ignore_failures(const char *why)
{
    return g_strdup_printf("Lambda ignores the listed failures and deletes the whole batch: %s",
                           why);
}

char *response_read(const char *result, size_t size, bool report_failures, const GPtrArray *batch,
                    bool *kept)
{
    memset(kept, false, batch->len);
    json_auto_t *json = parse(result, size);
    const json_t *list = json_object_get(json, FAILURES);

    if (!report_failures)
        return json_array_size(list) > 0 ? ignore_failures("report_failures is off") : NULL;
    if (!json && size > 0)
        return fail_all("the result is not valid JSON", batch, kept);
    if (!list || json_is_null(list)) {
        g_autofree char *why = explain_missing_list(json);
        return why ? ignore_failures(why) : NULL;
    }

    g_autofree char *flaw = mark_listed(list, batch, kept);
    if (flaw)
        return fail_all(flaw, batch, kept);

    guint count = 0;
    for (guint i = 0; i < batch->len; i++)
        count += kept[i];
    if (count == 0)
        return NULL;
    return g_strdup_printf("the function lists %u of %u in " FAILURES, count, batch->len);
}

char *response_describe_error(const char *report, size_t size)
{
    json_auto_t *json = parse(report, size);
    const char *type = json_string_value(json_object_get(json, "errorType"));
    const char *message = json_string_value(json_object_get(json, "errorMessage"));
    return g_strdup_printf("%.80s%s%.300s", type ? type : "an error", message ? ": " : "",
                           message ? message : "");
}
