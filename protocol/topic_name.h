/* What a topic may be called. */
#pragma once

#include "base/bytes.h"

#define TOPIC_NAME_MAX 249

/* By Kafka's rules, which also make the name safe in a path. */
bool topic_name_is_legal(struct slice name);
