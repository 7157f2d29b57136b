#include "fakes/mysql/named_locks.h"

#include "fakes/mysql/tokens.h"

/* MySQL allows a name 64 characters. The odd spacing marks these parts as ours. */
#define BEFORE_NAME "RIGHT(CONCAT( "
#define AFTER_NAME " ,'@%s'),64)"

bool named_locks_mentioned(const char *text, size_t size)
{
    const char *end = text + size;
    for (const char *at = text; (at = memchr(at, '_', end - at)); at++) {
        if (end - at > 5 && g_ascii_strncasecmp(at, "_lock", 5) == 0)
            return true;
    }
    return false;
}

/* Moves past the opening parenthesis of the next call of one of the functions. */
static bool find_call(struct tokens *tokens, const char *functions)
{
    for (struct sql_token token; (token = tokens_next(tokens)).kind != SQL_TOKEN_END;) {
        if (sql_token_is(token, functions) && tokens_take(tokens, "("))
            return true;
    }
    return false;
}

/* Moves past the comma or parenthesis that ends an argument, and returns its place, or NULL. */
static const char *end_argument(struct tokens *tokens)
{
    size_t depth = 0;
    for (struct sql_token token; (token = tokens_next(tokens)).kind != SQL_TOKEN_END;) {
        if (depth == 0 && sql_token_is(token, ", )"))
            return token.text;
        depth += sql_token_is(token, "(") - sql_token_is(token, ")");
    }
    return NULL;
}

GString *named_locks_localize(const char *text, size_t size, bool plain_backslash,
                              const char *database)
{
    if (!named_locks_mentioned(text, size))
        return NULL;
    struct tokens tokens = tokens_over(text, size, plain_backslash);
    GString *local = NULL;
    const char *copied = text;
    while (find_call(&tokens, "get_lock release_lock is_free_lock is_used_lock")) {
        const char *name = tokens.lexer.at;
        const char *name_end = end_argument(&tokens);
        if (!name_end)
            break;
        local = g_string_append_len(local ?: g_string_new(NULL), copied, name - copied);
        g_string_append(local, BEFORE_NAME);
        g_string_append_len(local, name, name_end - name);
        g_string_append_printf(local, AFTER_NAME, database);
        copied = name_end;
    }
    return local ? g_string_append_len(local, copied, text + size - copied) : NULL;
}

void named_locks_restore(GString *text, const char *database)
{
    g_autofree char *after = g_strdup_printf(AFTER_NAME, database);
    g_string_replace(text, BEFORE_NAME, "", 0);
    g_string_replace(text, after, "", 0);
}

double named_locks_timeout(const char *text, size_t size, bool plain_backslash, GString **impatient)
{
    struct tokens tokens = tokens_over(text, size, plain_backslash);
    const char *comma = find_call(&tokens, "get_lock") ? end_argument(&tokens) : NULL;
    const char *close = comma ? end_argument(&tokens) : NULL;
    if (!close)
        return -1;
    g_autofree char *argument = g_strndup(comma + 1, close - comma - 1);
    const char *number = g_strstrip(g_strdelimit(argument, "'\"", ' '));
    char *rest;
    double seconds = g_ascii_strtod(number, &rest);
    if (*rest || rest == number || !(seconds >= 0))
        return -1;
    if (impatient) {
        *impatient = g_string_new_len(text, size);
        for (const char *at = comma + 1; at < close; at++) {
            if (g_ascii_isdigit(*at))
                (*impatient)->str[at - text] = '0';
        }
    }
    return seconds;
}
