/*
 * jansson keeps neither line numbers nor the spelling of numbers. So it checks the text and decodes
 * its strings, and a walk over the tokens, which are then known to be valid, builds the tree.
 */
#include "harness/scenario/tree.h"

#include <jansson.h>

#define BOM "\xEF\xBB\xBF"

static bool is_json(struct tree *tree, const char *text, size_t size, bool required)
{
    json_error_t problem;
    json_t *value = json_loadb(text, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    json_decref(value);
    if (value || !required)
        return value != NULL;

    int line = MAX(problem.line, 1);
    if (json_error_code(&problem) == json_error_stack_overflow)
        tree_fail(tree, line, "nesting is deeper than the limit of %d levels", TREE_MAX_DEPTH);
    else if (json_error_code(&problem) == json_error_invalid_utf8)
        tree_fail(tree, line, "this is not UTF-8 text; save the file as UTF-8");
    else if (size == 0)
        tree_fail(tree, line, "the file is empty");
    else
        tree_fail(tree, line, "not valid JSON: %s%s", problem.text,
                  g_str_has_suffix(problem.text, "'/'") ? "; JSON has no comments, but YAML does"
                                                        : "");
    return false;
}

/* These return the token's length. */

static size_t add_string(struct tree *tree, const char *token, int line)
{
    size_t size = 1;
    while (token[size] != '"')
        size += token[size] == '\\' ? 2 : 1;
    size++;
    json_t *string = json_loadb(token, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    tree_add_scalar(tree, NODE_QUOTED, json_string_value(string), json_string_length(string), line);
    json_decref(string);
    return size;
}

static size_t add_literal(struct tree *tree, const char *token, int line)
{
    size_t size = 1;
    while (g_ascii_isalnum(token[size]) || strchr("+-.", token[size]))
        size++;
    tree_add_scalar(tree, NODE_PLAIN, token, size, line);
    return size;
}

bool tree_read_json(struct tree *tree, const char *text, size_t size, bool required)
{
    const char *end = text + size;
    if (size >= strlen(BOM) && memcmp(text, BOM, strlen(BOM)) == 0)
        text += strlen(BOM);
    if (!is_json(tree, text, (size_t)(end - text), required))
        return false;

    int line = 1;
    for (const char *at = text; at < end && !tree_failed(tree); at++) {
        if (*at == '\n')
            line++;
        else if (*at == '{' || *at == '[')
            tree_open(tree, *at == '{' ? NODE_MAP : NODE_LIST, line);
        else if (*at == '}' || *at == ']')
            tree_close(tree);
        else if (*at == '"')
            at += add_string(tree, at, line) - 1;
        else if (g_ascii_isalnum(*at) || *at == '-')
            at += add_literal(tree, at, line) - 1;
    }
    return true;
}
