#include "harness/trace/run.h"

static void failed_action_clear(void *element)
{
    g_free(((struct failed_action *)element)->problem);
}

struct run *run_new(const struct scenario *scenario)
{
    struct run *run = g_new0(struct run, 1);
    run->scenario = scenario;
    run->sent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    run->work_queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    run->failed_actions = g_array_new(FALSE, FALSE, sizeof(struct failed_action));
    g_array_set_clear_func(run->failed_actions, failed_action_clear);
    run->answers = json_object();
    run->violations = json_object();
    run->output = g_string_new(NULL);
    run->output_seen = json_array();
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    journal_free(run->journal);
    g_hash_table_unref(run->sent);
    g_hash_table_unref(run->work_queues);
    g_array_unref(run->failed_actions);
    row_history_free(run->history);
    json_decref(run->row_counts);
    json_decref(run->violations);
    json_decref(run->answers);
    g_string_free(run->output, TRUE);
    json_decref(run->output_seen);
    g_free(run);
}

void run_restart(struct run *run)
{
    struct run *other = run_new(run->scenario), used = *run;
    *run = *other;
    *other = used;
    run_free(other);
}

bool run_printed(const struct run *run, const char *text)
{
    size_t i;
    json_t *seen;
    json_array_foreach (run->output_seen, i, seen)
        if (strcmp(json_string_value(seen), text) == 0)
            return true;
    return false;
}

void run_add_output(struct run *run, const char *bytes, size_t size)
{
    GString *output = run->output;
    size_t old_size = output->len;
    size_t kept = OUTPUT_KEPT;
    g_string_append_len(output, bytes, (gssize)size);
    for (guint i = 0; !run->is_past_measuring && i < run->scenario->expect->len; i++) {
        const struct expectation *expectation = run->scenario->expect->pdata[i];
        const char *text = expectation->subject;
        if (expectation->measure != MEASURE_OUTPUT || run_printed(run, text))
            continue;
        size_t from = old_size - MIN(old_size, strlen(text));
        if (memmem(output->str + from, output->len - from, text, strlen(text)))
            json_array_append_new(run->output_seen, json_string(text));
        kept = MAX(kept, strlen(text));
    }
    if (output->len > 4 * kept)
        g_string_erase(output, 0, (gssize)(output->len - 2 * kept));
}

/* NestJS and others colour their logs even in a pipe. */
static char *plain_text(const char *bytes, gssize size)
{
    g_autofree char *text = g_utf8_make_valid(bytes, size);
    g_autoptr(GRegex) colours = g_regex_new("\\e\\[[0-9;]*m", 0, 0, NULL);
    return g_regex_replace_literal(colours, text, -1, 0, "", 0, NULL);
}

char *run_output_text(const struct run *run)
{
    const GString *output = run->output;
    if (output->len <= OUTPUT_KEPT)
        return plain_text(output->str, (gssize)output->len);
    const char *end = output->str + output->len;
    const char *line = memchr(end - OUTPUT_KEPT, '\n', OUTPUT_KEPT / 2);
    const char *start = line ? line + 1 : end - OUTPUT_KEPT;
    return plain_text(start, end - start);
}

void run_add_work_queue(struct run *run, const char *queue)
{
    if (!g_hash_table_contains(run->work_queues, queue) &&
        !setup_is_dlq(&run->scenario->setup, queue))
        g_hash_table_add(run->work_queues, g_strdup(queue));
}
