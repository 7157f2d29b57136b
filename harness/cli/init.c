#include "fakes/core/embed.h"
#include "harness/cli/command.h"

#include <errno.h>
#include <stdio.h>

EMBED(starter, "harness/cli/assets/starter.yaml");

/* Where `mishap run` looks when it is given no path. */
#define DEFAULT_FOLDER "scenarios"
#define DEFAULT_NAME "starter.yaml"

static bool create_starter(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return error_set(error, ERROR_INPUT, "cannot make the folder %s: %s", folder,
                         g_strerror(errno));

    FILE *file = fopen(path, "wxe");
    if (!file && errno == EEXIST)
        return error_set(error, ERROR_INPUT,
                         "%s exists and was left as it is; to write another, name it: "
                         "mishap init %s/other.yaml",
                         path, folder);
    if (!file)
        return error_set(error, ERROR_INPUT, "cannot write %s: %s", path, g_strerror(errno));

    bool written = fputs(starter, file) != EOF;
    if (fclose(file) == 0 && written)
        return true;
    error_set(error, ERROR_SETUP, "cannot write %s: %s", path, g_strerror(errno));
    remove(path);
    return false;
}

static int init(const struct options *options, GError **error)
{
    const char *named = options->paths[0] ? options->paths[0] : DEFAULT_FOLDER;
    if (options->paths[0] && options->paths[1])
        return error_set(error, ERROR_INPUT, "init writes one file, but was given several");

    g_autofree char *lower = g_ascii_strdown(named, -1);
    if (g_str_has_suffix(lower, ".json"))
        return error_set(error, ERROR_INPUT, "the starter is YAML; give it a name ending in .yaml");
    bool is_file = g_str_has_suffix(lower, ".yaml") || g_str_has_suffix(lower, ".yml");
    g_autofree char *path = is_file ? g_strdup(named) : g_build_filename(named, DEFAULT_NAME, NULL);
    if (!create_starter(path, error))
        return ERROR_INPUT;

    printf("Wrote %s\nRun it, then edit it to name your own worker:\n  mishap run %s\n", path,
           path);
    return 0;
}

const struct command command_init = {
    .name = "init",
    .arguments = "[PATH]",
    .summary = "Write a commented starter scenario",
    .examples = "Examples:\n"
                "  mishap init                      # writes " DEFAULT_FOLDER "/" DEFAULT_NAME "\n"
                "  mishap init tests/orders.yaml\n",
    .run = init,
};
