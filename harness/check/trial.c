#include "harness/check/trial.h"

static void failed_action_clear(void *element)
{
    g_free(((struct failed_action *)element)->problem);
}

struct trial *trial_new(const struct scenario *scenario)
{
    struct trial *trial = g_new0(struct trial, 1);
    trial->scenario = scenario;
    trial->sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    trial->work_queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    trial->failed_actions = g_array_new(FALSE, FALSE, sizeof(struct failed_action));
    g_array_set_clear_func(trial->failed_actions, failed_action_clear);
    trial->answers = json_object();
    trial->output = g_string_new(NULL);
    trial->output_seen = json_array();
    return trial;
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    journal_free(trial->journal);
    g_hash_table_unref(trial->sent);
    g_hash_table_unref(trial->work_queues);
    g_array_unref(trial->failed_actions);
    json_decref(trial->rows_before);
    json_decref(trial->rows);
    json_decref(trial->answers);
    g_string_free(trial->output, TRUE);
    json_decref(trial->output_seen);
    g_free(trial);
}

bool trial_printed(const struct trial *trial, const char *text)
{
    size_t i;
    json_t *seen;
    json_array_foreach (trial->output_seen, i, seen)
        if (strcmp(json_string_value(seen), text) == 0)
            return true;
    return false;
}

void trial_add_output(struct trial *trial, const char *bytes, size_t size)
{
    GString *output = trial->output;
    size_t old_size = output->len;
    size_t kept = OUTPUT_KEPT;
    g_string_append_len(output, bytes, (gssize)size);
    for (guint i = 0; i < trial->scenario->expect->len; i++) {
        const struct expectation *expectation = trial->scenario->expect->pdata[i];
        const char *text = expectation->subject;
        if (expectation->measure != MEASURE_OUTPUT || trial_printed(trial, text))
            continue;
        size_t from = old_size - MIN(old_size, strlen(text));
        if (memmem(output->str + from, output->len - from, text, strlen(text)))
            json_array_append_new(trial->output_seen, json_string(text));
        kept = MAX(kept, strlen(text));
    }
    if (output->len > 4 * kept)
        g_string_erase(output, 0, (gssize)(output->len - 2 * kept));
}

char *trial_output_text(const struct trial *trial)
{
    const GString *output = trial->output;
    if (output->len <= OUTPUT_KEPT)
        return g_utf8_make_valid(output->str, (gssize)output->len);
    const char *end = output->str + output->len;
    const char *line = memchr(end - OUTPUT_KEPT, '\n', OUTPUT_KEPT / 2);
    const char *start = line ? line + 1 : end - OUTPUT_KEPT;
    return g_utf8_make_valid(start, end - start);
}

void trial_add_work_queue(struct trial *trial, const char *queue)
{
    if (!g_hash_table_contains(trial->work_queues, queue) &&
        !scenario_is_dlq(trial->scenario, queue))
        g_hash_table_add(trial->work_queues, g_strdup(queue));
}
