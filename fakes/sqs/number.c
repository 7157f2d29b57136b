#include "fakes/sqs/number.h"

#include <glib.h>

/* Sets `digits` to the significant ones, and *point to how many of them precede the point. */
static bool split(const char *text, GString *digits, int64_t *point)
{
    text += *text == '+' || *text == '-';
    size_t whole = strspn(text, G_CSET_DIGITS);
    g_string_append_len(digits, text, (gssize)whole);
    text += whole;
    if (*text == '.') {
        size_t fraction = strspn(++text, G_CSET_DIGITS);
        g_string_append_len(digits, text, (gssize)fraction);
        text += fraction;
    }

    gint64 exponent = 0;
    if (digits->len == 0 ||
        (*text && (g_ascii_tolower(*text) != 'e' ||
                   !g_ascii_string_to_signed(text + 1, 10, INT_MIN, INT_MAX, &exponent, NULL))))
        return false;

    size_t leading = strspn(digits->str, "0");
    g_string_erase(digits, 0, (gssize)leading);
    while (digits->len > 0 && digits->str[digits->len - 1] == '0')
        g_string_truncate(digits, digits->len - 1);
    *point = digits->len > 0 ? (int64_t)whole - (int64_t)leading + exponent : 1;
    return true;
}

bool number_parse(const char *text, struct number *number)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    int64_t point;
    if (!split(text, digits, &point))
        return false;
    *number = (struct number){digits->len, point - 1};
    return true;
}

char *number_without_exponent(const char *text)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    int64_t point;
    if (!strpbrk(text, "eE") || !split(text, digits, &point))
        return g_strdup(text);

    for (; point < 1; point++)
        g_string_prepend_c(digits, '0');
    while ((int64_t)digits->len < point)
        g_string_append_c(digits, '0');
    if ((int64_t)digits->len > point)
        g_string_insert_c(digits, point, '.');
    return g_strconcat(*text == '-' ? "-" : "", digits->str, NULL);
}
