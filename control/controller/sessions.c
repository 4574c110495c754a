#include "control/controller/sessions.h"

#include <stdlib.h>

#include "base/check.h"

struct session *sessions_get(struct sessions *sessions, int32_t broker_id)
{
	struct hash_link *link = hash_table_find(&sessions->table, (uint32_t)broker_id);

	if (link)
		return CONTAINER_OF(link, struct session, link);

	struct session *session = must_allocate(1, sizeof(*session));

	hash_table_insert(&sessions->table, &session->link, (uint32_t)broker_id);
	return session;
}

void sessions_clear(struct sessions *sessions)
{
	hash_table_for_each(at, &sessions->table) {
		hash_table_remove(&sessions->table, at);
		free(CONTAINER_OF(at, struct session, link));
	}
	hash_table_destroy(&sessions->table);
	*sessions = (struct sessions){0};
}
