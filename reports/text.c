#include "reports/text.h"

#include <inttypes.h>
#include <stdbool.h>

/* These break or reorder the line around them, or are not allowed in XML. */
static bool is_unsafe(gunichar c)
{
    return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) ||
           c == 0xfffe || c == 0xffff;
}

static void append_character(GString *out, gunichar c)
{
    if (!is_unsafe(c))
        g_string_append_unichar(out, c);
    else if (c == '\t')
        g_string_append(out, "    ");
    else if (c == '\n' || c == '\r')
        g_string_append(out, c == '\n' ? "\\n" : "\\r");
    else
        g_string_append_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
}

void text_append_printable(GString *out, const char *text, size_t limit)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *next = valid;
    for (size_t count = 0; *next && count < limit; count++, next = g_utf8_next_char(next))
        append_character(out, g_utf8_get_char(next));
    if (*next)
        g_string_append(out, "...");
}

char **text_split_lines(const char *text)
{
    char **lines = g_strsplit(text, "\n", -1);
    size_t count = 0;
    for (; lines[count]; count++)
        if (g_str_has_suffix(lines[count], "\r"))
            lines[count][strlen(lines[count]) - 1] = '\0';
    while (count > 0 && !*lines[count - 1])
        g_free(g_steal_pointer(&lines[--count]));
    return lines;
}

static void append_escaped(GString *out, const char *text)
{
    g_autoptr(GString) printable = g_string_new(NULL);
    text_append_printable(printable, text, TEXT_WHOLE);
    g_autofree char *escaped = g_markup_escape_text(printable->str, printable->len);
    g_string_append(out, escaped);
}

void text_append_attribute(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, " %s=\"", name);
    append_escaped(out, value);
    g_string_append_c(out, '"');
}

void text_append_markup(GString *out, const char *text)
{
    g_auto(GStrv) lines = text_split_lines(text);
    for (char **line = lines; *line; line++) {
        append_escaped(out, *line);
        g_string_append_c(out, '\n');
    }
}

void text_append_span(GString *out, int64_t ms)
{
    int64_t seconds = ms / 1000;
    int64_t minutes = seconds / 60;
    if (seconds == 0)
        g_string_append_printf(out, "%" PRId64 "ms", ms);
    else if (minutes == 0)
        g_string_append_printf(out, "%" PRId64 ".%" PRId64 "s", seconds, ms % 1000 / 100);
    else if (minutes < 60)
        g_string_append_printf(out, "%" PRId64 "m %" PRId64 "s", minutes, seconds % 60);
    else
        g_string_append_printf(out, "%" PRId64 "h %" PRId64 "m", minutes / 60, minutes % 60);
}
