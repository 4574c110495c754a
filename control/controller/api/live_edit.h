/*
 * The part of a change to a broker's configs that concerns live settings: its limits on
 * connections, and its listeners' stores. The rest is config_edit.h's.
 */
#pragma once

#include "control/controller/api/config_edit.h"

#define LIVE_CHANGES_MAX 256

struct live_change {
	const char *key; /* in small letters */
	const struct setting *setting;
	struct slice listener; /* null if the key names none */
	struct slice value;    /* null to delete */
};

struct live_edit {
	struct exchange *exchange;
	int32_t broker_id;
	bool replaces; /* whatever is not named is deleted */
	size_t count;
	struct live_change *changes;
};

/* Whether it can be changed live, and whether only the broker can tell if a value works. */
bool live_edit_takes(struct exchange *exchange, struct slice name);
bool live_edit_needs_vetting(struct exchange *exchange, struct slice name);

struct verdict live_edit_apply(struct live_edit *edit, struct slice name,
			       enum config_operation operation, struct slice value);

/* While the exchange is being vetted, this also tries the stores that the change leads to. */
void live_edit_propose(const struct live_edit *edit);
