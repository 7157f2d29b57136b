#include "reports/github.h"

#include "reports/terminal.h"

bool github_is_running(void)
{
    return g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") == 0;
}

/* The runner obeys "::name::" after a line's leading space, and the older "##[name]" anywhere. */
void github_disarm(GString *text)
{
    g_autoptr(GRegex) command =
        g_regex_new("^\\h*:\\K(?=:)|##\\K(?=\\[)", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *disarmed = g_regex_replace_literal(command, text->str, -1, 0, " ", 0, NULL);
    g_string_assign(text, disarmed);
}

static void append_encoded(GString *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            g_string_append_printf(out, "%%%02X", (unsigned)*text);
        else
            g_string_append_c(out, *text);
    }
}

static void append_property(GString *out, const char *name, const char *value)
{
    g_autoptr(GString) printable = g_string_new(NULL);
    text_append_printable(printable, value, TEXT_WHOLE);
    g_string_append_printf(out, "%s=", name);
    append_encoded(out, printable->str, "%:,");
}

static void end_annotation(GString *out, const char *title, char *message)
{
    append_property(out, "title", title);
    g_string_append(out, "::");
    append_encoded(out, g_strchomp(message), "%\n");
    g_string_append_c(out, '\n');
}

/* GitHub finds a file from the repository's root, wherever the step ran. */
static char *path_in_repository(const char *file)
{
    const char *workspace = g_getenv("GITHUB_WORKSPACE");
    g_autofree char *root = g_build_filename(workspace ? workspace : "", "/", NULL);
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    return g_strdup(workspace && g_str_has_prefix(path, root) ? path + strlen(root) : file);
}

void github_annotate(GString *out, const struct result *result)
{
    g_autofree char *path = path_in_repository(result->file);
    g_string_append(out, "::error ");
    append_property(out, "file", path);
    g_string_append_printf(out, ",line=%d,", MAX(result->line, 1));

    g_autoptr(GString) text = g_string_new(NULL);
    terminal_explain(&(struct page){.text = text}, result);
    end_annotation(out, result->name, text->str);
}

void github_annotate_shortfalls(GString *out, const struct suite *suite)
{
    g_autoptr(GString) text = g_string_new(NULL);
    terminal_shortfalls(&(struct page){.text = text}, suite);
    if (text->len == 0)
        return;
    g_string_append(out, "::error ");
    end_annotation(out, "Fault coverage", text->str);
}
