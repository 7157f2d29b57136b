/* The page carries the results file, and its script draws whichever scenario is looked at. */
#include "reports/formats.h"

#include "fakes/core/embed.h"
#include "reports/terminal.h"

EMBED(html_theme, "reports/assets/theme.css");
EMBED(html_style, "reports/assets/report.css");
EMBED(html_dom_script, "reports/assets/dom.js");
EMBED(html_charts_script, "reports/assets/charts.js");
EMBED(html_report_script, "reports/assets/report.js");

/* For where scripts do not run: a mail preview, or Jenkins with its default policy. */
static void append_plain_text(GString *out, const struct suite *suite)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct page page = {.text = text};
    terminal_shortfalls(&page, suite);
    terminal_summary(&page, suite);
    page_end_line(&page);
    for (guint i = 0; i < suite->results->len; i++)
        terminal_result(&page, suite->results->pdata[i]);
    text_append_markup(out, text->str);
}

/* Only a "<" can end a script element early, and in JSON it is always inside a string. */
static void append_data(GString *out, const struct suite *suite)
{
    g_autoptr(GString) json = g_string_new(NULL);
    format_json(json, suite);
    for (const char *c = json->str; *c; c++) {
        if (*c == '<')
            g_string_append(out, "\\u003c");
        else
            g_string_append_c(out, *c);
    }
}

void format_html(GString *out, const struct suite *suite)
{
    g_string_append_printf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
        "<title>mishap: %zu passed, %zu failed</title>\n<style>\n%s%s</style>\n"
        "<body>\n<noscript><pre>",
        suite->counts[STATUS_PASSED], suite->results->len - suite->counts[STATUS_PASSED],
        html_theme, html_style);
    append_plain_text(out, suite);
    g_string_append(out, "</pre></noscript>\n<script id=\"results\" type=\"application/json\">");
    append_data(out, suite);
    g_string_append_printf(out, "</script>\n<script>\n%s%s%s</script>\n</html>\n", html_dom_script,
                           html_charts_script, html_report_script);
}
