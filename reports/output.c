#include "reports/output.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Such as /dev/null, /dev/stdout or a pipe, which a rename would replace with a plain file. */
static bool is_stream(const char *path)
{
    struct stat status;
    return g_str_equal(path, "/dev/stdout") || g_str_equal(path, "/dev/stderr") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* `mishap run --json orders.yaml` reads as if --json took no value. */
static bool is_scenario_file(const char *path)
{
    return g_regex_match_simple("\\.ya?ml$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
           g_file_test(path, G_FILE_TEST_EXISTS);
}

bool output_prepare(const char *option, const char *path, GError **error)
{
    if (!*path || g_str_has_suffix(path, "/") || g_file_test(path, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_INPUT, "%s needs the name of a file to write, not '%s'",
                         option, path);
    if (is_scenario_file(path))
        return error_set(error, ERROR_INPUT,
                         "%s would overwrite %s; give it the name of a file to write", option,
                         path);

    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(is_stream(path) ? path : folder, W_OK))
        return error_set(error, ERROR_INPUT, "%s: cannot write %s: %s", option, path,
                         g_strerror(errno));
    return true;
}

static bool write_stream(const char *path, const GString *text, GError **error)
{
    FILE *stream = fopen(path, "ae");
    bool written = stream && fwrite(text->str, 1, text->len, stream) == text->len;
    if (stream && fclose(stream) == 0 && written)
        return true;
    return error_set(error, ERROR_SETUP, "cannot write %s: %s", path, g_strerror(errno));
}

bool output_write(const char *path, const GString *text, int mode, GError **error)
{
    if (is_stream(path))
        return write_stream(path, text, error);

    /* Through a symbolic link, not over it. */
    g_autofree char *target = realpath(path, NULL);
    g_autoptr(GError) problem = NULL;
    if (g_file_set_contents_full(target ? target : path, text->str, text->len,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                 mode, &problem))
        return true;
    return error_set(error, ERROR_SETUP, "cannot write %s: %s", path, problem->message);
}

void output_remove(const char *path)
{
    if (!is_stream(path))
        unlink(path);
}
