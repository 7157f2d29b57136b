#include "fakes/mysql/named_locks.h"

#include "fakes/mysql/tokens.h"

/* MySQL allows a name 64 characters. The odd spacing marks these parts as ours. */
#define BEFORE_NAME "RIGHT(CONCAT( "
#define AFTER_NAME " ,'@%s'),64)"

/*
 * A wait that the injector times on the virtual clock is stretched, so that the server does not end
 * it on the real one. No wait stays none, and a year keeps the number in range.
 */
#define BEFORE_WAIT "LEAST(1000*( "
#define AFTER_WAIT " ),31536000)"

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

/* True if the next argument is a number, or a parameter that will be filled in with one. */
static bool is_plain_wait(struct tokens tokens)
{
    struct sql_token token;
    do
        token = tokens_next(&tokens);
    while (token.kind != SQL_TOKEN_END &&
           (g_ascii_isdigit(*token.text) || sql_token_is(token, ". ?")));
    return sql_token_is(token, ")");
}

struct rewrite {
    GString *out;
    const char *copied;
};

/* Puts text round the next argument. False if that has no end. */
static bool wrap_argument(struct rewrite *rewrite, struct tokens *tokens, const char *before,
                          const char *after)
{
    const char *start = tokens->lexer.at;
    const char *end = end_argument(tokens);
    if (!end)
        return false;
    rewrite->out = rewrite->out ?: g_string_new(NULL);
    g_string_append_len(rewrite->out, rewrite->copied, start - rewrite->copied);
    g_string_append(rewrite->out, before);
    g_string_append_len(rewrite->out, start, end - start);
    g_string_append(rewrite->out, after);
    rewrite->copied = end;
    return true;
}

GString *named_locks_localize(const char *text, size_t size, bool plain_backslash,
                              const char *database)
{
    if (!named_locks_mentioned(text, size))
        return NULL;
    struct tokens tokens = tokens_over(text, size, plain_backslash);
    bool timed = sql_token_is(tokens_peek(&tokens), "select do set");
    g_autofree char *after_name = g_strdup_printf(AFTER_NAME, database);
    struct rewrite rewrite = {.copied = text};
    while (find_call(&tokens, "get_lock release_lock is_free_lock is_used_lock") &&
           wrap_argument(&rewrite, &tokens, BEFORE_NAME, after_name)) {
        if (*rewrite.copied != ',')
            continue;
        if (timed && is_plain_wait(tokens))
            wrap_argument(&rewrite, &tokens, BEFORE_WAIT, AFTER_WAIT);
        timed = false;
    }
    return rewrite.out
               ? g_string_append_len(rewrite.out, rewrite.copied, text + size - rewrite.copied)
               : NULL;
}

void named_locks_restore(GString *text, const char *database)
{
    g_autofree char *after = g_strdup_printf(AFTER_NAME, database);
    g_string_replace(text, BEFORE_NAME, "", 0);
    g_string_replace(text, after, "", 0);
    g_string_replace(text, BEFORE_WAIT, "", 0);
    g_string_replace(text, AFTER_WAIT, "", 0);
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
