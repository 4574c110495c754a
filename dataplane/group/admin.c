/* ListGroups and DeleteGroups, which take groups of both protocols. */
#include <ctype.h>
#include <strings.h>

#include "dataplane/group/classic/classic.h"
#include "dataplane/group/consumer/consumer.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/list_groups.h"

static struct slice trimmed(struct slice text)
{
	while (text.size > 0 && isspace(text.data[0]))
		text = (struct slice){text.data + 1, text.size - 1};
	while (text.size > 0 && isspace(text.data[text.size - 1]))
		text.size--;
	return text;
}

/* Remembers its verdicts, so that a long filter is not read again for every group. */
struct filter {
	const struct slice *names;
	int32_t count;
	struct {
		const char *name;
		bool passes;
	} seen[8];
};

static bool lists(const struct filter *filter, const char *name)
{
	for (int32_t i = 0; i < filter->count; i++) {
		struct slice wanted = trimmed(filter->names[i]);

		if (wanted.size == strlen(name) &&
		    strncasecmp((const char *)wanted.data, name, wanted.size) == 0)
			return true;
	}
	return filter->count == 0;
}

static bool passes(struct filter *filter, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(filter->seen); i++) {
		if (!filter->seen[i].name) {
			filter->seen[i].name = name;
			filter->seen[i].passes = lists(filter, name);
		}
		if (filter->seen[i].name == name)
			return filter->seen[i].passes;
	}
	return lists(filter, name);
}

void groups_list(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct list_groups_request *asked = call->body;
	struct filter states = {.names = asked->states, .count = asked->state_count};
	struct filter types = {.names = asked->types, .count = asked->type_count};
	SCRATCH(scratch, groups->host);
	struct list_groups_response response = {
		.groups = SCRATCH_ARRAY(&scratch, struct list_groups_response_group,
					groups->by_id.count),
	};

	list_for_each(link, &groups->all) {
		const struct group *group = CONTAINER_OF(link, struct group, link);
		const char *type = group->is_consumer ? "consumer" : "classic";
		const char *state =
			group->is_consumer ? consumer_state_name(group) : classic_state_name(group);

		if (passes(&states, state) && passes(&types, type))
			response.groups[response.group_count++] =
				(struct list_groups_response_group){
					.id = group->id,
					.protocol_type = group->is_consumer
								 ? CONSUMER_PROTOCOL_TYPE
								 : group->classic.protocol_type,
					.state = slice_of(state),
					.type = slice_of(type),
				};
	}
	groups->host->reply(groups->host, call, &response);
}

void groups_delete(void *machine, struct call *call)
{
	struct groups *groups = machine;
	const struct delete_groups_request *asked = call->body;
	struct group *group = group_find(groups, asked->group_ids[0]);
	struct delete_groups_response_group result = {.id = asked->group_ids[0]};

	if (!group)
		result.error_code = KAFKA_GROUP_ID_NOT_FOUND;
	else if (group_size(group) > 0 || group->classic.state != CLASSIC_EMPTY)
		result.error_code = KAFKA_NON_EMPTY_GROUP;
	else
		group_delete(group);
	groups->host->reply(groups->host, call,
			    &(struct delete_groups_response){.groups = &result, .group_count = 1});
}
