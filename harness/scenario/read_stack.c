/* Puts what a template says beneath the file's own keys. */
#include "harness/scenario/read.h"
#include "harness/stack/stack.h"

struct stack_nodes {
    struct tree *tree;
    int line;
    enum node_kind text_kind;
    GHashTable *unresolved; /* The texts of the nodes that stand for such values. */
};

static const struct node *scalar(const struct stack_nodes *conversion, enum node_kind kind,
                                 const char *text)
{
    struct node *node = tree_alloc(conversion->tree, sizeof *node);
    size_t size = strlen(text) + 1;
    *node = (struct node){kind, conversion->line,
                          .text = memcpy(tree_alloc(conversion->tree, size), text, size)};
    return node;
}

static const struct node *to_node(const struct stack_nodes *conversion, json_t *value)
{
    if (json_is_boolean(value))
        return scalar(conversion, NODE_PLAIN, json_is_true(value) ? "true" : "false");
    if (json_is_string(value))
        return scalar(conversion, conversion->text_kind, json_string_value(value));
    if (stack_why(value)) {
        const struct node *node = scalar(conversion, NODE_QUOTED, stack_why(value));
        g_hash_table_add(conversion->unresolved, (char *)node->text);
        return node;
    }
    size_t count = json_object_size(value) + json_array_size(value), index = 0;
    struct entry *entries = tree_alloc(conversion->tree, count * sizeof *entries);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        entries[index++] =
            (struct entry){scalar(conversion, NODE_QUOTED, key), to_node(conversion, member)};
    json_array_foreach (value, index, member)
        entries[index].value = to_node(conversion, member);
    struct node *node = tree_alloc(conversion->tree, sizeof *node);
    *node = (struct node){json_is_array(value) ? NODE_LIST : NODE_MAP, conversion->line, "",
                          entries, .count = count};
    return node;
}

/* A key of a layered map, or NULL. */
static const struct node *member(struct tree *tree, const struct node *node, const char *key)
{
    const struct node *map = node && node->kind == NODE_MAP ? tree_flatten(tree, node) : NULL;
    for (size_t i = map ? map->count : 0; i-- > 0;)
        if (word_is(map->entries[i].key->text, key))
            return map->entries[i].value;
    return NULL;
}

static void list_unresolved(const struct stack_nodes *conversion, const struct node *node,
                            const char *path, GString *list)
{
    if (g_hash_table_contains(conversion->unresolved, node->text))
        g_string_append_printf(list, "%s`%s` depends on %s", list->len ? "; " : "", path,
                               node->text);
    for (size_t i = 0; node->kind == NODE_MAP && i < node->count; i++) {
        g_autofree char *below = g_strjoin(".", path, node->entries[i].key->text, NULL);
        list_unresolved(conversion, node->entries[i].value, below, list);
    }
}

/* The file may leave ".fifo" out of a queue's name, and the two must meet under one key. */
static void match_queue_names(struct tree *tree, json_t *keys, const struct node *own)
{
    json_t *renamed = json_object(), *queue;
    const char *name;
    json_object_foreach (json_object_get(keys, "queues"), name, queue) {
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        bool is_short = sqs_is_fifo(name) && member(tree, own, stem) && !member(tree, own, name);
        if (is_short)
            json_object_set_new(queue, "fifo", json_true());
        json_object_set(renamed, is_short ? stem : name, queue);
    }
    json_object_set_new(keys, "queues", renamed);
}

/* A worker may well do without one, so this is no error. */
static void leave_out_variables(struct tree *tree, struct stack *stack, const struct node *own)
{
    json_t *env = json_object_get(stack->keys, "env"), *value;
    const char *name;
    void *next;
    json_object_foreach_safe (env, next, name, value) {
        if (stack_why(value) && !member(tree, own, name))
            g_ptr_array_add(stack->notes,
                            g_strdup_printf("%s is not set, since it depends on %s; give it "
                                            "under `env`",
                                            name, stack_why(value)));
        if (stack_why(value))
            json_object_del(env, name);
    }
}

static void choose_worker(struct tree *tree, struct stack *stack, const struct node **fields,
                          bool needs_worker)
{
    int line = fields[KEY_STACK]->line;
    json_t *lambda = json_object_get(stack->keys, "lambda");
    g_autofree char *names = g_strjoinv(", ", (char **)stack->functions->pdata);
    bool has_own = value_given(fields[KEY_WORKER]);
    if (has_own || !needs_worker) {
        json_object_del(lambda, "runtime");
        json_object_del(lambda, "handler");
        if (!needs_worker || stack_why(json_object_get(stack->keys, "dir")) || stack->other_runtime)
            json_object_del(stack->keys, "dir");
    }
    if (!needs_worker)
        return;
    if (stack->functions->len > 1 && !member(tree, fields[KEY_LAMBDA], "function"))
        tree_fail(tree, line,
                  "queues trigger several functions (%.300s); pick one with `lambda: {function: "
                  "%.80s}`",
                  names, (char *)stack->functions->pdata[0]);
    if (has_own || member(tree, fields[KEY_LAMBDA], "runtime"))
        return;
    if (stack->other_runtime)
        tree_fail(tree, line,
                  "the function runs on %.80s, so `worker` must start its runtime client; "
                  "docs/lambda.md has the commands",
                  stack->other_runtime);
    else if (!lambda && stack->disabled)
        tree_fail(tree, line,
                  "the template disables the mapping of %.80s; enable it, or test the function "
                  "anyway with `lambda: {function: %.80s}`",
                  stack->disabled, stack->disabled);
    else if (!lambda)
        tree_fail(tree, line, "no queue of the template triggers a function; name your `worker`");
}

static struct stack *open_stack(struct tree *tree, const struct node *const *fields)
{
    static const char *const keys[] = {"file", "parameters", NULL};
    const struct node *node = fields[KEY_STACK], *parts[] = {node, NULL};
    if (node->kind == NODE_MAP)
        value_fields(tree, node, "`stack`", keys, parts);
    const char *file = value_text(tree, parts[0], "stack", NULL);
    if (!file) {
        tree_fail(tree, node->line, "`stack` needs a `file`, such as template.yaml");
        return NULL;
    }
    json_auto_t *parameters = json_object();
    const struct node *map = value_map(tree, parts[1], "parameters");
    for (size_t i = 0; i < map->count; i++)
        json_object_set_new(parameters, map->entries[i].key->text,
                            json_string(map->entries[i].value->text));
    g_autofree char *path = read_path_beside(tree, file);
    g_autofree char *folder = g_path_get_dirname(file);
    const char *function =
        value_text(tree, member(tree, fields[KEY_LAMBDA], "function"), "function", NULL);
    g_autoptr(GError) error = NULL;
    struct stack *stack =
        stack_read(&(struct stack_request){path, folder, parameters, function}, &error);
    if (!stack)
        tree_fail(tree, node->line, "%s", error->message);
    return stack;
}

void read_stack(struct tree *tree, const struct node **fields, bool needs_worker,
                struct setup *setup)
{
    static const enum scenario_key given[] = {KEY_QUEUES, KEY_AWS, KEY_LAMBDA, KEY_DIR, KEY_ENV};
    const struct node *function = member(tree, fields[KEY_LAMBDA], "function");
    if (function && !value_given(fields[KEY_STACK]))
        tree_fail(tree, function->line, "`function` picks one from a template; add `stack`");
    struct stack *stack = value_given(fields[KEY_STACK]) ? open_stack(tree, fields) : NULL;
    if (!stack)
        return;
    choose_worker(tree, stack, fields, needs_worker);
    match_queue_names(tree, stack->keys, fields[KEY_QUEUES]);
    leave_out_variables(tree, stack, fields[KEY_ENV]);

    g_autoptr(GHashTable) unresolved = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    int line = fields[KEY_STACK]->line;
    for (const enum scenario_key *key = given; key < given + G_N_ELEMENTS(given); key++) {
        json_t *value = json_object_get(stack->keys, scenario_keys[*key]);
        if (!value || (*key == KEY_LAMBDA && !needs_worker))
            continue;
        struct stack_nodes conversion = {tree, line, *key == KEY_AWS ? NODE_QUOTED : NODE_PLAIN,
                                         unresolved};
        const struct node *own = fields[*key];
        const struct node *under =
            tree_layer(tree, to_node(&conversion, value), own ? own->under : NULL);
        fields[*key] = tree_layer(tree, tree_merge(tree, under), own);
        list_unresolved(&conversion, tree_merge(tree, fields[*key]), scenario_keys[*key], list);
    }
    if (list->len > 0)
        tree_fail(tree, line,
                  "the template cannot be resolved: %s. Set %s in this file, or give parameters "
                  "with `stack: {file: FILE, parameters: {NAME: VALUE}}`",
                  list->str, strstr(list->str, "; `") ? "these" : "that");
    for (guint i = 0; i < stack->notes->len; i++)
        g_ptr_array_add(setup->notes, g_strdup(stack->notes->pdata[i]));
    stack_free(stack);
}
