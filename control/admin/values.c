/* Values for the JSON of replies and of the status. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "control/admin/admin.h"

json_t *admin_text(const char *text)
{
	json_t *string = json_string(text);

	if (string)
		return string;

	char *escaped = must_allocate(strlen(text) + 1, 4), *end = escaped;

	for (const uint8_t *at = (const uint8_t *)text; *at; at++)
		end += sprintf(end, *at < 0x80 ? "%c" : "\\x%02x", *at);
	string = json_string(escaped);
	free(escaped);
	return string;
}

void admin_add_count(json_t *object, const char *key, uint64_t count)
{
	count += (uint64_t)json_integer_value(json_object_get(object, key));
	json_object_set_new(object, key, json_integer((json_int_t)count));
}
