/*
 * YAML values in flow style. libyaml's emitter is not used: it writes no comments, and leaves text
 * such as "null" or "5" unquoted.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends text that reads back as the same text, quoted only if it must be. */
void flow_text(GString *out, const char *text);

/* Appends "key: ", after ", " unless the key is the first since a `{`. */
void flow_key(GString *out, const char *key);

/* Appends "key:" for a block map that is indented by two spaces. */
void flow_block_key(GString *out, const char *key);

/* These append a key and its value, unless that is NULL or the usual one. */
void flow_text_entry(GString *out, const char *key, const char *text);
void flow_duration_entry(GString *out, const char *key, int64_t ns, int64_t usual_ns);

/* Appends ", " unless the item is the first since a `[`. */
void flow_item(GString *out);

void flow_texts(GString *out, char *const *texts);
void flow_duration(GString *out, int64_t ns);

/* Appends a body as a map or a list if that gives the same bytes again, and else as text. */
void flow_body(GString *out, const char *body);

/* Appends any text as whole lines of comment, each after `indent`. */
void flow_comment(GString *out, const char *indent, const char *text);
