/* Tables as CloudWatch and spreadsheets export them, with commas, semicolons or tabs. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct csv;

/* NULL unless the line is the header of a table of log events or of messages. */
struct csv *csv_from_header(const char *line, size_t size);
void csv_free(struct csv *csv);

bool csv_has_bodies(const struct csv *csv);

/* The size of the row that the text starts with, or 0 if it is empty or a quote never closes. */
size_t csv_row_size(const struct csv *csv, const char *text);

/* The row as a new object with the header's names as keys. */
json_t *csv_row(const struct csv *csv, const char *text);
