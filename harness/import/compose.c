#include "harness/import/import.h"

#include "fakes/core/text.h"
#include "harness/import/rules.h"
#include "harness/scenario/format.h"
#include "harness/scenario/load.h"
#include "harness/scenario/write.h"

#include <inttypes.h>

/* What the reference worker understands. */
#define SAMPLE_BODY "{\"eventDetail\":{\"id\":\"o1\",\"amount\":5}}"

/* A worker may put a message off for as long as SQS allows after each failure. */
#define LONGEST_BACKOFF (15 * MINUTE)

#define MAX_NAMED_LOGS 5

static void add_message(struct scenario *scenario, const struct message_spec *from)
{
    const struct queue_spec *queue = scenario->queues->pdata[0];
    struct message_spec *message = g_new0(struct message_spec, 1);
    message->name = g_strdup(from->name);
    message->queue = g_strdup(queue->name);
    message->body = g_strdup(from->body);
    message->attributes = json_incref(from->attributes);
    message->group = g_strdup(from->group);
    g_ptr_array_add(scenario->messages, message);
}

static void use_letters(struct scenario *scenario, const GArray *letters, GString *summary)
{
    g_ptr_array_unref(scenario->messages);
    scenario->messages = g_ptr_array_new_with_free_func(message_spec_free);
    int64_t receives = 0;
    for (guint i = 0; i < letters->len; i++) {
        const struct letter *letter = &g_array_index(letters, struct letter, i);
        add_message(scenario, letter->message);
        receives = MAX(receives, letter->receives);
    }
    g_string_append_printf(summary, "Found %u message%s", letters->len, text_plural(letters->len));
    if (receives > 1)
        g_string_append_printf(summary, ", received up to %" PRId64 " times", receives);
    g_string_append(summary, ". Bodies are real data: read them before you share this.\n");
}

/* A base whose messages are all in its scenarios lends those of the first that has some. */
static void borrow_messages(struct scenario *scenario, const char *base, GString *summary)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(scenario_free);
    if (base)
        scenario_load_path(base, others, NULL);
    for (guint i = 0; i < others->len && scenario->messages->len == 0; i++) {
        const struct scenario *other = others->pdata[i];
        for (guint j = 0; j < other->messages->len; j++)
            add_message(scenario, other->messages->pdata[j]);
    }
    bool borrowed = scenario->messages->len > 0;
    if (!borrowed)
        add_message(scenario, &(struct message_spec){.body = SAMPLE_BODY});
    g_string_append_printf(summary, "Guess: the logs hold no message, so %s.\n",
                           borrowed ? "those of a scenario in the base are sent"
                                    : "a sample order is sent");
}

/* Returns a note for each fault. */
static GPtrArray *add_faults(struct scenario *scenario, const GPtrArray *tallies, bool has_base)
{
    g_ptr_array_set_size(scenario->faults, 0);
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    int64_t needed_ns = 0;
    for (guint i = 0; i < tallies->len; i++) {
        GString *note = g_string_new(NULL);
        struct fault_rule *rule = rule_from_tally(tallies->pdata[i], scenario, has_base, note);
        g_ptr_array_add(scenario->faults, rule);
        g_ptr_array_add(notes, g_string_free(note, FALSE));
        needed_ns += rule->times * LONGEST_BACKOFF;
    }
    if (needed_ns > scenario->limit_ns)
        scenario->limit_ns = (needed_ns / HOUR + 1) * HOUR;
    return notes;
}

/* "deadlock and 503 on 2027-01-02" */
static char *name_for(const struct scenario *scenario, const GPtrArray *tallies)
{
    if (tallies->len == 0)
        return g_strdup("dead letters sent again");
    g_autofree char *fail = fault_rule_fail_text(scenario->faults->pdata[0]);
    const struct tally *first = tallies->pdata[0];
    bool has_date = first->stamps > 0 && first->earliest_ms[0] >= STAMP_DAY_MS;
    g_autofree char *time = has_date ? stamp_format(first->earliest_ms[0]) : g_strdup("");
    return g_strdup_printf("incident%s%.10s with %s%s", has_date ? " of " : "", time, fail,
                           tallies->len > 1 ? " and more" : "");
}

static void begin_summary(GString *summary, const struct incident *incident,
                          const char *const *paths)
{
    g_string_append_printf(summary, "Used %" PRId64 " of %" PRId64 " lines in",
                           MIN(incident->records_used, incident->records), incident->records);
    for (int i = 0; paths[i] && i <= MAX_NAMED_LOGS; i++) {
        g_autofree char *name = g_filename_display_basename(paths[i]);
        const char *shown = strcmp(name, "-") == 0 ? "standard input" : name;
        g_string_append_printf(summary, "%s %s", i ? "," : "",
                               i < MAX_NAMED_LOGS ? shown : "others");
    }
    g_string_append(summary, ".\n");
    for (guint i = 0; i < incident->remarks->len; i++)
        g_string_append_printf(summary, "%s\n", (const char *)incident->remarks->pdata[i]);
    if (incident->tallies->len == 0)
        g_string_append(summary, "A dead letter does not say why it failed: for faults, import the "
                                 "logs along with it.\n");
}

static void list_faults(GString *summary, const GPtrArray *faults, const GPtrArray *notes)
{
    for (guint i = 0; i < faults->len; i++) {
        g_autofree char *rule = scenario_write_fault(faults->pdata[i]);
        g_autoptr(GString) note = g_string_new(notes->pdata[i]);
        g_string_replace(g_string_truncate(note, note->len - 1), "\n", "\n  ", 0);
        g_string_append_printf(summary, "%s\n  %s\n", rule, note->str);
    }
}

bool import_compose(const struct incident *incident, const char *const *paths, const char *base,
                    const char *folder, struct import_result *result, GError **error)
{
    struct scenario *scenario = scenario_load_setup(base, error);
    if (!scenario)
        return false;
    GString *summary = g_string_new(NULL);
    begin_summary(summary, incident, paths);
    if (incident->letters->len > 0)
        use_letters(scenario, incident->letters, summary);
    else if (scenario->messages->len == 0)
        borrow_messages(scenario, base, summary);
    if (!base)
        g_string_append(
            summary, "With no --base this runs the reference worker, and a rule for a call that\n"
                     "only your worker makes fails as `unfired`. Name yours with `worker`.\n");

    g_ptr_array_set_size(scenario->expect, 0);
    g_autoptr(GPtrArray) notes = add_faults(scenario, incident->tallies, base != NULL);
    g_free(scenario->name);
    scenario->name = name_for(scenario, incident->tallies);

    g_autofree char *comment = g_strconcat(
        "Written by `mishap import`. It fails if a message is lost, doubled, half done or stuck.\n"
        "To check delays and counts too, add `expect`.\n\n",
        summary->str, NULL);
    result->scenario =
        scenario_write_noted(scenario, folder, comment, (const char *const *)notes->pdata);
    list_faults(summary, scenario->faults, notes);
    result->summary = g_string_free(summary, FALSE);
    scenario_free(scenario);
    return true;
}
