#include "harness/cli/command.h"

static int run_report(const struct options *options, GError **error)
{
    if (!options->paths[0]) {
        error_set(error, ERROR_INPUT, "name the results files that `mishap run --json` wrote");
        return ERROR_INPUT;
    }
    struct report *report = report_new(&options->report, error);
    int status = ERROR_INPUT;
    if (report && report_add_files(report, options->paths, error))
        status = report_finish(report, error);
    report_free(report);
    return status;
}

const struct command command_report = {
    .name = "report",
    .arguments = "JSON...",
    .summary = "Merge the results of shards into one report",
    .examples = "Examples:\n"
                "  mishap report shard-*.json --junit junit.xml --html report.html\n"
                "  mishap report results.json --fault-coverage --min-fault-coverage 60\n",
    .groups = OPTIONS_REPORT,
    .run = run_report,
};
