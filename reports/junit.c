#include "reports/formats.h"

#include "reports/terminal.h"

#include <inttypes.h>

struct totals {
    size_t tests;
    size_t failures;
    size_t errors;
    int64_t wall_ms;
};

/* By hand, because %f follows the locale. */
static void append_time(GString *out, int64_t ms)
{
    g_string_append_printf(out, " time=\"%" PRId64 ".%03" PRId64 "\"", ms / 1000, ms % 1000);
}

static void append_totals(GString *out, const char *name, const struct totals *totals)
{
    text_append_attribute(out, "name", name);
    g_string_append_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"", totals->tests,
                           totals->failures, totals->errors);
    append_time(out, totals->wall_ms);
}

/* Jenkins reads this as package.Class, and would list every file as the class "yaml". */
static char *class_name(const char *file)
{
    char *name = g_strdup(file + strspn(file, "./"));
    char *extension = strrchr(name, '.');
    if (extension && !strchr(extension, '/'))
        *extension = '\0';
    return g_strdelimit(name, "/", '.');
}

/* One element for all the failures: most readers show only the first. */
static void append_problem(GString *out, const struct result *result)
{
    const char *element = result->status == STATUS_ERROR ? "error" : "failure";
    g_string_append_printf(out, "      <%s", element);
    if (result->failures->len > 0) {
        const struct failure *first = result->failures->pdata[0];
        g_autofree char *cause = g_strndup(first->message, strcspn(first->message, "\r\n"));
        text_append_attribute(out, "type", first->check);
        text_append_attribute(out, "message", cause);
    }
    g_string_append_c(out, '>');

    g_autoptr(GString) text = g_string_new(NULL);
    terminal_result(&(struct page){.text = text}, result);
    text_append_markup(out, text->str);
    g_string_append_printf(out, "</%s>\n", element);
}

static void append_output(GString *out, const struct result *result)
{
    bool with_output = result->status != STATUS_PASSED && *result->output;
    if (!with_output && result->notes->len == 0)
        return;
    g_string_append(out, "      <system-out>");
    for (guint i = 0; i < result->notes->len; i++) {
        g_string_append(out, "note: ");
        text_append_markup(out, result->notes->pdata[i]);
    }
    if (with_output)
        text_append_markup(out, result->output);
    g_string_append(out, "</system-out>\n");
}

static void append_case(GString *out, const struct result *result)
{
    g_autofree char *class = class_name(result->file);
    g_string_append(out, "    <testcase");
    text_append_attribute(out, "classname", class);
    text_append_attribute(out, "name", result->name);
    append_time(out, result->wall_ms);
    g_string_append(out, ">\n");
    if (result->status != STATUS_PASSED)
        append_problem(out, result);
    append_output(out, result);
    g_string_append(out, "    </testcase>\n");
}

/* Appends the results that share a file with the first, and returns how many they are. */
static size_t append_file(GString *out, struct result **results, size_t count)
{
    const char *file = results[0]->file;
    struct totals totals = {0};
    for (; totals.tests < count && g_str_equal(results[totals.tests]->file, file); totals.tests++) {
        const struct result *result = results[totals.tests];
        totals.failures += result->status == STATUS_FAILED;
        totals.errors += result->status == STATUS_ERROR;
        totals.wall_ms += MIN(result->wall_ms, INT64_MAX - totals.wall_ms);
    }

    g_string_append(out, "  <testsuite");
    append_totals(out, file, &totals);
    text_append_attribute(out, "file", file);
    g_string_append(out, ">\n");
    for (size_t i = 0; i < totals.tests; i++)
        append_case(out, results[i]);
    g_string_append(out, "  </testsuite>\n");
    return totals.tests;
}

/* The threshold is a test of each worker, so that a red run never comes with a green report. */
static struct totals append_threshold(GString *out, const struct suite *suite)
{
    if (suite->min_fault_percent == 0 || suite->coverage->len == 0)
        return (struct totals){0};

    struct totals totals = {.tests = suite->coverage->len};
    g_autoptr(GPtrArray) cases = g_ptr_array_new_with_free_func(result_free);
    for (guint i = 0; i < suite->coverage->len; i++) {
        const struct coverage *coverage = suite->coverage->pdata[i];
        g_ptr_array_add(cases, result_new(coverage->worker, "fault coverage", 0));
        if (suite_falls_short(suite, coverage)) {
            g_autofree char *shortfall = suite_describe_shortfall(suite, coverage);
            result_fail(cases->pdata[i], "coverage", "%s", shortfall);
            totals.failures++;
        }
    }
    append_file(out, (struct result **)cases->pdata, cases->len);
    return totals;
}

void format_junit(GString *out, const struct suite *suite)
{
    g_autoptr(GString) threshold = g_string_new(NULL);
    struct totals totals = append_threshold(threshold, suite);
    totals.tests += suite->results->len;
    totals.failures += suite->counts[STATUS_FAILED];
    totals.errors += suite->counts[STATUS_ERROR];
    totals.wall_ms = suite->wall_ms;

    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites");
    append_totals(out, "mishap", &totals);
    g_string_append(out, ">\n");
    struct result **results = (struct result **)suite->results->pdata;
    for (size_t done = 0; done < suite->results->len;)
        done += append_file(out, results + done, suite->results->len - done);
    g_string_append_printf(out, "%s</testsuites>\n", threshold->str);
}
