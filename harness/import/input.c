#include "harness/import/input.h"

#include "harness/import/csv.h"
#include "harness/import/json_split.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#define BUFFER_SIZE (4 * INPUT_MAX_RECORD)
#define BOM "\xEF\xBB\xBF"

/* A spreadsheet's title and notes may come before the header. */
#define LAST_HEADER_LINE 20

struct input {
    gzFile file;
    char *buffer;
    const char *at; /* What is unread. It is a C string: NULs in the file become spaces. */
    const char *end;
    bool ended;
    const char *trouble;

    int64_t lines;
    struct csv *csv; /* Once a header has been seen. */
    struct json_split json;
};

struct input *input_open(const char *path, GError **error)
{
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    int fd = is_folder ? -1 : strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (fd < 0) {
        error_set(error, ERROR_INPUT, "%s: %s", path,
                  is_folder ? "it is a folder; name the logs in it" : g_strerror(errno));
        return NULL;
    }
    struct input *input = g_new0(struct input, 1);
    input->file = gzdopen(fd, "rb");
    gzbuffer(input->file, 1 << 17);
    input->at = input->end = input->buffer = g_malloc(BUFFER_SIZE + 1);
    return input;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    gzclose(input->file);
    csv_free(input->csv);
    g_free(input->buffer);
    g_free(input);
}

/* Sees to it that the longest record is in the buffer whole. */
static void fill(struct input *input)
{
    size_t kept = (size_t)(input->end - input->at);
    if (input->ended || kept >= INPUT_MAX_RECORD)
        return;
    memmove(input->buffer, input->at, kept);
    char *fresh = input->buffer + kept;
    size_t size = gzfread(fresh, 1, BUFFER_SIZE - kept, input->file);
    input->ended = size < BUFFER_SIZE - kept;
    input->at = input->buffer;
    input->end = fresh + size;
    fresh[size] = '\0';

    for (char *nul = fresh; (nul = memchr(nul, '\0', (size_t)(input->end - nul)));) {
        *nul = ' ';
        input->trouble = "has NUL bytes; if it is UTF-16 or an archive, convert it to UTF-8 text";
    }
    int problem;
    gzerror(input->file, &problem);
    if (problem != Z_OK)
        input->trouble = "is damaged or cut short, and was read only in part";
}

static void cut_line(struct input *input, struct input_record *record)
{
    *record = (struct input_record){INPUT_TEXT, input->at, strcspn(input->at, "\r\n")};
    if (++input->lines <= LAST_HEADER_LINE)
        input->csv = csv_from_header(record->text, record->size);
}

static void skip_line_end(struct input *input)
{
    input->at += strspn(input->at, "\r");
    input->at += *input->at == '\n';
}

bool input_next(struct input *input, struct input_record *record)
{
    for (;;) {
        fill(input);
        if (*input->at == *BOM && strncmp(input->at, BOM, strlen(BOM)) == 0)
            input->at += strlen(BOM);
        if (input->at == input->end)
            return false;

        const char *start = input->at;
        size_t size = input->csv ? csv_row_size(input->csv, start)
                                 : json_split_next(&input->json, &input->at);
        if (size > 0)
            *record = (struct input_record){input->csv ? INPUT_CSV : INPUT_JSON, input->at, size};
        else if (input->at != start)
            continue;
        else if (input->csv)
            *record = (struct input_record){INPUT_TEXT, start, strcspn(start, "\r\n")};
        else
            cut_line(input, record);
        input->at += record->size;
        skip_line_end(input);
        return true;
    }
}

json_t *input_decode(const struct input *input, const struct input_record *record)
{
    if (record->form == INPUT_TEXT)
        return NULL;
    g_autofree char *text = g_utf8_make_valid(record->text, (gssize)record->size);
    return record->form == INPUT_CSV
               ? csv_row(input->csv, text)
               : json_loads(text, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

bool input_has_bodies(const struct input *input)
{
    return input->csv && csv_has_bodies(input->csv);
}

const char *input_trouble(const struct input *input)
{
    return input->trouble;
}
