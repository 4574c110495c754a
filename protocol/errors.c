#include "protocol/errors.h"

/* The codes start at -1. */
#define SLOT(code) ((size_t)(code) + 1)

static const struct description {
	const char *name;
	bool retriable;
} descriptions[] = {
#define X(name, code, retriable) [SLOT(code)] = {#name, retriable},
	KAFKA_ERRORS(X)
#undef X
};

static struct description describe(int code)
{
	if (SLOT(code) < ARRAY_SIZE(descriptions) && descriptions[SLOT(code)].name)
		return descriptions[SLOT(code)];
	return (struct description){"UNRECOGNISED", false};
}

const char *kafka_error_name(int code)
{
	return describe(code).name;
}

bool kafka_error_retriable(int code)
{
	return describe(code).retriable;
}
