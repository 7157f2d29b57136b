/* The values of Number attributes: decimals too long for any machine type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct number {
    size_t precision;  /* Significant digits. */
    int64_t magnitude; /* The power of ten of the first of them; 0 for zero. */
};

/* Reads "-12", "0.5", ".5" or "1.5E+3", with nothing around it. */
bool number_parse(const char *text, struct number *number);

/* For a number of modest magnitude: "1.5e3" gives "1500". Any other form is copied as it is. */
char *number_without_exponent(const char *text);
