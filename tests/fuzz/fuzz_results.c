/* Any text is refused, or is a results file that can be shown in each format and read again. */
#include "reports/formats.h"
#include "reports/github.h"
#include "reports/merge.h"
#include "reports/terminal.h"
#include "reports/warnings.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct suite *read_results(const void *data, size_t size, GError **error)
{
    int fd = memfd_create("results", 0);
    g_assert(write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct suite *suite = merge_files((char *[]){path, NULL}, error);
    close(fd);
    return suite;
}

static void show(const struct suite *suite, bool verbose)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct page page = {.text = text, .verbose = verbose};
    for (guint i = 0; i < suite->results->len; i++)
        terminal_result(&page, suite->results->pdata[i]);
    for (guint i = 0; i < suite->explorations->len; i++)
        terminal_findings(&page, suite, suite->explorations->pdata[i]);
    terminal_remarks(&page, suite);
    terminal_coverage(&page, suite);
    terminal_shortfalls(&page, suite);
    terminal_summary(&page, suite);
    g_assert(!memchr(text->str, '\033', text->len));
    github_annotate(text, suite);
    format_junit(text, suite);
    format_html(text, suite);
    g_assert(g_utf8_validate(text->str, (gssize)text->len, NULL));
}

static void check_round_trip(const struct suite *suite)
{
    g_autoptr(GString) json = g_string_new(NULL);
    format_json(json, suite);
    g_autoptr(GError) error = NULL;
    struct suite *again = read_results(json->str, json->len, &error);
    if (!again)
        g_error("%s\n%s", error->message, json->str);
    suite_free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    struct suite *suite = read_results(data, size, NULL);
    if (!suite)
        return 0;
    if (size & 1)
        warnings_fail_sweeps(suite);
    suite_close(suite);
    show(suite, size & 2);
    check_round_trip(suite);
    suite_free(suite);
    return 0;
}
