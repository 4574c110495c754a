#include "protocol/topic_name.h"

static bool is_name_character(uint8_t c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '.' || c == '_' || c == '-';
}

bool topic_name_is_legal(struct slice name)
{
	if (!name.size || name.size > TOPIC_NAME_MAX || slice_equal(name, SLICE(".")) ||
	    slice_equal(name, SLICE("..")))
		return false;
	for (size_t i = 0; i < name.size; i++)
		if (!is_name_character(name.data[i]))
			return false;
	return true;
}
