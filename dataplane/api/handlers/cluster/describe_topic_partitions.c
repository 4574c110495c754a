/* DescribeTopicPartitions: topics in the order of their names, a page at a time. */
#include "protocol/messages/describe_topic_partitions.h"

#include "dataplane/api/access/access.h"
#include "dataplane/api/handlers/handlers.h"
#include "dataplane/api/topics.h"

#define PAGE_PARTITIONS_MAX 2000

struct page {
	struct request *request;
	struct describe_topic_partitions_request_cursor start;
	int32_t room; /* for partitions */
	struct slice *names;
	size_t name_count;
	struct describe_topic_partitions_response response;
	struct describe_topic_partitions_response_cursor next;
};

/* Keeps only the first names, as many as a page can reach, so that no page sorts them all. */
static bool collect_all(struct page *page)
{
	size_t needed = (size_t)page->room + 2;
	struct slice limit = {0};

	page->names = request_allocate(page->request, struct slice, 2 * needed);
	if (!page->names)
		return false;
	image_for_each_topic(topic, request_image(page->request)) {
		if (slice_compare(topic->name, page->start.topic) < 0 ||
		    (limit.data && slice_compare(topic->name, limit) > 0) ||
		    !access_allows(page->request, ACL_DESCRIBE, ACL_TOPIC, topic->name))
			continue;
		page->names[page->name_count++] = topic->name;
		if (page->name_count < 2 * needed)
			continue;
		page->name_count = slices_sort_unique(page->names, page->name_count);
		page->name_count = needed;
		limit = page->names[needed - 1];
	}
	return true;
}

static bool collect_named(struct page *page, const struct describe_topic_partitions_request *asked)
{
	page->names = request_allocate(page->request, struct slice, asked->topic_count);
	for (int32_t i = 0; page->names && i < asked->topic_count; i++)
		if (slice_compare(asked->topics[i].name, page->start.topic) >= 0)
			page->names[page->name_count++] = asked->topics[i].name;
	return page->names;
}

static bool describe_partition(struct request *request, const struct partition_image *partition,
			       struct describe_topic_partitions_response_partition *response)
{
	struct broker_ids offline;

	if (!list_offline_replicas(request, partition, &offline))
		return false;
	*response = (struct describe_topic_partitions_response_partition){
		KAFKA_NONE,
		partition->index,
		broker_is_reachable(request, partition->leader) ? partition->leader : NO_BROKER,
		partition->leader_epoch,
		IDS_ARRAY(partition->replicas),
		IDS_ARRAY(partition->isr),
		IDS_ARRAY(partition->eligible),
		IDS_ARRAY(partition->former),
		IDS_ARRAY(offline),
	};
	return true;
}

static void end_page(struct page *page, struct slice name, int32_t index)
{
	page->next = (struct describe_topic_partitions_response_cursor){name, index};
	page->response.cursor = &page->next;
}

static bool describe_topic(struct page *page, const struct topic_image *topic,
			   struct describe_topic_partitions_response_topic *response)
{
	int32_t first = slice_equal(topic->name, page->start.topic) ? page->start.index : 0;
	int32_t left = MAX(topic->partition_count - first, 0), count = MIN(left, page->room);

	response->id = topic->id;
	response->is_internal = topic->internal;
	response->partition_count = count;
	response->partitions = request_allocate(
		page->request, struct describe_topic_partitions_response_partition, count);
	page->room -= count;
	if (count < left)
		end_page(page, topic->name, first + count);
	for (int32_t i = 0; response->partitions && i < count; i++)
		if (!describe_partition(page->request, topic_partition(topic, first + i),
					&response->partitions[i]))
			return false;
	return response->partitions;
}

static struct describe_topic_partitions_response_topic *add_topic(struct page *page,
								  struct slice name)
{
	struct describe_topic_partitions_response_topic *response =
		&page->response.topics[page->response.topic_count++];

	describe_topic_partitions_response_topic_init(response);
	response->name = name;
	return response;
}

static bool add_named(struct page *page, struct slice name)
{
	const struct topic_image *topic = image_topic_by_name(request_image(page->request), name);
	struct describe_topic_partitions_response_topic *response = add_topic(page, name);

	response->error_code = topic_name_denial(page->request, name);
	if (response->error_code)
		return true;
	response->authorized_operations =
		(int32_t)access_operations(page->request, ACL_TOPIC, name);
	if (topic)
		return describe_topic(page, topic, response);
	response->error_code = topic_name_is_legal(name) ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION
							 : KAFKA_INVALID_TOPIC_EXCEPTION;
	return true;
}

static bool make_room(struct page *page, size_t count)
{
	page->response.topics = request_allocate(
		page->request, struct describe_topic_partitions_response_topic, count);
	return page->response.topics;
}

static bool fill(struct page *page, const struct describe_topic_partitions_request *asked)
{
	bool fits = asked->topic_count ? collect_named(page, asked) : collect_all(page);

	if (!fits || !make_room(page, page->name_count))
		return false;
	page->name_count = slices_sort_unique(page->names, page->name_count);
	for (size_t i = 0; fits && i < page->name_count && !page->response.cursor; i++) {
		if (page->room)
			fits = add_named(page, page->names[i]);
		else
			end_page(page, page->names[i], 0);
	}
	return fits;
}

static bool has_valid_cursor(const struct describe_topic_partitions_request *asked)
{
	bool is_asked_for = !asked->topic_count;

	if (!asked->cursor)
		return true;
	for (int32_t i = 0; i < asked->topic_count; i++)
		is_asked_for |= slice_equal(asked->topics[i].name, asked->cursor->topic);
	return is_asked_for && asked->cursor->index >= 0;
}

static bool refuse(struct page *page, const struct describe_topic_partitions_request *asked)
{
	if (!make_room(page, (size_t)asked->topic_count))
		return false;
	for (int32_t i = 0; i < asked->topic_count; i++)
		add_topic(page, asked->topics[i].name)->error_code = KAFKA_INVALID_REQUEST;
	return true;
}

void handle_describe_topic_partitions(struct request *request, const void *body)
{
	const struct describe_topic_partitions_request *asked = body;
	struct page page = {.request = request,
			    .start.topic = SLICE(""),
			    .room = MAX(MIN(asked->partition_limit, PAGE_PARTITIONS_MAX), 1)};

	if (asked->cursor)
		page.start = *asked->cursor;
	if (has_valid_cursor(asked) ? fill(&page, asked) : refuse(&page, asked))
		request_reply(request, &page.response);
	else
		request_out_of_memory(request);
}
