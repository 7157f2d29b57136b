#include "fakes/sqs/message.h"

#include <glib.h>

/* The text is the parts in turn, each ended by a NUL. The body is last, so it is never walked. */
struct message *message_new(const struct contents *contents)
{
    const char *parts[] = {contents->group, contents->dedup,  contents->attributes,
                           contents->trace, contents->source, contents->body};
    size_t size = offsetof(struct message, text);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        size += (parts[i] ? strlen(parts[i]) : 0) + 1;

    struct message *message = g_malloc(size);
    *message = (struct message){0};
    char *end = message->text;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        end = g_stpcpy(end, parts[i] ? parts[i] : "") + 1;
    return message;
}

static const char *next_part(const char **text)
{
    const char *part = *text;
    *text += strlen(part) + 1;
    return *part ? part : NULL;
}

struct contents message_contents(const struct message *message)
{
    const char *text = message->text;
    struct contents contents;
    contents.group = next_part(&text);
    contents.dedup = next_part(&text);
    contents.attributes = next_part(&text);
    contents.trace = next_part(&text);
    contents.source = next_part(&text);
    contents.body = text;
    return contents;
}

const char *message_group(const struct message *message)
{
    return message->text;
}
