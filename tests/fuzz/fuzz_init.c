/*
 * The input is a project's files, with a line "====" between them. Each is a line with its path,
 * and then its text. Whatever is recognised in them gives a starter that is valid YAML.
 */
#include "fakes/base/scratch.h"
#include "harness/init/recipe.h"
#include "harness/scenario/tree.h"

#include <stdint.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_file(const char *file)
{
    const char *text = strchrnul(file, '\n');
    g_autofree char *path = g_strdup_printf("./%.*s", (int)(text - file), file);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!strstr(path, "..") && g_mkdir_with_parents(folder, 0700) == 0)
        g_file_set_contents_full(path, text + (*text != '\0'), -1, G_FILE_SET_CONTENTS_NONE, 0600,
                                 NULL);
}

static void check_starter(const struct recipe *recipe)
{
    g_autofree char *starter = recipe_write(recipe, "..");
    struct tree *tree = tree_parse("starter.yaml", starter, strlen(starter));
    g_autoptr(GError) error = NULL;
    if (!tree_check(tree, &error))
        g_error("%s\n%s", error->message, starter);
    tree_free(tree);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    static struct scratch *scratch;
    scratch = scratch ?: scratch_new(NULL);
    g_autofree char *home = g_get_current_dir();
    g_autofree char *project = g_build_filename(scratch_path(scratch), "project", NULL);
    g_assert(g_mkdir_with_parents(project, 0700) == 0 && chdir(project) == 0);

    g_autofree char *input = g_strndup((const char *)data, size);
    g_auto(GStrv) files = g_strsplit(input, "\n====\n", -1);
    for (char **file = files; *file; file++)
        write_file(*file);
    g_autoptr(GPtrArray) recipes = recipe_find_all();

    g_assert(chdir(home) == 0 && scratch_remove_tree(project));
    for (guint i = 0; i < recipes->len; i++)
        check_starter(recipes->pdata[i]);
    return 0;
}
