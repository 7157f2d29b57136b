/* Words as people type them. A list of words ends with NULL. */
#pragma once

#include <stdbool.h>

#define NO_WORD (-1)

/* Letter case, spaces, `_` and `-` do not count: "lock wait" is "LOCK_WAIT" and "lockWait". */
bool word_is(const char *text, const char *word);

/* The index of the word that the text is, or NO_WORD. */
int word_find(const char *text, const char *const *words);

/* True if the text is the word but for a slip or two of the hand. */
bool word_is_near(const char *text, const char *word);

/* `did you mean "times"?` if one is near, else what the choices are. The caller frees it. */
char *word_advice(const char *text, const char *const *words);
