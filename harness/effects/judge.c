#include "harness/effects/judge.h"

#include "fakes/base/compare.h"
#include "harness/effects/names.h"
#include "harness/effects/order.h"
#include "harness/effects/undo.h"

/* A toss of a coin comes out alike in this many variants, and unlike in the run, once in 4,000. */
#define VARIANTS_MAX 12

/* Long enough for hourly work to show. */
#define RECURRENCE_NS (50 * MINUTE)

#define ORDERS_MAX 4

struct inquiry {
    struct judgement *judgement;
    const struct reference_source *source;
    struct reference *plain;
    GError **error;
};

static const struct difference *difference_at(const struct comparison *comparison, guint index)
{
    return &g_array_index(comparison->differences, struct difference, index);
}

static guint count_kind(const struct comparison *comparison, enum difference_kind kind)
{
    guint count = 0;
    for (guint i = 0; i < comparison->differences->len; i++)
        count += difference_at(comparison, i)->kind == kind;
    return count;
}

/* Chance moves an effect or changes a value. It seldom only takes away, or only adds. */
static bool may_be_chance(const struct comparison *comparison)
{
    return !count_kind(comparison, DIFFERENCE_LACK) == !count_kind(comparison, DIFFERENCE_SURPLUS);
}

static bool any_is_unnamed(const struct comparison *comparison)
{
    for (guint i = 0; i < comparison->differences->len; i++)
        if (!difference_at(comparison, i)->author.is_named)
            return true;
    return false;
}

static struct reference *fetch(const struct reference_source *source,
                               const struct scenario *scenario, struct reference_request request,
                               GError **error)
{
    return source->fetch(source->context, scenario, &request, error);
}

static bool learn_variant(const struct reference_source *source, const struct scenario *scenario,
                          struct reference *reference, const GArray *order, GError **error)
{
    struct reference *variant = fetch(
        source, scenario,
        (struct reference_request){order, reference->variants + 1, .varies = reference}, error);
    if (variant)
        reference_learn(reference, variant);
    return variant;
}

/* What a worker does as it starts recurs too. With no message, that may be all its work. */
static bool learn_recurring(const struct reference_source *source, const struct scenario *scenario,
                            struct reference *plain, GError **error)
{
    struct reference_request request = {.extra_ns = RECURRENCE_NS,
                                        .restarts = scenario->setup.messages->len > 0};
    struct reference *longer = fetch(source, scenario, request, error);
    if (longer)
        reference_learn_recurring(plain, longer);
    return longer;
}

struct reference *judge_fetch_plain(const struct scenario *scenario,
                                    const struct reference_source *source, GError **error)
{
    return fetch(source, scenario, (struct reference_request){0}, error);
}

/* A run that takes much longer than the reference run sees later work, such as an expiry. */
static int64_t overrun_ns(const struct inquiry *inquiry)
{
    const struct run *run = inquiry->judgement->comparison.trace->run;
    int64_t step_ns = 5 * MINUTE;
    return (run->stop.ns - run->origin_ns - inquiry->plain->span_ns + step_ns / 2) / step_ns *
           step_ns;
}

/* Compares with one reference run, and with up to `variants` of it while differences remain. */
static bool compare_with(struct inquiry *inquiry, struct comparison *comparison,
                         struct reference_request request, int variants)
{
    const struct scenario *scenario = comparison->trace->scenario;
    struct reference *reference = fetch(inquiry->source, scenario, request, inquiry->error);
    comparison->reference = reference;
    while (reference) {
        comparison_make(comparison);
        bool is_learned = true;
        if (comparison->differences->len == 0)
            return true;
        if (reference->variants == 0 ||
            (reference->variants < variants && may_be_chance(comparison)))
            is_learned =
                learn_variant(inquiry->source, scenario, reference, request.order, inquiry->error);
        else if (!inquiry->plain->knows_recurring &&
                 (any_is_unnamed(comparison) || overrun_ns(inquiry) > 0))
            is_learned = learn_recurring(inquiry->source, scenario, inquiry->plain, inquiry->error);
        else
            return true;
        if (!is_learned)
            return false;
    }
    return false;
}

static int by_sending(const void *a, const void *b, void *messages)
{
    guint ours = *(const guint *)a, theirs = *(const guint *)b;
    struct message_spec **specs = (struct message_spec **)((const GPtrArray *)messages)->pdata;
    return COMPARE(specs[ours]->at_ns, specs[theirs]->at_ns) ?: COMPARE(ours, theirs);
}

static bool is_as_written(const struct trace *trace, const GArray *order)
{
    const guint *indexes = (const guint *)order->data;
    bool is_plain = order->len == trace->setup->messages->len;
    for (guint i = 1; is_plain && i < order->len; i++)
        is_plain = by_sending(&indexes[i - 1], &indexes[i], trace->setup->messages) < 0;
    return is_plain;
}

static struct reference_request request_for(const struct trace *trace, const GArray *order)
{
    return (struct reference_request){.order = is_as_written(trace, order) ? NULL : order};
}

static bool differs_at(const struct comparison *comparison, const char *destination)
{
    for (guint i = 0; i < comparison->differences->len; i++)
        if (g_str_equal(difference_at(comparison, i)->destination, destination))
            return true;
    return false;
}

static void warn_of_order(struct judgement *judgement, const struct difference *difference)
{
    int message = difference->author.message;
    if (difference->kind == DIFFERENCE_LACK && message != NO_MESSAGE &&
        !judgement_shows_effect(judgement, message))
        lines_add(judgement->warnings,
                  "a message that another overtakes has no effect at all, not even on %s: a "
                  "standard queue does not keep order, so new work may be dropped as old",
                  difference->subject);
    else if (difference->column)
        lines_add(judgement->warnings,
                  "%s depends on the order of the messages, which a standard queue does not "
                  "keep: an old event may be overwriting a new one",
                  difference->subject);
}

/* Drops the differences at each destination that is as in this other reference run. */
static bool explain_by(struct inquiry *inquiry, struct comparison *comparison,
                       struct reference_request request)
{
    struct comparison other = {comparison->trace, comparison->got, comparison->standings,
                               .plain = comparison->plain};
    bool is_made = compare_with(inquiry, &other, request, VARIANT_ON_ANOTHER_DAY);
    for (guint i = comparison->differences->len; is_made && i-- > 0;) {
        struct difference *difference =
            &g_array_index(comparison->differences, struct difference, i);
        if (difference->kind == DIFFERENCE_REORDERED ||
            differs_at(&other, difference->destination) ||
            (!request.extra_ns && order_shows_stale_write(comparison, difference)))
            continue;
        if (!request.extra_ns)
            warn_of_order(inquiry->judgement, difference);
        g_array_remove_index(comparison->differences, i);
    }
    comparison_clear(&other);
    return is_made;
}

/* Takes the order, unless the list has it. */
static bool add_order(GPtrArray *orders, GArray *order)
{
    for (guint i = 0; i < orders->len; i++) {
        const GArray *known = orders->pdata[i];
        if (known->len == order->len &&
            (order->len == 0 ||
             memcmp(known->data, order->data, order->len * sizeof(guint)) == 0)) {
            g_array_unref(order);
            return false;
        }
    }
    g_ptr_array_add(orders, order);
    return true;
}

/*
 * Whichever message finds that the others are done takes the last step, such as to announce it.
 * After a retry that need not be the one that first took effect last. NO_MESSAGE if none did so.
 */
static int find_taker_of_last_step(const struct comparison *comparison)
{
    for (guint i = 0; i < comparison->differences->len; i++) {
        const struct difference *difference = difference_at(comparison, i);
        if (difference->kind == DIFFERENCE_SURPLUS && !difference->is_repeat && !difference->column)
            return difference->author.message;
    }
    return NO_MESSAGE;
}

static bool explain_by_order(struct inquiry *inquiry, struct comparison *comparison,
                             const GArray *messages)
{
    g_autoptr(GPtrArray) orders = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    add_order(orders, g_array_copy((GArray *)messages));
    for (guint i = 0;
         i < MIN(comparison->differences->len, 4 * ORDERS_MAX) && orders->len < ORDERS_MAX; i++)
        add_order(orders, order_as_run(comparison, messages, difference_at(comparison, i)));
    if (comparison->differences->len > 0)
        add_order(orders, order_as_run(comparison, messages, NULL));
    int taker = find_taker_of_last_step(comparison);
    if (taker != NO_MESSAGE)
        add_order(orders, order_ending_with(comparison->trace, messages, taker));
    for (guint i = 1; i < orders->len && comparison->differences->len > 0; i++)
        if (!explain_by(inquiry, comparison, request_for(comparison->trace, orders->pdata[i])))
            return false;
    return true;
}

/* Leaves what no reference run of these messages explains. */
static bool compare_fully(struct inquiry *inquiry, struct comparison *comparison,
                          const GArray *messages)
{
    struct reference_request request = request_for(comparison->trace, messages);
    for (int variants = 1; variants <= VARIANTS_MAX; variants += VARIANTS_MAX - 1) {
        if (!compare_with(inquiry, comparison, request, variants) ||
            !explain_by_order(inquiry, comparison, messages))
            return false;
        struct reference_request as_long = {request.order, .extra_ns = overrun_ns(inquiry)};
        if (comparison->differences->len > 0 && inquiry->plain->has_late_work &&
            as_long.extra_ns > 0 && !explain_by(inquiry, comparison, as_long))
            return false;
        if (comparison->differences->len == 0 || !may_be_chance(comparison))
            break;
    }
    return true;
}

static void note_effect(struct judgement *judgement, int message, bool is_row)
{
    g_hash_table_add(judgement->with_effect, GINT_TO_POINTER(message));
    if (is_row)
        g_hash_table_add(judgement->with_row, GINT_TO_POINTER(message));
}

/* A record of its tries, or of its failure, does not show that a message's work was done. */
static void find_effects(struct judgement *judgement, const struct destination *destination)
{
    const struct comparison *comparison = &judgement->comparison;
    for (guint i = 0; i < destination->effects->len; i++) {
        const struct effect *effect = destination->effects->pdata[i];
        if (destination->kind != EFFECT_ROW)
            note_effect(judgement, effect->author.message, false);
        for (guint j = 0; !effect->writes_off && j < effect->writes->len; j++) {
            const struct cell_write *write = &g_array_index(effect->writes, struct cell_write, j);
            int message = write->author.message;
            if (!g_hash_table_contains(judgement->with_row, GINT_TO_POINTER(message)) &&
                !comparison_excuses(comparison, destination, write->column, message) &&
                !comparison_excuses(comparison, destination, NULL, message) &&
                !comparison_skips(comparison, destination, write->column))
                note_effect(judgement, message, true);
        }
    }
}

bool judgement_shows_effect(const struct judgement *judgement, int message)
{
    return g_hash_table_contains(judgement->with_effect, GINT_TO_POINTER(message));
}

static bool is_given_up(const struct reference *plain, const struct trace *trace,
                        const struct trace_message *message)
{
    bool is_left = message_is_dead(message) || message->unfinished ||
                   (!message->sent && trace->run->ending != ENDING_QUIET);
    return is_left && !reference_gave_up_on(plain, message);
}

enum leaving_out { THOSE_WITH_NO_ROW, ALL_GIVEN_UP, NONE_GIVEN_UP };

static GArray *choose_messages(const struct judgement *judgement, enum leaving_out leaving_out)
{
    const struct comparison *comparison = &judgement->comparison;
    const struct trace *trace = comparison->trace;
    GArray *messages = g_array_new(FALSE, FALSE, sizeof(guint));
    for (guint i = 0; i < trace->setup->messages->len; i++) {
        const struct trace_message *message = trace->messages->pdata[i];
        if (!is_given_up(comparison->plain, trace, message) || leaving_out == NONE_GIVEN_UP ||
            (leaving_out == THOSE_WITH_NO_ROW &&
             g_hash_table_contains(judgement->with_row, GINT_TO_POINTER(message->family->number))))
            g_array_append_val(messages, i);
    }
    g_array_sort_with_data(messages, by_sending, trace->setup->messages);
    return messages;
}

/* No reference run stops between two queues, or leaves out a message that a command sent. */
static void find_standings(struct judgement *judgement, const struct trace *trace,
                           const struct reference *plain)
{
    judgement->standings = g_new0(struct standing, trace->messages->len + 1);
    for (guint i = 0; i < trace->copies->len; i++) {
        const struct copy *copy = trace->copies->pdata[i];
        struct standing *standing = &judgement->standings[copy->message->family->number];
        bool is_staged =
            copy_was_forwarded(copy) && g_hash_table_contains(trace->run->work_queues, copy->queue);
        standing->is_redriven |= copy_is_recovered(trace, copy);
        standing->may_lack |= is_given_up(plain, trace, copy->message) &&
                              (is_staged || copy->message->index < 0 ||
                               (copy->message->unfinished && !trace->run->recovery_record));
    }
    for (guint i = 0; i < trace->messages->len; i++) {
        const struct trace_message *message = trace->messages->pdata[i];
        judgement->standings[message->family->number].is_given_up |=
            is_given_up(plain, trace, message);
    }
}

static void judgement_init(struct judgement *judgement, struct trace *trace,
                           const struct reference *plain)
{
    *judgement = (struct judgement){effects_collect(trace, WHOLE_RUN),
                                    .warnings = g_ptr_array_new_with_free_func(g_free)};
    undo_mark(judgement->effects, plain->effects);
    find_standings(judgement, trace, plain);
    judgement->comparison = (struct comparison){trace, judgement->effects, judgement->standings,
                                                plain, .reference = plain};
}

/* Each try of a message may repeat a call, but a redrive is an operator's choice. */
static void excuse_redriven_doubles(struct judgement *judgement)
{
    struct comparison *comparison = &judgement->comparison;
    const struct trace *trace = comparison->trace;
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; trace->run->recovery_record && i < comparison->differences->len;) {
        const struct difference *difference = difference_at(comparison, i);
        int message = difference->author.message;
        g_autofree char *key = g_strdup_printf("%d %s", message, difference->subject);
        if (!difference->is_repeat || !comparison_standing(comparison, message).is_redriven ||
            difference->author.record < trace->run->recovery_record ||
            g_hash_table_contains(earlier, key)) {
            g_hash_table_add(earlier, g_steal_pointer(&key));
            i++;
            continue;
        }
        lines_add(judgement->warnings,
                  "redriving a dead letter repeats what it had already done to %s",
                  difference->subject);
        g_array_remove_index(comparison->differences, i);
    }
}

static void list_limits(struct judgement *judgement)
{
    struct comparison *comparison = &judgement->comparison;
    const struct row_history *history = comparison->trace->run->history;
    for (guint i = 0; i < judgement->effects->assumptions->len; i++)
        lines_add(comparison->unchecked, "%s", (char *)judgement->effects->assumptions->pdata[i]);
    if (history && history->why_partial && history->changes->len > 0)
        lines_add(comparison->unchecked,
                  "only the first and last state of the rows were compared, since %s: a lost "
                  "change and a doubled one "
                  "may cancel, and their order was not seen",
                  history->why_partial);
    if (!comparison->plain->is_finished)
        lines_add(comparison->unchecked, "the reference run did not finish either, so this run was "
                                         "compared with as much as it did");
}

bool judge(struct judgement *judgement, struct trace *trace, const struct reference_source *source,
           GError **error)
{
    *judgement = (struct judgement){0};
    struct inquiry inquiry = {judgement, source, judge_fetch_plain(trace->scenario, source, error),
                              error};
    if (!inquiry.plain)
        return false;
    judgement_init(judgement, trace, inquiry.plain);
    struct comparison *best = &judgement->comparison;
    judgement->with_effect = g_hash_table_new(NULL, NULL);
    judgement->with_row = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < best->got->destinations->len; i++)
        if (comparison_judges(best, best->got->destinations->pdata[i]))
            find_effects(judgement, best->got->destinations->pdata[i]);
    g_autoptr(GPtrArray) tried = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (enum leaving_out leaving_out = 0; leaving_out <= NONE_GIVEN_UP; leaving_out++) {
        if ((best->differences && best->differences->len == 0) ||
            !add_order(tried, choose_messages(judgement, leaving_out)))
            continue;
        struct comparison next = {trace, best->got, best->standings, .plain = best->plain};
        bool is_made = compare_fully(&inquiry, &next, tried->pdata[tried->len - 1]);
        /*
         * The first choice goes by the evidence, so it explains best unless another explains all.
         */
        bool is_better = is_made && (!best->differences || next.differences->len == 0);
        comparison_clear(is_better ? best : &next);
        *best = is_better ? next : *best;
        if (!is_made)
            return false;
    }
    order_check_groups(best);
    excuse_redriven_doubles(judgement);
    list_limits(judgement);
    return true;
}

/*
 * Until a variant shows what is generated, an effect with another id is both a lack and a surplus.
 * Those two share a destination. A row that waits in an outbox does not make up for its send.
 */
static bool has_net_lack(const struct comparison *comparison)
{
    g_autoptr(GHashTable) lacks = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < comparison->differences->len; i++) {
        const struct difference *difference = difference_at(comparison, i);
        int net = GPOINTER_TO_INT(g_hash_table_lookup(lacks, difference->destination));
        net += difference->kind == DIFFERENCE_LACK;
        net -= difference->kind == DIFFERENCE_SURPLUS;
        g_hash_table_insert(lacks, difference->destination, GINT_TO_POINTER(net));
    }
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, lacks);
    for (void *net; g_hash_table_iter_next(&iter, NULL, &net);)
        if (GPOINTER_TO_INT(net) > 0)
            return true;
    return false;
}

enum lack judge_find_lack(struct trace *trace, const struct reference *plain)
{
    struct judgement judgement;
    judgement_init(&judgement, trace, plain);
    for (guint i = 0; i < trace->messages->len; i++)
        judgement.standings[i].may_lack = judgement.standings[i].is_given_up;
    struct comparison *comparison = &judgement.comparison;
    comparison_make(comparison);
    enum lack lack = count_kind(comparison, DIFFERENCE_LACK) == 0  ? LACK_NONE
                     : plain->variants || has_net_lack(comparison) ? LACK_CERTAIN
                                                                   : LACK_DOUBTFUL;
    /* Such as a status of "failed" that a sweeper has yet to take up. */
    for (guint i = 0; plain->is_busy && i < comparison->differences->len; i++)
        if (difference_at(comparison, i)->is_of_word)
            lack = LACK_CERTAIN;
    judgement_clear(&judgement);
    return lack;
}

void judgement_clear(struct judgement *judgement)
{
    comparison_clear(&judgement->comparison);
    effects_free(judgement->effects);
    g_free(judgement->standings);
    g_clear_pointer(&judgement->with_effect, g_hash_table_unref);
    g_clear_pointer(&judgement->with_row, g_hash_table_unref);
    g_clear_pointer(&judgement->warnings, g_ptr_array_unref);
}
