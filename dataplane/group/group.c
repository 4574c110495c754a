#include "dataplane/group/group.h"

#include <stdio.h>
#include <stdlib.h>

#include "dataplane/group/classic/classic.h"
#include "dataplane/group/consumer/consumer.h"
#include "dataplane/group/offsets/offsets.h"
#include "dataplane/group/records.h"

struct group *group_find(const struct groups *groups, struct slice id)
{
	hash_table_for_each_match(link, &groups->by_id, slice_hash(id)) {
		struct group *group = CONTAINER_OF(link, struct group, by_id);

		if (slice_equal(group->id, id))
			return group;
	}
	return NULL;
}

struct group *group_find_or_add(struct groups *groups, struct slice id)
{
	struct group *group = group_find(groups, id);

	if (group)
		return group;
	group = machine_allocate(groups->host, 1, sizeof(*group));
	group->groups = groups;
	machine_keep(groups->host, &group->id, id);
	list_init(&group->members);
	group_reset(group, false);
	hash_table_insert(&groups->by_id, &group->by_id, slice_hash(id));
	list_append(&groups->all, &group->link);
	return group;
}

void group_reset(struct group *group, bool is_consumer)
{
	if (group->is_consumer)
		consumer_clear(group);
	else
		classic_clear(group);
	group->is_consumer = is_consumer;
	group->classic = (struct classic_group){.changed_ms = -1};
	group->consumer =
		(struct consumer_group){.epoch = FIRST_EPOCH, .target_epoch = FIRST_EPOCH};
}

void group_free(struct group *group)
{
	struct machine_host *host = group_host(group);

	group_reset(group, false);
	offsets_clear(group);
	hash_table_destroy(&group->members_by_id);
	hash_table_destroy(&group->members_by_instance);
	hash_table_remove(&group->groups->by_id, &group->by_id);
	link_remove(&group->link);
	machine_free(host, group->id.data);
	machine_free(host, group);
}

void group_free_if_blank(struct group *group)
{
	if (!group->is_consumer && !group->classic.recorded && group->offsets.count == 0)
		group_free(group);
}

void group_retire(struct group *group, bool is_consumer)
{
	if (group->is_consumer) {
		write_group_record(group, KEY_TARGET_EPOCH, NULL);
		write_group_record(group, KEY_GROUP_EPOCH, NULL);
	} else {
		write_group_record(group, KEY_CLASSIC_GROUP, NULL);
	}
	group_reset(group, is_consumer);
}

void group_delete(struct group *group)
{
	hash_table_for_each(link, &group->offsets)
		offset_delete(CONTAINER_OF(link, struct offset, link));
	group_retire(group, false);
	group_free(group);
}

struct member *member_find(const struct group *group, struct slice id)
{
	hash_table_for_each_match(link, &group->members_by_id, slice_hash(id)) {
		struct member *member = CONTAINER_OF(link, struct member, by_id);

		if (slice_equal(member->id, id))
			return member;
	}
	return NULL;
}

struct member *member_find_static(const struct group *group, struct slice instance_id)
{
	if (!instance_id.data)
		return NULL;
	hash_table_for_each_match(link, &group->members_by_instance, slice_hash(instance_id)) {
		struct member *member = CONTAINER_OF(link, struct member, by_instance);

		if (slice_equal(member->instance_id, instance_id))
			return member;
	}
	return NULL;
}

int16_t member_identify(const struct group *group, struct slice id, struct slice instance_id,
			struct member **member)
{
	*member =
		instance_id.data ? member_find_static(group, instance_id) : member_find(group, id);
	if (!*member)
		return KAFKA_UNKNOWN_MEMBER_ID;
	return slice_equal((*member)->id, id) ? KAFKA_NONE : KAFKA_FENCED_INSTANCE_ID;
}

static void name_member(struct member *member, struct slice id)
{
	machine_keep(group_host(member->group), &member->id, id);
	hash_table_insert(&member->group->members_by_id, &member->by_id, slice_hash(member->id));
}

struct member *member_add(struct group *group, struct slice id, size_t size)
{
	struct member *member = machine_allocate(group_host(group), 1, size);

	member->group = group;
	name_member(member, id);
	list_append(&group->members, &member->link);
	group_charge(group);
	return member;
}

void member_rename(struct member *member, struct slice id)
{
	hash_table_remove(&member->group->members_by_id, &member->by_id);
	name_member(member, id);
}

void member_set_instance(struct member *member, struct slice instance_id)
{
	struct hash_table *table = &member->group->members_by_instance;

	if (member->instance_id.data)
		hash_table_remove(table, &member->by_instance);
	machine_keep(group_host(member->group), &member->instance_id, instance_id);
	if (instance_id.data)
		hash_table_insert(table, &member->by_instance, slice_hash(member->instance_id));
}

void member_set_client(struct member *member, struct slice client_id, struct slice client_host)
{
	machine_keep(group_host(member->group), &member->client_id, client_id);
	machine_keep(group_host(member->group), &member->client_host, client_host);
}

void member_free(struct member *member)
{
	struct group *group = member->group;

	timer_cancel(&member->session);
	member_set_instance(member, (struct slice){0});
	member_set_client(member, (struct slice){0}, (struct slice){0});
	hash_table_remove(&group->members_by_id, &member->by_id);
	link_remove(&member->link);
	group_refund(group);
	machine_free(group_host(group), member->id.data);
	machine_free(group_host(group), member);
}

struct slice group_complaint(struct arena *scratch, struct slice id, const char *predicate)
{
	size_t size = sizeof("Group  ") + id.size + strlen(predicate);
	char *text = SCRATCH_ARRAY(scratch, char, size);

	snprintf(text, size, "Group %.*s %s", SLICE_ARGS(id), predicate);
	return slice_of(text);
}

struct topic_names group_subscriptions(struct group *group, struct arena *scratch)
{
	struct topic_names topics = group->is_consumer ? consumer_subscriptions(group, scratch)
						       : classic_subscriptions(group, scratch);

	topics.count = slices_sort_unique(topics.names, topics.count);
	return topics;
}

bool topic_names_contain(const struct topic_names *topics, struct slice name)
{
	return topics->unknown || (topics->count > 0 && bsearch(&name, topics->names, topics->count,
								sizeof(name), compare_slices));
}
