/* ListGroups, DescribeGroups, ConsumerGroupDescribe and DeleteGroups. */
#include "dataplane/api/access/access.h"
#include "dataplane/api/coordinator_call.h"
#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/handlers/listing.h"
#include "dataplane/group/groups.h"
#include "protocol/messages/consumer_group_describe.h"
#include "protocol/messages/delete_groups.h"
#include "protocol/messages/describe_groups.h"
#include "protocol/messages/list_groups.h"

/*
 * Answers a request that has `group_ids` with a response that has `groups`, by a call for each
 * group. `merge` gets that group's place in the response, with only its id set.
 */
#define ASK_EACH_GROUP(request, api, asked, run, merge)                                        \
	do {                                                                                   \
		static const struct coordinator_operation operation = {&groups_machine, run,   \
								       .parks = false};        \
		int32_t count = (asked)->group_id_count;                                       \
		struct api##_response *whole =                                                 \
			request_allocate(request, struct api##_response, 1);                   \
		struct api##_request *copies =                                                 \
			request_allocate(request, struct api##_request, count);                \
		struct api##_response_group *groups =                                          \
			request_allocate(request, struct api##_response_group, count);         \
                                                                                               \
		if (!whole || !copies || !groups) {                                            \
			request_out_of_memory(request);                                        \
			break;                                                                 \
		}                                                                              \
		*whole = (struct api##_response){.groups = groups, .group_count = count};      \
		request_gather(request, whole);                                                \
		for (int32_t i = 0; i < count; i++) {                                          \
			api##_response_group_init(&groups[i]);                                 \
			groups[i].id = (asked)->group_ids[i];                                  \
			groups[i].error_code = guard_denial(request, groups[i].id);            \
			if (groups[i].error_code)                                              \
				continue;                                                      \
			copies[i] = *(asked);                                                  \
			copies[i].group_ids += i;                                              \
			copies[i].group_id_count = 1;                                          \
			coordinator_gather(                                                    \
				request, &operation,                                           \
				coordinator_partition(request, &groups_machine, groups[i].id), \
				&copies[i], merge, &groups[i]);                                \
		}                                                                              \
		request_part_done(request);                                                    \
	} while (0)

/* The coordinator gives all of a group's operations, or INT32_MIN where none are asked for. */
static void limit_operations(const struct request *request, struct slice id, int32_t *operations)
{
	if (*operations != INT32_MIN)
		*operations &= (int32_t)access_operations(request, ACL_GROUP, id);
}

static void merge_classic(struct request *request, void *part, const void *response, int16_t error)
{
	struct describe_groups_response_group *group = part;

	if (response)
		*group = ((const struct describe_groups_response *)response)->groups[0];
	else
		group->error_code = error;
	limit_operations(request, group->id, &group->authorized_operations);
}

void handle_describe_groups(struct request *request, const void *body)
{
	const struct describe_groups_request *asked = body;

	ASK_EACH_GROUP(request, describe_groups, asked, groups_describe, merge_classic);
}

static bool may_see(const struct request *request,
		    const struct consumer_group_describe_response_assignment *assignment)
{
	for (int32_t i = 0; i < assignment->topic_count; i++)
		if (topic_name_denial(request, assignment->topics[i].name))
			return false;
	return true;
}

static void hide_unless_visible(const struct request *request,
				struct consumer_group_describe_response_group *group)
{
	struct slice id = group->id;

	for (int32_t i = 0; i < group->member_count; i++) {
		if (may_see(request, &group->members[i].assignment) &&
		    may_see(request, &group->members[i].target))
			continue;
		consumer_group_describe_response_group_init(group);
		group->id = id;
		group->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
		group->error_message = SLICE("The group has a topic that may not be described.");
	}
}

static void merge_consumer(struct request *request, void *part, const void *response, int16_t error)
{
	struct consumer_group_describe_response_group *group = part;

	if (response)
		*group = ((const struct consumer_group_describe_response *)response)->groups[0];
	else
		group->error_code = error;
	limit_operations(request, group->id, &group->authorized_operations);
	hide_unless_visible(request, group);
}

void handle_consumer_group_describe(struct request *request, const void *body)
{
	const struct consumer_group_describe_request *asked = body;

	ASK_EACH_GROUP(request, consumer_group_describe, asked, groups_describe_consumers,
		       merge_consumer);
}

static void merge_deletion(struct request *request UNUSED, void *part, const void *response,
			   int16_t error)
{
	const struct delete_groups_response *outcome = response;

	((struct delete_groups_response_group *)part)->error_code =
		outcome ? outcome->groups[0].error_code : error;
}

void handle_delete_groups(struct request *request, const void *body)
{
	const struct delete_groups_request *asked = body;

	ASK_EACH_GROUP(request, delete_groups, asked, groups_delete, merge_deletion);
}

static bool extend(struct request *request, struct listing *listing, const void *response)
{
	const struct list_groups_response *more = response;
	struct list_groups_response *whole = listing->response;
	bool sees_all = access_allows_on_cluster(request, ACL_DESCRIBE);

	whole->groups =
		coordinator_grow_list(request, whole->groups, sizeof(*whole->groups),
				      whole->group_count, more->group_count, &listing->capacity);
	if (!whole->groups)
		return false;
	for (int32_t i = 0; i < more->group_count; i++)
		if (sees_all || access_allows(request, ACL_DESCRIBE, ACL_GROUP, more->groups[i].id))
			whole->groups[whole->group_count++] = more->groups[i];
	return true;
}

void handle_list_groups(struct request *request, const void *body)
{
	static const struct coordinator_operation list = {&groups_machine, groups_list,
							  .parks = false};
	struct listing *listing = request_allocate(request, struct listing, 1);
	struct list_groups_response *response =
		request_allocate(request, struct list_groups_response, 1);

	if (!listing || !response) {
		request_out_of_memory(request);
		return;
	}
	*response = (struct list_groups_response){0};
	*listing = (struct listing){response, &response->error_code, &response->group_count, 0,
				    extend};
	request_gather(request, response);
	coordinator_gather_all(request, &list, body, listing_merge, listing);
	request_part_done(request);
}
