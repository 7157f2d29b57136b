/* The frame of mishap's web pages: each is one file, and loads nothing from anywhere else. */
#pragma once

#include <glib.h>

/* Up to the start of the body, with assets/theme.css ahead of the page's own style. */
void web_begin(GString *out, const char *title, const char *style);

/* The rest, with assets/dom.js ahead of the page's own script. */
void web_end(GString *out, const char *script);
