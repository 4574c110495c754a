/* Turns what the log applies into images, and hands them to the publishers. */
#pragma once

#include "control/broker/history.h"
#include "control/control.h"
#include "control/quorum/quorum.h"

struct loader {
	const struct image *latest;    /* shows all that has been applied */
	const struct image *published; /* empty at first */
	struct list publishers;
	struct history *history; /* which it keeps up, if not NULL */
};

void loader_init(struct loader *loader, const struct settings *settings, struct history *history);
void loader_destroy(struct loader *loader);

struct quorum_machine loader_machine(struct loader *loader);

/* However many entries were applied since the last time, they make one delta. */
bool loader_publish(struct loader *loader);
