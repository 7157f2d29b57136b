#include "harness/scenario/tree.h"

#define MIB ((size_t)1 << 20)

/* What a node weighs besides its text, so that a bomb of empty lists counts too. */
#define NODE_WEIGHT 8

struct open_node {
    struct node *node;
    guint first_child; /* In tree.children. */
};

struct tree {
    char *source;
    GError *error;
    GPtrArray *memory;
    GStringChunk *texts;

    struct open_node open[TREE_MAX_DEPTH];
    int depth;
    GPtrArray *children; /* Of each open node in turn; in the end, the root. */
    size_t weight;
};

static bool is_json_name(const char *source)
{
    const char *dot = strrchr(source, '.');
    return dot && g_ascii_strcasecmp(dot, ".json") == 0;
}

static struct tree *parse(const char *source, const char *text, size_t size, bool has_functions)
{
    struct tree *tree = g_new0(struct tree, 1);
    tree->source = g_strdup(source);
    tree->memory = g_ptr_array_new_with_free_func(g_free);
    tree->texts = g_string_chunk_new(4096);
    tree->children = g_ptr_array_new();

    if (size > TREE_MAX_MIB * MIB)
        tree_fail(tree, 1, "the file is larger than the limit of %d MiB", TREE_MAX_MIB);
    else if (!tree_read_json(tree, text, size, is_json_name(source)) && !tree->error)
        tree_read_yaml(tree, text, size, has_functions);
    return tree;
}

struct tree *tree_parse(const char *source, const char *text, size_t size)
{
    return parse(source, text, size, false);
}

struct tree *tree_parse_template(const char *source, const char *text, size_t size)
{
    return parse(source, text, size, true);
}

void tree_free(struct tree *tree)
{
    if (!tree)
        return;
    g_ptr_array_unref(tree->children);
    g_string_chunk_free(tree->texts);
    g_ptr_array_unref(tree->memory);
    g_clear_error(&tree->error);
    g_free(tree->source);
    g_free(tree);
}

const struct node *tree_root(const struct tree *tree)
{
    static const struct node nothing = {.kind = NODE_NULL, .line = 1, .text = ""};
    return tree->error || tree->children->len == 0 ? &nothing : tree->children->pdata[0];
}

const char *tree_source(const struct tree *tree)
{
    return tree->source;
}

void tree_fail(struct tree *tree, int line, const char *format, ...)
{
    if (tree->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* The cause quotes the file, which must not be able to steer a terminal. */
    g_autofree char *shown = g_utf8_make_valid(cause, -1);
    for (char *c = shown; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    error_set(&tree->error, ERROR_INPUT, "%s:%d: %s", tree->source, line, shown);
}

bool tree_failed(const struct tree *tree)
{
    return tree->error != NULL;
}

bool tree_check(const struct tree *tree, GError **error)
{
    if (tree->error)
        g_propagate_error(error, g_error_copy(tree->error));
    return !tree->error;
}

void *tree_alloc(struct tree *tree, size_t size)
{
    void *memory = g_malloc0(MAX(size, 1));
    g_ptr_array_add(tree->memory, memory);
    return memory;
}

const struct node *tree_layer(struct tree *tree, const struct node *under, const struct node *over)
{
    if (!under || !over)
        return over ? over : under;
    struct node *layered = tree_alloc(tree, sizeof *layered);
    *layered = *over;
    layered->under = under;
    return layered;
}

const struct node *tree_flatten(struct tree *tree, const struct node *map)
{
    const struct node *under = map->under;
    if (!under || under->kind != NODE_MAP)
        return map;

    struct entry *entries = tree_alloc(tree, (under->count + map->count) * sizeof *entries);
    g_autoptr(GHashTable) defaults = g_hash_table_new(g_str_hash, g_str_equal);
    size_t count = 0;
    for (; count < under->count; count++) {
        entries[count] = under->entries[count];
        g_hash_table_insert(defaults, (char *)entries[count].key->text, &entries[count]);
    }
    for (size_t i = 0; i < map->count; i++) {
        const struct entry *own = &map->entries[i];
        struct entry *entry = g_hash_table_lookup(defaults, own->key->text);
        if (!entry)
            entry = &entries[count++];
        *entry = (struct entry){own->key, tree_layer(tree, entry->value, own->value)};
    }

    struct node *flat = tree_alloc(tree, sizeof *flat);
    *flat = (struct node){NODE_MAP, map->line, "", entries, count, .under = NULL};
    return flat;
}

const struct node *tree_merge(struct tree *tree, const struct node *node)
{
    if (node->kind != NODE_MAP || !node->under)
        return node;
    struct node *merged = tree_alloc(tree, sizeof *merged);
    *merged = *tree_flatten(tree, node);
    struct entry *entries = tree_alloc(tree, merged->count * sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; i < merged->count; i++) {
        const struct entry *entry = &merged->entries[i];
        if (entry->value->kind != NODE_NULL || !entry->value->under)
            entries[count++] = (struct entry){entry->key, tree_merge(tree, entry->value)};
    }
    merged->entries = entries;
    merged->count = count;
    merged->under = NULL;
    return merged;
}

static struct node *node_new(struct tree *tree, enum node_kind kind, int line)
{
    struct node *node = tree_alloc(tree, sizeof *node);
    *node = (struct node){kind, line, "", .weight = NODE_WEIGHT};
    return node;
}

static void add_child(struct tree *tree, const struct node *child)
{
    g_ptr_array_add(tree->children, (void *)child);
    if (tree->depth == 0)
        return;
    struct node *parent = tree->open[tree->depth - 1].node;
    parent->weight += child->weight;
    parent->height = MAX(parent->height, child->height + 1);
}

static bool fits_depth(struct tree *tree, int height, int line)
{
    if (tree->depth + height > TREE_MAX_DEPTH)
        tree_fail(tree, line, "nesting is deeper than the limit of %d levels", TREE_MAX_DEPTH);
    return !tree->error;
}

const struct node *tree_add_scalar(struct tree *tree, enum node_kind kind, const char *text,
                                   size_t size, int line)
{
    if (memchr(text, '\0', size))
        tree_fail(tree, line, "text cannot hold a NUL character");
    struct node *node = node_new(tree, kind, line);
    node->text = g_string_chunk_insert_len(tree->texts, text, (gssize)size);
    node->weight += size;
    if (kind == NODE_PLAIN &&
        (size == 0 || strcmp(node->text, "~") == 0 || g_ascii_strcasecmp(node->text, "null") == 0))
        node->kind = NODE_NULL;
    add_child(tree, node);
    return node;
}

void tree_add_alias(struct tree *tree, const struct node *node, int line)
{
    tree->weight += node->weight;
    if (tree->weight > TREE_MAX_EXPANDED_MIB * MIB)
        tree_fail(tree, line, "aliases expand to more than the limit of %d MiB (an alias bomb)",
                  TREE_MAX_EXPANDED_MIB);
    if (fits_depth(tree, node->height, line))
        add_child(tree, node);
}

void tree_open(struct tree *tree, enum node_kind kind, int line)
{
    if (fits_depth(tree, 1, line))
        tree->open[tree->depth++] =
            (struct open_node){node_new(tree, kind, line), tree->children->len};
}

static bool is_merge_key(const struct node *key)
{
    return key->kind == NODE_PLAIN && strcmp(key->text, "<<") == 0;
}

/* Adds the entries of `from`, a map or a list of maps, whose keys are not yet in `keys`. */
static void merge_into(struct tree *tree, GArray *entries, GHashTable *keys,
                       const struct node *from, int line)
{
    if (from->kind != NODE_MAP && from->kind != NODE_LIST)
        tree_fail(tree, line, "`<<` takes a map or a list of maps, as in `<<: *defaults`");
    for (size_t i = 0; i < from->count; i++) {
        const struct entry *entry = &from->entries[i];
        if (from->kind == NODE_LIST) {
            merge_into(tree, entries, keys, entry->value, line);
        } else if (!g_hash_table_contains(keys, entry->key->text)) {
            g_hash_table_insert(keys, (char *)entry->key->text, (void *)entry->key);
            g_array_append_val(entries, *entry);
        }
    }
}

static void pair_up(struct tree *tree, GArray *entries, void **children, size_t count)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < count; i += 2) {
        const struct node *key = children[i];
        const struct node *first = g_hash_table_lookup(keys, key->text);
        if (key->kind == NODE_LIST || key->kind == NODE_MAP)
            tree_fail(tree, key->line, "a key must be text; quote it if it starts with { or [");
        else if (first)
            tree_fail(tree, key->line, "duplicate key \"%.80s\"; it is also on line %d", key->text,
                      first->line);
        g_hash_table_insert(keys, (char *)key->text, (void *)key);
    }
    for (size_t i = 0; i + 1 < count && !tree->error; i += 2) {
        struct entry entry = {children[i], children[i + 1]};
        if (is_merge_key(entry.key))
            merge_into(tree, entries, keys, entry.value, entry.key->line);
        else
            g_array_append_val(entries, entry);
    }
}

const struct node *tree_close(struct tree *tree)
{
    struct open_node open = tree->open[--tree->depth];
    size_t count = tree->children->len - open.first_child;
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    if (open.node->kind == NODE_MAP && count > 0)
        pair_up(tree, entries, &tree->children->pdata[open.first_child], count);
    for (size_t i = 0; open.node->kind == NODE_LIST && i < count; i++) {
        struct entry item = {NULL, tree->children->pdata[open.first_child + i]};
        g_array_append_val(entries, item);
    }

    open.node->count = entries->len;
    open.node->entries = (void *)g_array_free(entries, FALSE);
    g_ptr_array_add(tree->memory, (void *)open.node->entries);
    g_ptr_array_set_size(tree->children, (int)open.first_child);
    add_child(tree, open.node);
    return open.node;
}
