#include "harness/scenario/read.h"
#include "harness/stack/reading.h"

#include <errno.h>

#define RESOURCES_MAX 5000

static json_t *to_json(const struct node *node)
{
    if (node->kind != NODE_LIST && node->kind != NODE_MAP)
        return node->kind == NODE_NULL ? json_null() : json_string(node->text);
    json_t *value = node->kind == NODE_MAP ? json_object() : json_array();
    for (size_t i = 0; i < node->count; i++) {
        const struct entry *entry = &node->entries[i];
        if (entry->key)
            json_object_set_new(value, entry->key->text, to_json(entry->value));
        else
            json_array_append_new(value, to_json(entry->value));
    }
    return value;
}

static json_t *parse_template(const char *path, const char *text, size_t size, GError **error)
{
    struct tree *tree = tree_parse_template(path, text, size);
    json_auto_t *root = tree_check(tree, error) ? to_json(tree_root(tree)) : NULL;
    tree_free(tree);
    if (!root)
        return NULL;
    json_auto_t *template = terraform_to_template(root) ?: json_incref(root);
    size_t count = json_object_size(json_object_get(template, "Resources"));
    if (count > 0 && count <= RESOURCES_MAX)
        return json_incref(template);
    if (count > 0)
        error_set(error, ERROR_INPUT, "%s has more resources than the limit of %d", path,
                  RESOURCES_MAX);
    else
        error_set(error, ERROR_INPUT, "%s has no resources that mishap reads; %s", path,
                  json_object_get(root, "lineage") ? "give it the output of `terraform show -json`"
                  : json_object_get(root, "provider")
                      ? "run `serverless package`, and give it "
                        ".serverless/cloudformation-template-update-stack.json"
                      : "give it a CloudFormation or SAM template, a *.template.json from cdk.out, "
                        "or the output of `terraform show -json`");
    return NULL;
}

/* A spare topic or bucket does no harm, so only these need their conditions decided. */
static bool shapes_the_run(const json_t *resource)
{
    return resource_is(resource, QUEUE_TYPE) || resource_is(resource, MAPPING_TYPE);
}

static bool find_deployed(const struct stack_reading *reading, GError **error)
{
    const char *id;
    json_t *value, *root = reading->template->root;
    json_object_foreach (reading->request->parameters, id, value)
        if (!json_object_get(json_object_get(root, "Parameters"), id))
            return error_set(error, ERROR_INPUT, "%s has no parameter \"%.80s\"",
                             reading->request->path, id);
    json_object_foreach (json_object_get(root, "Resources"), id, value) {
        json_t *deploys = template_deploys(reading->template, value);
        if (stack_why(deploys) && shapes_the_run(value))
            return error_set(error, ERROR_INPUT,
                             "%s: whether %.80s exists depends on %s; give parameters as in "
                             "`stack: {file: FILE, parameters: {NAME: VALUE}}`",
                             reading->request->path, id, stack_why(deploys));
        if (stack_why(deploys) || template_is_true(deploys))
            json_object_set(reading->resources, id, value);
    }
    return true;
}

struct stack *stack_parse(const struct stack_request *request, const char *text, size_t size,
                          GError **error)
{
    json_auto_t *root = parse_template(request->path, text, size, error);
    if (!root)
        return NULL;
    json_auto_t *kept = json_array();
    json_auto_t *resources = json_object();
    struct stack *stack = g_new(struct stack, 1);
    *stack = (struct stack){json_object(), g_ptr_array_new_null_terminated(1, g_free, TRUE),
                            .notes = g_ptr_array_new_with_free_func(g_free)};
    struct stack_reading reading = {
        request, &(struct template){root, request->parameters, .kept = kept}, resources, stack};
    if (find_deployed(&reading, error)) {
        read_resources(&reading);
        if (read_function(&reading, error))
            return stack;
    }
    stack_free(stack);
    return NULL;
}

struct stack *stack_read(const struct stack_request *request, GError **error)
{
    g_autoptr(GString) text = read_file(request->path, (size_t)TREE_MAX_MIB << 20);
    if (text)
        return stack_parse(request, text->str, text->len, error);
    error_set(error, ERROR_INPUT, "cannot read the template %s: %s", request->path,
              g_strerror(errno));
    return NULL;
}

void stack_free(struct stack *stack)
{
    if (!stack)
        return;
    json_decref(stack->keys);
    g_ptr_array_unref(stack->functions);
    g_ptr_array_unref(stack->notes);
    g_free(stack->disabled);
    g_free(stack->other_runtime);
    g_free(stack);
}
