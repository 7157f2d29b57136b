/* The table of sites against faults. Sites stand on the right, where a long one does no harm. */
#include "reports/terminal.h"

#define SITE_CHARACTERS 72

static const struct {
    char mark;
    enum ink ink;
} CELLS[] = {
    [COVER_IMPOSSIBLE] = {' ', INK_PLAIN},
    [COVER_MISSED] = {'.', INK_FAINT},
    [COVER_HIT] = {'+', INK_GOOD},
    [COVER_FAILED] = {'X', INK_BAD},
};

static void put_cell(struct page *page, enum cover cover)
{
    page_put(page, CELLS[cover].ink, " %c", CELLS[cover].mark);
}

/* A staircase, because the names side by side would not fit on a line. */
static void put_columns(struct page *page, const GPtrArray *faults)
{
    for (guint column = 0; column < faults->len; column++) {
        page_put(page, INK_PLAIN, " ");
        for (guint i = 0; i < column; i++)
            page_put(page, INK_FAINT, " |");
        page_put(page, INK_PLAIN, " %s", (const char *)faults->pdata[column]);
        page_end_line(page);
    }
}

static void put_row(struct page *page, const struct coverage_row *row)
{
    page_put(page, INK_PLAIN, " ");
    for (guint column = 0; column < row->cells->len; column++)
        put_cell(page, g_array_index(row->cells, enum cover, column));
    page_put(page, INK_FAINT, "  %2zu/%-2zu  ", row->hit, row->possible);
    text_append_printable(page->text, row->site, page->verbose ? TEXT_WHOLE : SITE_CHARACTERS);
    page_end_line(page);
}

static void put_key(struct page *page)
{
    page_put(page, INK_PLAIN, " ");
    put_cell(page, COVER_HIT);
    page_put(page, INK_FAINT, " hit  ");
    put_cell(page, COVER_FAILED);
    page_put(page, INK_FAINT, " hit in a run that failed  ");
    put_cell(page, COVER_MISSED);
    page_put(page, INK_FAINT, " never hit");
    page_end_line(page);
}

void terminal_coverage(struct page *page, const struct suite *suite)
{
    for (guint i = 0; i < suite->coverage->len; i++) {
        const struct coverage *coverage = suite->coverage->pdata[i];
        if (i > 0)
            page_end_line(page);
        page_put(page, INK_BOLD, "Fault coverage of %s: %d%% (%zu of %zu)", coverage->worker,
                 coverage_percent(coverage), coverage->hit, coverage->possible);
        page_end_line(page);
        put_columns(page, coverage->faults);
        for (guint row = 0; row < coverage->rows->len; row++)
            put_row(page, coverage->rows->pdata[row]);
        if (coverage->rows->len > 0)
            put_key(page);
    }
}

void terminal_shortfalls(struct page *page, const struct suite *suite)
{
    for (guint i = 0; i < suite->coverage->len; i++) {
        if (!suite_falls_short(suite, suite->coverage->pdata[i]))
            continue;
        g_autofree char *shortfall = suite_describe_shortfall(suite, suite->coverage->pdata[i]);
        page_put(page, INK_BAD, "  FAIL  ");
        page_put(page, INK_PLAIN, "%s", shortfall);
        page_end_line(page);
    }
}
