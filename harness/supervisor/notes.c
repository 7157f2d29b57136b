#include "harness/supervisor/notes.h"

struct notes {
    struct world *world;
    GHashTable *indexes; /* From a text to where it was last written. */
};

struct notes *notes_new(struct world *world)
{
    struct notes *notes = g_new(struct notes, 1);
    *notes = (struct notes){world, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return notes;
}

void notes_free(struct notes *notes)
{
    if (!notes)
        return;
    g_hash_table_unref(notes->indexes);
    g_free(notes);
}

static bool is_written(const struct notes *notes, enum record_kind kind, const char *text)
{
    size_t index = GPOINTER_TO_SIZE(g_hash_table_lookup(notes->indexes, text));
    if (index < journal_first(notes->world->journal) || index >= journal_end(notes->world->journal))
        return false;
    const struct record *record = journal_at(notes->world->journal, index);
    return record->kind == kind && g_str_equal(record->note.text, text);
}

void notes_add(struct notes *notes, enum record_kind kind, int worker, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (is_written(notes, kind, text))
        return;
    g_hash_table_insert(notes->indexes, g_strdup(text),
                        GSIZE_TO_POINTER(journal_end(notes->world->journal)));
    journal_note(notes->world->journal, kind, worker, "%s", text);
}
