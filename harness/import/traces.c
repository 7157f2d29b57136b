#include "harness/import/traces.h"

#include "harness/import/diagnose.h"
#include "harness/import/innodb.h"

/* How far apart the lines about one failure can be. */
#define NEAR_MS 50
#define NEAR_RECORDS 300

/* A statement that is logged ahead of its error is logged just ahead. */
#define LEAD_LINES 3

#define MAX_WORDINGS 16
#define MAX_ATTEMPTS 100
#define LONGEST_STATEMENT 8192

/* Where a line was. */
struct place {
    int64_t line; /* Counting the lines taken. */
    int64_t record;
    int64_t at_ms;
    unsigned stream;
};

/* A subject that is waiting for its failure. */
struct lead {
    enum target target;
    char *subject;
    struct place place;
};

/* The failure that later lines may still add to. */
struct in_hand {
    struct symptom failure; /* FAIL_NONE if there is none. */
    int64_t at_ms;
    int64_t attempts;
    char *hint;
    struct place last;
    size_t indent;
    guint wordings[MAX_WORDINGS];
    int wording_count;
    bool trace_goes_on;
    bool in_aftermath;
};

struct traces {
    struct matcher *matcher;
    struct incident *incident;
    struct innodb *innodb;
    struct place here;
    int64_t last_used_record;

    struct in_hand hand;
    struct lead lead;
    struct lead hint;

    /* A statement of several lines. */
    const struct recogniser *open_row;
    GString *open_statement;
    int64_t open_record;
    size_t margin;
};

struct traces *traces_new(struct matcher *matcher, struct incident *incident)
{
    struct traces *traces = g_new0(struct traces, 1);
    traces->matcher = matcher;
    traces->incident = incident;
    traces->innodb = innodb_new(incident);
    traces->open_statement = g_string_new(NULL);
    return traces;
}

void traces_free(struct traces *traces)
{
    if (!traces)
        return;
    traces_flush(traces);
    innodb_free(traces->innodb);
    g_string_free(traces->open_statement, TRUE);
    g_free(traces);
}

static bool is_near(const struct traces *traces, const struct place *place)
{
    const struct place *here = &traces->here;
    if (here->stream != place->stream || ABS(here->record - place->record) > NEAR_RECORDS)
        return false;
    return here->at_ms == NO_STAMP || place->at_ms == NO_STAMP ||
           ABS(here->at_ms - place->at_ms) <= NEAR_MS;
}

static bool holds(const struct traces *traces, enum target target)
{
    const struct in_hand *hand = &traces->hand;
    return hand->failure.fail != FAIL_NONE && hand->failure.target == target &&
           is_near(traces, &hand->last);
}

static void count_failure(struct traces *traces)
{
    struct in_hand *hand = &traces->hand;
    if (!hand->failure.subject)
        hand->failure.subject = g_steal_pointer(&hand->hint);
    if (hand->failure.fail != FAIL_NONE)
        incident_add_failure(traces->incident, &hand->failure, hand->at_ms, hand->attempts);
    g_free(hand->failure.subject);
    g_free(hand->hint);
    *hand = (struct in_hand){0};
}

static void set_lead(struct traces *traces, struct lead *lead, enum target target, char *subject)
{
    g_free(lead->subject);
    *lead = (struct lead){target, subject, traces->here};
}

static char *take_lead(struct traces *traces, struct lead *lead, enum target target, int lines)
{
    bool fits = lead->target == target && is_near(traces, &lead->place) &&
                traces->here.line - lead->place.line <= lines;
    return fits ? g_steal_pointer(&lead->subject) : NULL;
}

/* Takes ownership of the subject. */
static void take_subject(struct traces *traces, enum target target, char *subject)
{
    struct symptom *failure = &traces->hand.failure;
    if (!subject)
        return;
    if (holds(traces, target) && !failure->subject)
        failure->subject = subject;
    else if (holds(traces, target) && strcmp(failure->subject, subject) == 0)
        g_free(subject);
    else
        set_lead(traces, &traces->lead, target, subject);
}

static void close_statement(struct traces *traces)
{
    if (traces->open_row)
        take_subject(traces, TARGET_SQL, diagnose_subject(TARGET_SQL, traces->open_statement->str));
    traces->open_row = NULL;
}

static bool continue_statement(struct traces *traces, const struct line *line)
{
    if (!traces->open_row)
        return false;
    const char *text = line->text + (line->is_stamped ? strnlen(line->text, traces->margin) : 0);
    struct match match;
    bool matches = ABS(line->record - traces->open_record) <= STATEMENT_RECORDS &&
                   (traces->margin > 0 || !line->is_stamped) &&
                   matcher_continue(traces->matcher, traces->open_row, text, &match);
    if (matches)
        g_string_append_printf(traces->open_statement, "\n%s", match.subject);
    if (!matches || !match.open || traces->open_statement->len > LONGEST_STATEMENT)
        close_statement(traces);
    if (matches)
        match_clear(&match);
    return matches;
}

/* A hash of the line's words, less those with digits: times, ids and attempt numbers. */
static guint wording_of(const char *text)
{
    guint hash = 0;
    while (*text) {
        guint word = 0;
        bool has_digit = false;
        for (; *text && !strchr(" \t=,", *text); text++) {
            has_digit |= *text >= '0' && *text <= '9';
            word = word * 33 + (guchar)*text;
        }
        if (word && !has_digit)
            hash = hash * 31 + word;
        text += *text != '\0';
    }
    return hash;
}

static size_t indent_of(const struct line *line)
{
    return strspn(line->text, " \t");
}

/* Whether the line names the failure in hand again, rather than a new one of the same kind. */
static bool is_echo(const struct traces *traces, const struct line *line, const char *subject)
{
    const struct in_hand *hand = &traces->hand;
    if (subject && hand->failure.subject && strcmp(subject, hand->failure.subject) != 0)
        return false;
    if ((line->of_event && line->record == hand->last.record) || strstr(line->text, "Caused by") ||
        (!line->is_stamped && indent_of(line) > hand->indent))
        return true;

    /* A program words each failure as it did the last, and each mention of one differently. */
    guint wording = wording_of(line->text);
    for (int i = 0; i < hand->wording_count; i++)
        if (hand->wordings[i] == wording)
            return false;
    return line->at_ms != NO_STAMP || hand->trace_goes_on || indent_of(line) > 0 ||
           ABS(line->record - hand->last.record) <= 1;
}

/* Takes ownership of the failure's subject. */
static void take_failure(struct traces *traces, const struct line *line, struct symptom failure)
{
    struct in_hand *hand = &traces->hand;
    bool is_close = holds(traces, failure.target);
    bool is_alike = is_close && symptom_is_alike(&hand->failure, &failure);
    if (is_close && !is_alike && hand->in_aftermath) {
        g_free(failure.subject);
        return;
    }
    if (!is_alike || !is_echo(traces, line, failure.subject)) {
        count_failure(traces);
        *hand = (struct in_hand){failure, line->at_ms, .attempts = 1, .indent = indent_of(line)};
        hand->hint = take_lead(traces, &traces->hint, failure.target, NEAR_RECORDS);
        if (!failure.subject)
            hand->failure.subject = take_lead(traces, &traces->lead, failure.target, LEAD_LINES);
    } else {
        take_subject(traces, failure.target, failure.subject);
    }
    hand->last = traces->here;
    hand->trace_goes_on = false;
    if (hand->wording_count < MAX_WORDINGS)
        hand->wordings[hand->wording_count++] = wording_of(line->text);
}

/* What one line says: its first match of each of these kinds. */
struct reading {
    struct match failure;
    struct match subject;
    int64_t attempts;
    bool is_used;
};

static void take_hint(struct traces *traces, const struct match *match)
{
    enum target target = match->row->target;
    if (!holds(traces, target) || traces->hand.trace_goes_on)
        set_lead(traces, &traces->hint, target, g_strdup(match->subject));
    else if (!traces->hand.hint)
        traces->hand.hint = g_strdup(match->subject);
}

static void take_match(struct traces *traces, const struct line *line, struct match *match,
                       struct reading *reading)
{
    enum clue clue = match->row->clue;
    struct match *slot = clue == CLUE_FAILURE   ? &reading->failure
                         : clue == CLUE_SUBJECT ? &reading->subject
                                                : NULL;
    if (slot && !slot->row) {
        *slot = *match;
        return;
    }
    if (clue == CLUE_HINT)
        take_hint(traces, match);
    else if (clue == CLUE_ATTEMPTS)
        reading->attempts = MIN(match->n, MAX_ATTEMPTS) + match->row->code;
    else if (clue >= CLUE_PARTY)
        reading->is_used |= innodb_take(traces->innodb, line, match);
    traces->hand.trace_goes_on |= clue == CLUE_TRACE;
    traces->hand.in_aftermath |= clue == CLUE_AFTERMATH;
    match_clear(match);
}

static void take_reading(struct traces *traces, const struct line *line, struct reading *reading)
{
    const struct match *named = &reading->subject;
    enum target target = named->row ? named->row->target : TARGET_SQL;
    g_autofree char *subject = named->open ? NULL : diagnose_subject(target, named->subject);

    struct symptom failure;
    if (reading->failure.row && diagnose_failure(&reading->failure, &failure, traces->incident)) {
        failure.subject = diagnose_subject(failure.target, reading->failure.subject);
        if (!failure.subject && failure.target == target)
            failure.subject = g_steal_pointer(&subject);
        take_failure(traces, line, failure);
        reading->is_used = true;
    }
    reading->is_used |= named->row && holds(traces, target);
    take_subject(traces, target, g_steal_pointer(&subject));
    if (named->open) {
        traces->open_row = named->row;
        traces->open_record = line->record;
        traces->margin = line->is_stamped && !reading->failure.row ? named->start : 0;
        g_string_assign(traces->open_statement, named->subject);
    }
    if (holds(traces, TARGET_SQS))
        traces->hand.attempts = MAX(traces->hand.attempts, reading->attempts);
}

void traces_take(struct traces *traces, const struct line *line)
{
    traces->here = (struct place){traces->here.line + 1, line->record, line->at_ms, line->stream};
    struct reading reading = {
        .is_used = innodb_take_statement(traces->innodb, line) || continue_statement(traces, line),
    };
    marks candidates =
        reading.is_used ? 0 : matcher_candidates(traces->matcher, line->text, strlen(line->text));
    if (candidates) {
        for (struct match match; matcher_next(traces->matcher, &candidates, line->text, &match);)
            take_match(traces, line, &match, &reading);
        take_reading(traces, line, &reading);
        match_clear(&reading.failure);
        match_clear(&reading.subject);
    }
    if (reading.is_used && line->record != traces->last_used_record) {
        traces->incident->records_used++;
        traces->last_used_record = line->record;
    }
}

void traces_flush(struct traces *traces)
{
    close_statement(traces);
    count_failure(traces);
    innodb_flush(traces->innodb);
    g_clear_pointer(&traces->lead.subject, g_free);
    g_clear_pointer(&traces->hint.subject, g_free);
}
