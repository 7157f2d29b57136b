#include "fakes/mysql/sql_text.h"

#include "fakes/mysql/tokens.h"

static struct tokens read_text(struct span text)
{
    return tokens_over(text.bytes, text.size, false);
}

static bool may_be_compound(struct tokens tokens)
{
    if (tokens_take(&tokens, "begin"))
        return tokens_take(&tokens, "not");
    if (tokens_take(&tokens, "create alter")) {
        struct sql_token token;
        do
            token = tokens_next(&tokens);
        while (token.kind != SQL_TOKEN_END &&
               !sql_token_is(token, "; table view index procedure function trigger event package"));
        return sql_token_is(token, "procedure function trigger event package");
    }
    return sql_token_is(tokens_next(&tokens), "if case loop while repeat for declare") ||
           tokens_take(&tokens, ":");
}

static const char *find_semicolon(struct span text, bool plain_backslash)
{
    struct tokens tokens = tokens_over(text.bytes, text.size, plain_backslash);
    if (!memchr(text.bytes, ';', text.size) || may_be_compound(tokens))
        return NULL;
    for (struct sql_token token; (token = tokens_next(&tokens)).kind != SQL_TOKEN_END;) {
        if (*token.text == ';' && !tokens.in_version)
            return token.text;
    }
    return NULL;
}

struct span sql_text_cut(struct span *rest, bool plain_backslash)
{
    struct span first = *rest;
    const char *end = first.bytes + first.size;
    const char *semicolon = find_semicolon(first, plain_backslash);
    *rest = (struct span){end, 0};
    if (!semicolon)
        return first;

    /* The server ignores semicolons and spaces at the end of a query. */
    while (end > semicolon && (end[-1] == ';' || g_ascii_isspace(end[-1])))
        end--;
    const char *next = semicolon + 1;
    while (next < end && g_ascii_isspace(*next))
        next++;
    if (next < end)
        *rest = (struct span){next, end - next};
    first.size = semicolon - first.bytes;
    return first;
}

bool sql_text_starts(struct span text, const char *words)
{
    struct tokens tokens = read_text(text);
    return sql_token_is(tokens_next(&tokens), words);
}

/* Whether the text has the word, which is given in lower case, even as part of another. */
static bool mentions(struct span text, const char *word)
{
    size_t size = strlen(word);
    for (size_t i = 0; i + size <= text.size; i++) {
        if ((text.bytes[i] | 0x20) == (*word | 0x20) &&
            g_ascii_strncasecmp(text.bytes + i, word, size) == 0)
            return true;
    }
    return false;
}

enum time_use sql_text_time_use(struct span text)
{
    struct tokens tokens = read_text(text);
    struct sql_token first = tokens_next(&tokens);
    if (!sql_token_is(first, "select"))
        return sql_token_is(first, "begin start commit rollback savepoint release show get")
                   ? TIME_UNUSED
                   : TIME_USED;
    /* A few of the time functions need no parentheses. */
    bool may_call = memchr(text.bytes, '(', text.size) || mentions(text, "localtime");
    if (!memchr(text.bytes, '_', text.size))
        return may_call ? TIME_USED : TIME_UNLIKELY;
    if ((mentions(text, "_count") || mentions(text, "_rows")) &&
        tokens_include(text.bytes, text.size, "row_count warning_count error_count found_rows"))
        return TIME_UNUSED;
    return may_call || mentions(text, "current_") || mentions(text, "utc_") ? TIME_USED
                                                                            : TIME_UNLIKELY;
}

static int64_t read_number(struct sql_token token)
{
    g_autofree char *digits = g_strndup(token.text, token.size);
    guint64 number;
    return g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT32, &number, NULL) ? (int64_t)number
                                                                                 : -1;
}

uint32_t sql_text_kill_target(struct span text)
{
    struct tokens tokens = read_text(text);
    if (!tokens_take(&tokens, "kill"))
        return 0;
    tokens_take(&tokens, "hard soft");
    int64_t id = tokens_take(&tokens, "query") ? read_number(tokens_next(&tokens)) : 0;
    return MAX(id, 0);
}

int64_t sql_text_own_timeout(struct span text)
{
    struct tokens tokens = read_text(text);
    bool sets = sql_token_is(tokens_peek(&tokens), "set");
    for (struct sql_token token; (token = tokens_next(&tokens)).kind != SQL_TOKEN_END;) {
        bool found = sql_token_is(token, "wait") ||
                     (sets && sql_token_is(token, "innodb_lock_wait_timeout lock_wait_timeout") &&
                      tokens_take(&tokens, "="));
        int64_t seconds = found ? read_number(tokens_peek(&tokens)) : -1;
        if (seconds >= 0)
            return seconds;
    }
    return -1;
}
