/* Reads figures from a status, and words them for a person. Each cell is a new JSON string. */
#pragma once

#include <jansson.h>

/* The member at a path of keys with dots between, or NULL. */
json_t *figure_at(json_t *object, const char *path);

/* These two give 0 and "" for what is missing. */
double figure_number(json_t *object, const char *path);
const char *figure_text(json_t *object, const char *path);

/* How much a figure has grown since `before`, which may be NULL. */
double figure_growth(json_t *now, json_t *before, const char *path);

/* The row that has the same `key` as `like`, or NULL. */
json_t *figure_row(json_t *rows, json_t *like, const char *key);

json_t *cell_count(double count);
json_t *cell_bytes(double bytes);
json_t *cell_share(double part, double whole);

/* The bound of the bucket that this share of a histogram's growth is below. */
json_t *cell_quantile(json_t *now, json_t *before, double share);
