#include "dataplane/group/offsets/offsets.h"
#include "dataplane/group/records.h"

static uint64_t partition_hash(struct slice topic, int32_t partition)
{
	return slice_hash(topic) + (uint32_t)partition;
}

static uint64_t producer_hash(int64_t producer_id)
{
	return hash_bytes(&producer_id, sizeof(producer_id));
}

static struct offset *if_of_partition(struct hash_link *link, struct slice topic, int32_t partition)
{
	struct offset *offset = CONTAINER_OF(link, struct offset, link);

	return offset->partition == partition && slice_equal(offset->topic, topic) ? offset : NULL;
}

struct offset *offset_find(const struct group *group, struct slice topic, int32_t partition,
			   int64_t producer_id)
{
	hash_table_for_each_match(link, &group->offsets, partition_hash(topic, partition)) {
		struct offset *offset = if_of_partition(link, topic, partition);

		if (offset && offset->producer_id == producer_id)
			return offset;
	}
	return NULL;
}

static struct offset *find_pending(const struct group *group, struct slice topic, int32_t partition)
{
	if (group->groups->transactions.count == 0)
		return NULL;
	hash_table_for_each_match(link, &group->offsets, partition_hash(topic, partition)) {
		struct offset *offset = if_of_partition(link, topic, partition);

		if (offset && offset_is_pending(offset))
			return offset;
	}
	return NULL;
}

bool offset_has_pending(const struct group *group, struct slice topic, int32_t partition)
{
	return find_pending(group, topic, partition);
}

static void offset_free(struct offset *offset)
{
	if (!offset)
		return;

	struct group *group = offset->group;

	if (offset_is_pending(offset))
		hash_table_remove(&group->groups->transactions, &offset->by_producer);
	hash_table_remove(&group->offsets, &offset->link);
	group_refund(group);
	machine_free(group_host(group), offset);
}

void offset_put(struct group *group, const struct offset_key *key, const struct offset_value *value,
		int64_t producer_id)
{
	size_t text_size = key->topic.size + value->metadata.size;
	struct offset *offset = machine_allocate(group_host(group), 1, sizeof(*offset) + text_size);
	struct writer text = writer_of(offset->text, text_size);

	offset->group = group;
	offset->producer_id = producer_id;
	offset->sequence = ++group->groups->offset_sequence;
	offset->topic = (struct slice){offset->text, key->topic.size};
	offset->partition = key->partition;
	offset->value = *value;
	offset->value.metadata.data = offset->text + key->topic.size;
	write_raw(&text, key->topic);
	write_raw(&text, value->metadata);

	offset_free(offset_find(group, key->topic, key->partition, producer_id));
	hash_table_insert(&group->offsets, &offset->link,
			  partition_hash(key->topic, key->partition));
	if (offset_is_pending(offset))
		hash_table_insert(&group->groups->transactions, &offset->by_producer,
				  producer_hash(producer_id));
	group_charge(group);
}

void offset_delete(struct offset *offset)
{
	struct group *group = offset->group;

	write_offset_record(group->groups,
			    &(struct offset_key){group->id, offset->topic, offset->partition},
			    NULL);
	offset_free(offset);
}

void offsets_forget(struct group *group, struct slice topic, int32_t partition)
{
	offset_free(offset_find(group, topic, partition, NO_PRODUCER_ID));
	for (struct offset *pending; (pending = find_pending(group, topic, partition));)
		offset_free(pending);
}

void offsets_clear(struct group *group)
{
	hash_table_for_each(link, &group->offsets)
		offset_free(CONTAINER_OF(link, struct offset, link));
	hash_table_destroy(&group->offsets);
}

void offset_replay(struct groups *groups, const struct offset_key *key,
		   const struct offset_value *value, int64_t producer_id)
{
	struct group *group = group_find_or_add(groups, key->group_id);

	if (value)
		offset_put(group, key, value, producer_id);
	else
		offsets_forget(group, key->topic, key->partition);
	group_free_if_blank(group);
}

/* Of two commits the later in the log wins, since that is the one that compaction keeps. */
static void settle(struct offset *pending, bool committed)
{
	struct group *group = pending->group;
	struct offset *present =
		offset_find(group, pending->topic, pending->partition, NO_PRODUCER_ID);

	if (!committed || (present && present->sequence > pending->sequence)) {
		offset_free(pending);
		return;
	}
	offset_free(present);
	hash_table_remove(&group->groups->transactions, &pending->by_producer);
	pending->producer_id = NO_PRODUCER_ID;
}

void offsets_end_transaction(void *machine, int64_t producer_id, bool committed)
{
	struct groups *groups = machine;
	uint64_t hash = producer_hash(producer_id);

	for (struct hash_link *link = hash_table_find(&groups->transactions, hash), *next; link;
	     link = next) {
		struct offset *pending = CONTAINER_OF(link, struct offset, by_producer);

		next = hash_link_match(link->next, hash);
		if (pending->producer_id == producer_id)
			settle(pending, committed);
	}
}
