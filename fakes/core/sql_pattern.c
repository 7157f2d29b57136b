#include "fakes/core/error.h"
#include "fakes/core/sql.h"
#include "fakes/core/sql_lexer.h"

#include <stdint.h>

struct sql_pattern {
    GRegex *regex;
    char **pieces; /* Otherwise: what must occur in the normalized statement, in order. */
};

static bool is_quote(char c)
{
    return c == '\'' || c == '"';
}

/*
 * Writes the token's words, each followed by a space: at most two bytes for each of its own. With
 * `stars`, a star that touches a word stays part of it.
 */
static char *put_words(char *out, struct sql_token token, bool stars)
{
    bool in_word = false;
    for (size_t i = 0; i < token.size; i++) {
        char c = token.text[i];
        bool word_char = sql_is_word_char(c) || (stars && c == '*');
        if (in_word && !word_char)
            *out++ = ' ';
        in_word = word_char;
        if (word_char) {
            *out++ = (char)(g_ascii_isupper(c) ? c + ('a' - 'A') : c);
        } else if ((unsigned char)c > ' ' && c != '`') {
            *out++ = (char)(is_quote(c) ? '\'' : c);
            *out++ = ' ';
        }
    }
    if (in_word)
        *out++ = ' ';
    return out;
}

static void normalize(const char *text, size_t size, bool stars, GString *out)
{
    g_string_set_size(out, 2 * size + 1);
    char *at = out->str;
    *at++ = ' ';
    struct sql_lexer lexer = {text, text + size};
    bool open_word = false;
    for (struct sql_token token; (token = sql_next(&lexer)).kind != SQL_TOKEN_END;) {
        bool word = stars && (token.kind == SQL_TOKEN_WORD || *token.text == '*');
        if (word && open_word && !token.spaced)
            at--;
        open_word = word;
        at = put_words(at, token, stars);
    }
    g_string_truncate(out, at - out->str);
}

void sql_normalize(const char *text, size_t size, GString *out)
{
    normalize(text, size, false, out);
}

static GRegex *compile_regex(const char *pattern, size_t size, GError **error)
{
    g_autofree char *inner = g_strndup(pattern + 1, size - 2);
    g_autoptr(GError) cause = NULL;
    GRegex *regex = g_regex_new(inner, G_REGEX_RAW | G_REGEX_CASELESS | G_REGEX_DOTALL, 0, &cause);
    if (!regex)
        error_set(error, ERROR_INPUT, "%s is not a valid regular expression: %s", pattern,
                  cause->message);
    return regex;
}

static char **compile_words(const char *pattern, size_t size, GError **error)
{
    g_autoptr(GString) words = g_string_new(NULL);
    normalize(pattern, size, true, words);
    if (words->len > 1)
        return g_strsplit(words->str, "*", -1);
    error_set(error, ERROR_INPUT,
              "the SQL pattern has no words; write some, such as UPDATE totals, or \"*\" for all");
    return NULL;
}

struct sql_pattern *sql_pattern_new(const char *pattern, GError **error)
{
    struct sql_pattern compiled = {0};
    size_t size = strlen(pattern);
    if (size > 2 && pattern[0] == '/' && pattern[1] != '*' && pattern[size - 1] == '/')
        compiled.regex = compile_regex(pattern, size, error);
    else
        compiled.pieces = compile_words(pattern, size, error);
    return compiled.regex || compiled.pieces ? g_memdup2(&compiled, sizeof compiled) : NULL;
}

void sql_pattern_free(struct sql_pattern *pattern)
{
    if (!pattern)
        return;
    g_clear_pointer(&pattern->regex, g_regex_unref);
    g_strfreev(pattern->pieces);
    g_free(pattern);
}

bool sql_pattern_matches(const struct sql_pattern *pattern, const char *text, size_t size,
                         const GString *words)
{
    if (pattern->regex)
        return g_regex_match_full(pattern->regex, text, (gssize)size, 0, 0, NULL, NULL);

    const char *at = words->str;
    for (char **piece = pattern->pieces; *piece; piece++) {
        at = strstr(at, *piece);
        if (!at)
            return false;
        /* A star may stand for nothing, and then its neighbours share one space. */
        size_t length = strlen(*piece);
        at += length - (length > 0 && at[length - 1] == ' ');
    }
    return true;
}

/* Counts only words with a space on both sides, so that a piece of a pattern can be given too. */
guint64 sql_words_mask(const char *words)
{
    guint64 mask = 0;
    guint hash = 0;
    for (const char *at = words + strcspn(words, " "); *at; at++) {
        if (*at != ' ') {
            hash = hash * 31 + (unsigned char)*at;
        } else if (hash) {
            mask |= UINT64_C(1) << hash % 61;
            hash = 0;
        }
    }
    return mask;
}

guint64 sql_pattern_mask(const struct sql_pattern *pattern)
{
    guint64 mask = 0;
    for (char **piece = pattern->pieces; piece && *piece; piece++)
        mask |= sql_words_mask(*piece);
    return mask;
}
