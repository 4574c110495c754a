#include "base/settings/setting.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/text.h"

static int parse_boolean(const char *text, int64_t *value, struct error *error)
{
	bool flag = false;
	int result = text_parse_boolean(text, &flag, error);

	*value = flag;
	return result;
}

static int parse_ratio(const char *text, double *ratio, struct error *error)
{
	char *end;

	*ratio = strtod(text, &end);
	if (end == text || *end || !(*ratio >= 0 && *ratio <= 1))
		return error_set(error, -EINVAL, "'%.64s' is not a number from 0 to 1", text);
	return 0;
}

static int parse_choice(const char *const *choices, const char *text, int64_t *value,
			struct error *error)
{
	size_t count = 0;
	unsigned index = 0;

	while (choices[count])
		count++;
	int result = text_parse_choice(text, choices, count, &index, error);

	*value = index;
	return result;
}

static int parse_choices(const char *const *choices, const char *text, int64_t *bits,
			 struct error *error)
{
	char *copy = must_copy_text(text), *rest = *copy ? copy : NULL;
	int result = 0;

	*bits = 0;
	while (rest && !result) {
		int64_t index;

		result = parse_choice(choices, text_trim(strsep(&rest, ",")), &index, error);
		*bits |= INT64_C(1) << index;
	}
	free(copy);
	return result;
}

int setting_parse(const struct setting *setting, const char *text, union setting_value *value,
		  struct error *error)
{
	value->integer = 0;
	switch (setting->type) {
	case SETTING_BOOLEAN:
		return parse_boolean(text, &value->integer, error);
	case SETTING_INT:
	case SETTING_LONG:
		return text_parse_integer(text, setting->lowest, setting->highest, &value->integer,
					  error);
	case SETTING_RATIO:
		return parse_ratio(text, &value->ratio, error);
	case SETTING_CHOICE:
		return parse_choice(setting->choices, text, &value->integer, error);
	case SETTING_CHOICES:
		return parse_choices(setting->choices, text, &value->integer, error);
	default:
		return 0;
	}
}

/* With the fewest digits that read back the same. */
static void format_ratio(struct setting_text *out, double ratio)
{
	if (ratio == 0 || ratio == 1) {
		snprintf(out->text, sizeof(out->text), "%.1f", ratio);
		return;
	}
	for (int digits = 1; digits <= 17; digits++) {
		snprintf(out->text, sizeof(out->text), "%.*g", digits, ratio);
		if (strtod(out->text, NULL) == ratio)
			return;
	}
}

static void format_choices(struct setting_text *out, const char *const *choices, int64_t bits)
{
	for (unsigned i = 0; choices[i]; i++) {
		size_t used = strlen(out->text);

		if (bits >> i & 1)
			snprintf(out->text + used, sizeof(out->text) - used, "%s%s",
				 used ? "," : "", choices[i]);
	}
}

struct setting_text setting_format(const struct setting *setting, union setting_value value)
{
	struct setting_text out = {{0}};

	ASSERT(!setting_is_textual(setting));
	if (setting->type == SETTING_BOOLEAN)
		snprintf(out.text, sizeof(out.text), "%s", value.integer ? "true" : "false");
	else if (setting->type == SETTING_RATIO)
		format_ratio(&out, value.ratio);
	else if (setting->type == SETTING_CHOICE)
		format_choices(&out, setting->choices, INT64_C(1) << value.integer);
	else if (setting->type == SETTING_CHOICES)
		format_choices(&out, setting->choices, value.integer);
	else
		snprintf(out.text, sizeof(out.text), "%" PRId64, value.integer);
	return out;
}

void setting_store(const struct setting *setting, union setting_value value, void *base)
{
	if (setting->field == SETTING_NO_FIELD)
		return;

	void *field = (char *)base + setting->field;

	ASSERT(!setting_is_textual(setting));
	if (setting->type == SETTING_BOOLEAN)
		*(bool *)field = value.integer != 0;
	else if (setting->type == SETTING_RATIO)
		*(double *)field = value.ratio;
	else if (setting->type == SETTING_LONG)
		*(int64_t *)field = value.integer;
	else
		*(int32_t *)field = (int32_t)value.integer;
}
