#include "harness/scenario/words.h"

#include <glib.h>

#define LONGEST_WORD 64
#define MOST_CHOICES_SHOWN 40

static const char *skip_separators(const char *text)
{
    while (*text == ' ' || *text == '_' || *text == '-')
        text++;
    return text;
}

bool word_is(const char *text, const char *word)
{
    for (;; text++, word++) {
        text = skip_separators(text);
        word = skip_separators(word);
        if (g_ascii_tolower(*text) != g_ascii_tolower(*word))
            return false;
        if (!*text)
            return true;
    }
}

int word_find(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (word_is(text, words[i]))
            return i;
    return NO_WORD;
}

struct folded {
    char text[LONGEST_WORD + 1];
    int size;
};

static struct folded fold(const char *text)
{
    struct folded folded = {0};
    while (*(text = skip_separators(text)) && folded.size < LONGEST_WORD)
        folded.text[folded.size++] = g_ascii_tolower(*text++);
    return folded;
}

/* How many letters must be added, dropped, changed or swapped with a neighbour. */
static int slips(const struct folded *a, const struct folded *b)
{
    int cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= a->size; i++) {
        for (int j = 0; j <= b->size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (a->text[i - 1] != b->text[j - 1]);
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a->text[i - 1] == b->text[j - 2] &&
                a->text[i - 2] == b->text[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a->size][b->size];
}

bool word_is_near(const char *text, const char *word)
{
    struct folded a = fold(text);
    struct folded b = fold(word);
    return slips(&a, &b) <= (b.size > 5 ? 2 : 1);
}

static const char *nearest(const char *text, const char *const *words)
{
    struct folded typed = fold(text);
    const char *best = NULL;
    int fewest = INT_MAX;
    for (; *words; words++) {
        struct folded word = fold(*words);
        int count = slips(&typed, &word);
        bool holds = MIN(typed.size, word.size) >= 3 &&
                     (strstr(typed.text, word.text) || strstr(word.text, typed.text));
        if (count < fewest && (holds || count <= (MAX(typed.size, word.size) + 2) / 3)) {
            best = *words;
            fewest = count;
        }
    }
    return best;
}

char *word_advice(const char *text, const char *const *words)
{
    const char *near = nearest(text, words);
    if (near)
        return g_strdup_printf("did you mean \"%s\"?", near);
    if (!words[0])
        return g_strdup("the scenario has none");

    GString *advice = g_string_new(words[1] ? "use one of " : "use ");
    for (int i = 0; words[i] && i <= MOST_CHOICES_SHOWN; i++)
        g_string_append_printf(advice, "%s%s", i ? ", " : "",
                               i < MOST_CHOICES_SHOWN ? words[i] : "...");
    return g_string_free(advice, FALSE);
}
