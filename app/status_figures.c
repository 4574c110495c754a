#include "app/status_figures.h"

#include <string.h>

#include "base/histogram.h"

json_t *figure_at(json_t *object, const char *path)
{
	size_t length = strcspn(path, ".");
	json_t *member = json_object_getn(object, path, length);

	return path[length] ? figure_at(member, path + length + 1) : member;
}

double figure_number(json_t *object, const char *path)
{
	return json_number_value(figure_at(object, path));
}

const char *figure_text(json_t *object, const char *path)
{
	return json_string_value(figure_at(object, path)) ?: "";
}

double figure_growth(json_t *now, json_t *before, const char *path)
{
	return figure_number(now, path) - figure_number(before, path);
}

json_t *figure_row(json_t *rows, json_t *like, const char *key)
{
	size_t index;
	json_t *row;

	json_array_foreach(rows, index, row)
		if (json_equal(json_object_get(row, key), json_object_get(like, key)))
			return row;
	return NULL;
}

static json_t *cell_scaled(double value, double step, const char *const *units)
{
	size_t unit = 0;

	for (; value >= step && units[unit + 1]; unit++)
		value /= step;
	return json_sprintf("%.*f%s", value < 100 && (unit > 0 || value > (int)value), value,
			    units[unit]);
}

json_t *cell_count(double count)
{
	static const char *const units[] = {"", "k", "M", "G", "T", NULL};

	return cell_scaled(count, 1000, units);
}

json_t *cell_bytes(double bytes)
{
	static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", NULL};

	return cell_scaled(bytes, 1024, units);
}

json_t *cell_share(double part, double whole)
{
	return whole > 0 ? json_sprintf("%.0f%%", 100 * part / whole) : json_null();
}

static json_t *cell_duration(double us)
{
	static const char *const units[] = {" us", " ms", " s", NULL};

	return cell_scaled(us, 1000, units);
}

json_t *cell_quantile(json_t *now, json_t *before, double share)
{
	double count = figure_growth(now, before, "count"), below = 0;

	for (size_t i = 0; count > 0 && i + 1 < HISTOGRAM_BUCKETS; i++) {
		below += json_number_value(json_array_get(figure_at(now, "buckets"), i)) -
			 json_number_value(json_array_get(figure_at(before, "buckets"), i));
		if (below >= share * count)
			return cell_duration((double)histogram_bound_us(i));
	}
	return count > 0 ? json_string("longer") : json_null();
}
