/* Any bytes can be a function's result or error, and a message never stays without a reason. */
#include "fakes/lambda/event.h"
#include "fakes/lambda/response.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    const char *text = (const char *)data;
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    struct event_record records[] = {{.id = "a"}, {.id = "b"}};
    bool kept[G_N_ELEMENTS(records)];
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        g_ptr_array_add(batch, &records[i]);

    g_autofree char *reason = response_read(text, size, true, batch, kept);
    g_assert(reason || !(kept[0] || kept[1]));
    g_free(response_read(text, size, false, batch, kept));
    g_assert(!kept[0] && !kept[1]);
    g_free(response_describe_error(text, size));
    return 0;
}
