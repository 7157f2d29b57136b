/* Any text is refused with a line, or loads as scenarios that the writer keeps as they are. */
#include "harness/scenario/load.h"
#include "harness/scenario/write.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Large counts and schema files take time, and would have the fuzzer read what it pleases. */
static bool is_cheap(const uint8_t *data, size_t size)
{
    static GRegex *costly;
    if (!costly)
        costly = g_regex_new("s[ _-]*c[ _-]*h[ _-]*e[ _-]*m|c[ _-]*o[ _-]*u.*[\\d_]{4}",
                             G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return !g_regex_match_full(costly, (const char *)data, (gssize)size, 0, 0, NULL, NULL);
}

static void check_round_trip(const struct scenario *scenario)
{
    g_autofree char *written = scenario_write(scenario, ".", scenario->name);
    g_autoptr(GPtrArray) again = g_ptr_array_new_with_free_func(scenario_free);
    g_autoptr(GError) error = NULL;
    if (!scenario_load_text("fuzz.yaml", written, strlen(written), again, &error))
        g_error("%s\n%s", error->message, written);
    g_autofree char *rewritten = scenario_write(again->pdata[0], ".", scenario->name);
    g_assert_cmpstr(written, ==, rewritten);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    if (!is_cheap(data, size))
        return 0;
    g_autoptr(GPtrArray) scenarios = g_ptr_array_new_with_free_func(scenario_free);
    g_autoptr(GError) error = NULL;
    if (!scenario_load_text("fuzz.yaml", (const char *)data, size, scenarios, &error))
        g_assert(g_str_has_prefix(error->message, "fuzz.yaml:") &&
                 g_utf8_validate(error->message, -1, NULL));
    for (guint i = 0; i < scenarios->len; i++)
        check_round_trip(scenarios->pdata[i]);
    return 0;
}
