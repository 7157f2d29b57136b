#include "fakes/lambda/bootstrap.h"

#include "fakes/core/embed.h"

EMBED(python_bootstrap, "fakes/lambda/assets/bootstrap.py");
EMBED(node_bootstrap, "fakes/lambda/assets/bootstrap.js");

char **lambda_bootstrap_argv(const struct lambda_spec *spec)
{
    /* Lambda's task root is read-only, and its log is not buffered. */
    const char *python[] = {"python3", "-B", "-u", "-c", python_bootstrap, NULL};
    const char *node[] = {"node", "-e", node_bootstrap, NULL};

    g_assert(spec->runtime != LAMBDA_CUSTOM);
    return g_strdupv((char **)(spec->runtime == LAMBDA_PYTHON ? python : node));
}

char **bootstrap_environment(const struct lambda_spec *spec, uint16_t port, const char *dir,
                             char **environment)
{
    g_autofree char *address = g_strdup_printf("127.0.0.1:%u", port);
    const char *variables[][2] = {
        {"AWS_LAMBDA_RUNTIME_API", address},
        {"AWS_LAMBDA_FUNCTION_NAME", LAMBDA_FUNCTION_NAME},
        {"AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"},
        {"AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"},
        {"AWS_LAMBDA_LOG_GROUP_NAME", "/aws/lambda/" LAMBDA_FUNCTION_NAME},
        {"AWS_LAMBDA_LOG_STREAM_NAME", "mishap"},
        {"AWS_LAMBDA_INITIALIZATION_TYPE", "on-demand"},
        {"AWS_SESSION_TOKEN", "mishap"},
        {"LAMBDA_TASK_ROOT", dir},
        {"LAMBDA_RUNTIME_DIR", dir},
        {"_HANDLER", spec->handler ? spec->handler : "bootstrap"},
        {"TZ", ":UTC"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        environment = g_environ_setenv(environment, variables[i][0], variables[i][1], TRUE);
    return environment;
}
