#include "harness/explore/sweep.h"

/* A placement's children are numbered from its own index times this, whatever the shard. */
#define CHILDREN_MAX 100000

/* Once there is a finding, this share of the budget is kept for shrinking. */
#define SHRINK_SHARE 0.2

struct sweeper {
    struct sweep *sweep;
    const struct sweep_config *config;
    struct pool *pool;
    struct report *report;
    gint64 start_us;
    size_t expected;
    json_t *known;
    GHashTable *findings; /* By cause. */
    GHashTable *parents;  /* For each behaviour, the first placement that passed with it. */
    json_t *children;     /* The placements of the next level. */
    json_t *done;         /* The indexes of those that were tried. */
    size_t expanded;
};

static json_int_t number_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static int compare_numbers(json_int_t a, json_int_t b)
{
    return (a > b) - (a < b);
}

static int by_index(const void *a, const void *b)
{
    return compare_numbers(number_in(*(json_t *const *)a, "index"),
                           number_in(*(json_t *const *)b, "index"));
}

static bool wants_unused(const json_t *placement)
{
    return number_in(placement, "needs") == FRESHNESS_UNUSED;
}

/* Those that want an unused worker go last in their rank, and are called forward when there is one.
 */
static int by_rank(const void *a, const void *b)
{
    int order = compare_numbers(number_in(*(json_t *const *)a, "rank"),
                                number_in(*(json_t *const *)b, "rank"));
    if (order == 0)
        order = wants_unused(*(json_t *const *)a) - wants_unused(*(json_t *const *)b);
    return order ? order : by_index(a, b);
}

static void sort(json_t *array, GCompareFunc compare)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    size_t i;
    json_t *member;
    json_array_foreach (array, i, member)
        g_ptr_array_add(members, json_incref(member));
    g_ptr_array_sort(members, compare);
    json_array_clear(array);
    for (i = 0; i < members->len; i++)
        json_array_append_new(array, members->pdata[i]);
}

static gint64 deadline_for(const struct sweeper *sweeper, enum task_kind kind)
{
    gint64 deadline_us = sweeper->config->deadline_us;
    if (kind == TASK_SHRINK || sweeper->sweep->findings->len == 0)
        return deadline_us;
    return deadline_us - (gint64)((double)(deadline_us - sweeper->start_us) * SHRINK_SHARE);
}

typedef bool answer_fn(struct sweeper *sweeper, json_t *answer, GError **error);

static json_t *task_for(const struct sweeper *sweeper, enum task_kind kind, json_t *placement)
{
    /* A shrink that stops in good time still gets its answer in. */
    gint64 now_us = g_get_monotonic_time();
    json_int_t stop_us = now_us + (sweeper->config->deadline_us - now_us) / 2;
    return json_pack("{si sO* sO* sI}", "do", kind, "placement", placement, "known",
                     kind == TASK_EXPAND ? sweeper->known : NULL, "deadline_us", stop_us);
}

/* A job with an unused worker, or with none, can take such a placement with no extra start.
 */
static void call_forward(json_t *placements, size_t next)
{
    for (size_t i = next; i < json_array_size(placements); i++) {
        json_t *placement = json_array_get(placements, i);
        if (number_in(placement, "rank") != number_in(json_array_get(placements, next), "rank"))
            return;
        if (wants_unused(placement)) {
            json_array_insert(placements, next, placement);
            json_array_remove(placements, i + 1);
            return;
        }
    }
}

/* Has the jobs do one kind of task for each placement. */
static bool farm_out(struct sweeper *sweeper, enum task_kind kind, json_t *placements,
                     answer_fn *take, GError **error)
{
    struct pool *pool = sweeper->pool;
    for (size_t next = 0;;) {
        if (next < json_array_size(placements) && pool_has_room(pool) &&
            g_get_monotonic_time() < deadline_for(sweeper, kind)) {
            if (pool_would_start_job(pool))
                call_forward(placements, next);
            if (!pool_submit(pool, task_for(sweeper, kind, json_array_get(placements, next++)),
                             error))
                return false;
            continue;
        }
        g_autoptr(json_t) answer = NULL;
        if (pool_is_working(pool) && !pool_wait(pool, sweeper->config->deadline_us, &answer, error))
            return false;
        if (!answer)
            return true;
        if (!take(sweeper, answer, error))
            return false;
        if (number_in(answer, "freshness") >= FRESHNESS_UNUSED)
            call_forward(placements, next);
    }
}

static void finding_free(void *element)
{
    struct finding *finding = element;
    json_decref(finding->placements);
    json_decref(finding->answer);
    g_free(finding);
}

/* Fewer rules first, then single faults before repeated ones, then in order. */
static int by_simplicity(const void *a, const void *b)
{
    json_int_t weights[2];
    for (int i = 0; i < 2; i++) {
        const json_t *faults = json_object_get(*(json_t *const *)(i ? b : a), "faults");
        const char *first = json_string_value(json_array_get(faults, 0));
        weights[i] = (json_int_t)json_array_size(faults) * 2 + !!strstr(first, "times:");
    }
    return weights[0] != weights[1] ? compare_numbers(weights[0], weights[1]) : by_index(a, b);
}

static void add_to_finding(struct sweeper *sweeper, json_t *answer)
{
    json_t *placement = json_object_get(answer, "placement");
    json_object_set(placement, "cause", json_object_get(answer, "cause"));
    struct finding *finding = g_hash_table_lookup(sweeper->findings, text_in(answer, "cause"));
    if (!finding) {
        finding = g_new0(struct finding, 1);
        finding->placements = json_array();
        g_hash_table_insert(sweeper->findings, g_strdup(text_in(answer, "cause")), finding);
        g_ptr_array_add(sweeper->sweep->findings, finding);
    }
    json_t *simplest = json_array_get(finding->placements, 0);
    if (simplest && by_simplicity(&simplest, &placement) < 0) {
        json_array_append(finding->placements, placement);
        return;
    }
    json_array_insert(finding->placements, 0, placement);
    json_decref(finding->answer);
    finding->answer = json_incref(answer);
}

static void add_to_parents(struct sweeper *sweeper, const json_t *answer)
{
    json_t *placement = json_object_get(answer, "placement");
    json_int_t behaviour = number_in(answer, "behaviour");
    json_t *other = g_hash_table_lookup(sweeper->parents, &behaviour);
    if (!other || by_index(&placement, &other) < 0)
        g_hash_table_insert(sweeper->parents, g_memdup2(&behaviour, sizeof behaviour),
                            json_incref(placement));
}

static bool take_try(struct sweeper *sweeper, json_t *answer, GError **error)
{
    struct sweep *sweep = sweeper->sweep;
    const struct sweep_config *config = sweeper->config;
    json_t *placement = json_object_get(answer, "placement");
    struct result *result = result_from_json(json_object_get(answer, "result"), error);
    if (!result)
        return false;
    result->index = number_in(placement, "index");
    g_autofree char *rerun = config->rerun(config->context, result->name);
    result_set_text(&result->rerun, rerun);
    json_object_set_new(json_object_get(answer, "result"), "rerun", json_string(result->rerun));

    sweep->tried++;
    sweep->failed += result->status == STATUS_FAILED;
    if (result->status == STATUS_ERROR && sweep->errors++ == 0) {
        report_show(sweeper->report, result);
    } else if (result->status == STATUS_FAILED) {
        add_to_finding(sweeper, answer);
    } else if (result->status == STATUS_PASSED && !json_is_true(json_object_get(answer, "fired"))) {
        json_array_append(sweep->unfired, placement);
        g_ptr_array_add(result->notes, g_strdup("the fault never fired"));
    } else if (result->status == STATUS_PASSED) {
        add_to_parents(sweeper, answer);
    }
    if (result->status == STATUS_PASSED && sweep->finished_depth > 0 && !config->keep_events) {
        result->events_left_out += result->events->len;
        g_array_set_size(result->events, 0);
    }
    json_array_append_new(sweeper->done, json_integer(result->index));
    report_add(sweeper->report, result);
    return true;
}

static bool is_wanted(const struct sweep_config *config, const json_t *placement)
{
    const char *name = text_in(placement, "name");
    return config->selects(config->context, name) || config->leads_to(config->context, name);
}

static bool take_expansion(struct sweeper *sweeper, json_t *answer, GError **error G_GNUC_UNUSED)
{
    json_int_t base = (number_in(json_object_get(answer, "placement"), "index") + 1) * CHILDREN_MAX;
    size_t i;
    json_t *child;
    json_array_foreach (json_object_get(answer, "placements"), i, child) {
        json_object_set_new(child, "index", json_integer(base + (json_int_t)i));
        if (i < CHILDREN_MAX && is_wanted(sweeper->config, child))
            json_array_append(sweeper->children, child);
    }
    sweeper->expanded++;
    return true;
}

static bool take_shrink(struct sweeper *sweeper, json_t *answer, GError **error G_GNUC_UNUSED)
{
    const char *cause = text_in(json_object_get(answer, "placement"), "cause");
    struct finding *finding = g_hash_table_lookup(sweeper->findings, cause);
    if (!finding)
        return true;
    if (json_object_get(answer, "file")) {
        json_object_set(json_object_get(answer, "result"), "rerun",
                        json_object_get(json_object_get(finding->answer, "result"), "rerun"));
        json_object_update(finding->answer, answer);
    } else {
        json_object_set_new(finding->answer, "flaky", json_true());
    }
    return true;
}

static bool take_fault_free(struct sweeper *sweeper, json_t *answer, GError **error)
{
    const struct sweep_config *config = sweeper->config;
    struct result *result = result_from_json(json_object_get(answer, "result"), error);
    if (!result)
        return false;
    if (result->status != STATUS_PASSED) {
        g_autofree char *rerun = config->rerun(config->context, NULL);
        result_set_text(&result->rerun, rerun);
        sweeper->sweep->fault_free = result;
        return true;
    }
    result_free(result);
    sweeper->known = json_incref(json_object_get(answer, "known"));
    sweeper->sweep->all_dead = json_is_true(json_object_get(answer, "all_dead"));
    sweeper->sweep->no_effect = json_is_true(json_object_get(answer, "no_effect"));
    sweeper->sweep->sites = json_object_size(sweeper->known);
    size_t i;
    json_t *placement;
    json_array_foreach (json_object_get(answer, "placements"), i, placement) {
        if (!is_wanted(config, placement))
            continue;
        json_object_set_new(placement, "index", json_integer((json_int_t)i));
        if (config->is_ours(config->context, sweeper->sweep->selected++))
            json_array_append(sweeper->children, placement);
    }
    return true;
}

static void list_untried(struct sweeper *sweeper, json_t *level)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    size_t i;
    json_t *member;
    json_array_foreach (sweeper->done, i, member)
        g_hash_table_add(done, GSIZE_TO_POINTER(json_integer_value(member)));
    json_array_foreach (level, i, member)
        if (!g_hash_table_contains(done, GSIZE_TO_POINTER(number_in(member, "index"))))
            json_array_append(sweeper->sweep->untried, member);
}

static bool try_level(struct sweeper *sweeper, GError **error)
{
    g_autoptr(json_t) level = sweeper->children;
    sweeper->children = json_array();
    sort(level, by_rank);
    sweeper->expected += json_array_size(level);
    report_expect(sweeper->report, sweeper->expected);
    if (!farm_out(sweeper, TASK_TRY, level, take_try, error))
        return false;
    list_untried(sweeper, level);
    return true;
}

/* Sets *whole to whether there was time to expand every parent. */
static bool expand_level(struct sweeper *sweeper, bool *whole, GError **error)
{
    g_autoptr(json_t) parents = json_array();
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, sweeper->parents);
    for (void *parent; g_hash_table_iter_next(&iter, NULL, &parent);
         g_hash_table_iter_remove(&iter))
        json_array_append(parents, parent);
    sort(parents, by_index);
    sweeper->expanded = 0;
    bool ok = farm_out(sweeper, TASK_EXPAND, parents, take_expansion, error);
    *whole = sweeper->expanded == json_array_size(parents);
    return ok;
}

static int by_first_placement(const void *a, const void *b)
{
    json_t *ours = json_array_get((*(struct finding *const *)a)->placements, 0);
    json_t *theirs = json_array_get((*(struct finding *const *)b)->placements, 0);
    return by_index(&ours, &theirs);
}

/* Findings that shrank to the same scenario are one. */
static void merge_twins(GPtrArray *findings)
{
    for (guint i = findings->len; i-- > 0;) {
        const struct finding *later = findings->pdata[i];
        for (guint j = 0; j < i; j++) {
            const struct finding *earlier = findings->pdata[j];
            if (!json_equal(json_object_get(earlier->answer, "file"),
                            json_object_get(later->answer, "file")))
                continue;
            json_array_extend(earlier->placements, later->placements);
            g_ptr_array_remove_index(findings, i);
            break;
        }
    }
}

static bool shrink_findings(struct sweeper *sweeper, GError **error)
{
    GPtrArray *findings = sweeper->sweep->findings;
    g_ptr_array_sort(findings, by_first_placement);
    g_autoptr(json_t) simplest = json_array();
    for (guint i = 0; i < findings->len; i++) {
        json_t *placements = ((struct finding *)findings->pdata[i])->placements;
        sort(placements, by_simplicity);
        json_array_append(simplest, json_array_get(placements, 0));
    }
    if (!farm_out(sweeper, TASK_SHRINK, simplest, take_shrink, error))
        return false;
    merge_twins(findings);
    return true;
}

static bool sweep_levels(struct sweeper *sweeper, GError **error)
{
    struct sweep *sweep = sweeper->sweep;
    g_autoptr(json_t) answer = NULL;
    if (!pool_submit(sweeper->pool, task_for(sweeper, TASK_EXPAND, NULL), error) ||
        !pool_wait(sweeper->pool, sweeper->config->deadline_us, &answer, error))
        return false;
    if (!answer)
        return error_set(error, ERROR_SETUP,
                         "the budget ran out during the fault-free run; raise --budget");
    if (!take_fault_free(sweeper, answer, error))
        return false;

    for (bool whole = !sweep->fault_free; whole || json_array_size(sweeper->children) > 0;) {
        if (!try_level(sweeper, error))
            return false;
        if (!whole || json_array_size(sweep->untried) > 0 ||
            ++sweep->finished_depth == sweeper->config->depth)
            break;
        if (!expand_level(sweeper, &whole, error))
            return false;
    }
    return shrink_findings(sweeper, error);
}

bool sweep_run(struct sweep *sweep, const struct sweep_config *config, struct pool *pool,
               struct report *report, GError **error)
{
    *sweep = (struct sweep){.unfired = json_array(),
                            .untried = json_array(),
                            .findings = g_ptr_array_new_with_free_func(finding_free)};
    g_autoptr(GHashTable) findings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) parents =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)json_decref);
    g_autoptr(json_t) done = json_array();
    struct sweeper sweeper = {
        .sweep = sweep,
        .config = config,
        .pool = pool,
        .report = report,
        .start_us = g_get_monotonic_time(),
        .findings = findings,
        .parents = parents,
        .children = json_array(),
        .done = done,
    };
    bool ok = sweep_levels(&sweeper, error);
    json_decref(sweeper.known);
    json_decref(sweeper.children);
    return ok;
}

void sweep_clear(struct sweep *sweep)
{
    result_free(sweep->fault_free);
    json_decref(sweep->unfired);
    json_decref(sweep->untried);
    g_clear_pointer(&sweep->findings, g_ptr_array_unref);
}
