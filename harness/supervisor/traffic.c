#include "harness/supervisor/traffic.h"

/* How often a call may be repeated with nothing new in between before it is detained. */
#define FREE_RECEIVES 100
#define FREE_RECEIVES_OF_A_POLLER 3 /* Once the worker is known to poll that way. */
#define FREE_REPEATS 1000

/* A shorter pause between repeats counts as none: a real round trip would take as long. */
#define PAUSE_MIN (20 * MILLISECOND)

/* A detained call goes ahead this long before the next timer, which may be its own timeout. */
#define MARGIN (2 * MILLISECOND)
#define STEP_MAX (5 * SECOND)

/* More calls than this at one instant are not work but a loop. */
#define CALLS_AT_AN_INSTANT 5000
#define CALLS_PER_MESSAGE 100

/* Failing calls are left to the check `storm`, which needs to see no time pass for them. */
#define FAILURES_AT_AN_INSTANT 5000

struct repeats {
    uint64_t round;
    int count; /* In that round. */
};

struct traffic {
    struct world *world;
    struct notes *notes;
    const struct journal *journal; /* Only to see that it was replaced. */
    size_t read;                   /* How far the journal has been read. */
    uint64_t messages;             /* Sent by the scenario. */

    /* Since the workers last waited of their own accord. */
    uint64_t calls, failures;

    uint64_t reported_call_id;
    int64_t last_call_ns; /* When a call last went ahead. */
    GHashTable *repeats;  /* By a hash of the call. */
    uint64_t round;       /* Goes up with anything new: a call not seen before, or an effect. */

    struct vclock *gate; /* Holds the detained calls. */
    bool is_poller;
    bool only_receives; /* Of the calls that are detained. */
    bool has_news;      /* Something has happened since the first of them was made. */
    int64_t spent_ns;   /* Charged to them in this round. */
};

struct traffic *traffic_new(struct world *world, struct notes *notes)
{
    struct traffic *traffic = g_new(struct traffic, 1);
    *traffic = (struct traffic){
        .world = world,
        .notes = notes,
        .repeats = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .gate = vclock_new(NULL, 0),
    };
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    if (!traffic)
        return;
    traffic_release(traffic);
    vclock_free(traffic->gate);
    g_hash_table_unref(traffic->repeats);
    g_free(traffic);
}

static bool is_detaining(const struct traffic *traffic)
{
    return vclock_next_ns(traffic->gate) != FOREVER;
}

static void start_round(struct traffic *traffic)
{
    traffic->round++;
    traffic->spent_ns = 0;
    traffic->has_news = true;
}

static void read_reply(struct traffic *traffic, const struct reply_record *reply)
{
    bool failed = reply->outcome.failed || reply->dropped;
    if (failed && traffic->failures++ < FAILURES_AT_AN_INSTANT)
        traffic->calls = 0;
    if (failed || reply->outcome.count > 0)
        start_round(traffic);
}

static void read_journal(struct traffic *traffic)
{
    const struct journal *journal = traffic->world->journal;
    if (traffic->journal != journal || traffic->read > journal_end(journal))
        traffic->read = 0;
    traffic->journal = journal;
    traffic->read = MAX(traffic->read, journal_first(journal));
    for (; traffic->read < journal_end(journal); traffic->read++) {
        const struct record *record = journal_at(journal, traffic->read);
        if (record->kind == RECORD_CALL)
            traffic->calls++;
        else if (record->kind == RECORD_REPLY)
            read_reply(traffic, &record->reply);
        else if (record->kind >= RECORD_SENT && record->kind <= RECORD_DROPPED)
            start_round(traffic);
        if (record->kind == RECORD_SENT && record->worker == NO_WORKER)
            traffic->messages++;
    }
}

bool traffic_made_progress(struct traffic *traffic)
{
    read_journal(traffic);
    bool called = traffic->reported_call_id != traffic->world->last_call_id;
    traffic->reported_call_id = traffic->world->last_call_id;
    return called && traffic->calls <= CALLS_AT_AN_INSTANT + CALLS_PER_MESSAGE * traffic->messages;
}

static guint hash_call(const struct request *request)
{
    guint hash = request->worker;
    const char *words[] = {request->name, request->queue, request->method, request->path};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        hash = hash * 31 + (words[i] ? g_str_hash(words[i]) : 0);
    for (size_t i = 0; i < MIN(request->text_size, 1024); i++)
        hash = hash * 31 + request->text[i];
    return hash;
}

static int count_repeat(struct traffic *traffic, const struct request *request)
{
    void *key = GUINT_TO_POINTER(hash_call(request));
    struct repeats *repeats = g_hash_table_lookup(traffic->repeats, key);
    if (!repeats) {
        if (g_hash_table_size(traffic->repeats) == CALLS_AT_AN_INSTANT)
            g_hash_table_remove_all(traffic->repeats);
        repeats = g_new0(struct repeats, 1);
        g_hash_table_insert(traffic->repeats, key, repeats);
        start_round(traffic);
    }
    if (repeats->round != traffic->round)
        *repeats = (struct repeats){.round = traffic->round};
    return ++repeats->count;
}

struct vclock *traffic_detain(struct traffic *traffic, const struct request *request)
{
    read_journal(traffic);
    traffic->last_call_ns = vclock_now_ns(traffic->world->clock);
    bool receives = request->target == TARGET_SQS && g_str_equal(request->name, "ReceiveMessage");
    int free_receives = traffic->is_poller ? FREE_RECEIVES_OF_A_POLLER : FREE_RECEIVES;
    if (count_repeat(traffic, request) <= (receives ? free_receives : FREE_REPEATS))
        return NULL;

    if (!is_detaining(traffic)) {
        traffic->has_news = false;
        traffic->only_receives = true;
    }
    traffic->only_receives &= receives;
    traffic->is_poller |= receives;
    if (traffic->spent_ns == 0)
        notes_add(traffic->notes, RECORD_NOTE, request->worker,
                  "the worker repeats %s with no pause, so each repeat now takes virtual time",
                  request->target == TARGET_SQL ? "a statement" : request->name);
    return traffic->gate;
}

void traffic_release(struct traffic *traffic)
{
    if (is_detaining(traffic))
        traffic->last_call_ns = vclock_now_ns(traffic->world->clock);
    vclock_advance(traffic->gate, 0);
}

/* Other repeats may be honest work, such as one lookup for each row, so theirs grow slowly. */
static int64_t step_ns(const struct traffic *traffic)
{
    int64_t step_ns = traffic->spent_ns / (traffic->only_receives ? 16 : 1000);
    return CLAMP(step_ns / MILLISECOND * MILLISECOND, MILLISECOND, STEP_MAX);
}

static void charge_detained(struct traffic *traffic)
{
    struct vclock *clock = traffic->world->clock;
    int64_t room_ns = vclock_next_ns(clock) - vclock_now_ns(clock) - MARGIN;
    if (traffic->has_news) {
        traffic_release(traffic);
    } else if (room_ns <= 0) {
        vclock_fire_next(clock);
        traffic->has_news = true;
    } else {
        int64_t span_ns = MIN(step_ns(traffic), room_ns);
        traffic->spent_ns += span_ns;
        vclock_advance(clock, span_ns);
        traffic_release(traffic);
    }
}

bool traffic_move_clock(struct traffic *traffic)
{
    read_journal(traffic);
    traffic->calls = traffic->failures = 0;
    if (is_detaining(traffic)) {
        charge_detained(traffic);
        return true;
    }
    struct vclock *clock = traffic->world->clock;
    if (vclock_next_ns(clock) - traffic->last_call_ns >= PAUSE_MIN)
        start_round(traffic);
    return vclock_fire_next(clock);
}
