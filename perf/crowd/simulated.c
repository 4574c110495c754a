#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/controller/api/exchange.h"
#include "perf/crowd/crowd.h"
#include "protocol/messages/create_topics.h"
#include "storage/store.h"

#define CREATE_VERSION 4
#define PATIENCE_NS (600 * NS_PER_S)

enum {
	MAIN_THREAD,
	CONTROL_THREAD,
	THREAD_COUNT
};

static void die(void *context UNUSED, const struct error *error)
{
	fprintf(stderr, "millrace-crowd: %s\n", error->text);
	_exit(EXIT_FAILURE);
}

static bool is_leaderless(const struct topic_image *topic, int32_t index)
{
	const struct partition_image *partition = topic ? topic_partition(topic, index) : NULL;

	return partition && partition->leader == NO_BROKER;
}

static void note_image(struct publisher *publisher, const struct image *image,
		       const struct delta *delta)
{
	struct view *view = &CONTAINER_OF(publisher, struct simulated, publisher)->view;
	size_t active = 0, leaderless = view->leaderless;

	image_for_each_broker(broker, image)
		active += !broker->fenced;
	for (const struct topic_change *change = delta->topics;
	     change < delta->topics + delta->topic_count; change++)
		for (size_t i = 0; i < change->partition_count; i++)
			leaderless += (size_t)is_leaderless(change->after, change->partitions[i]) -
				      is_leaderless(change->before, change->partitions[i]);
	view->changed_ns = clock_monotonic_ns();
	view->controller_epoch = image->controller_epoch;
	view->leaderless = leaderless;
	view->partitions = image->partition_count;
	view->active_brokers = active;
}

static void on_ready(void *context UNUSED)
{
}

static void describe_empty_logs(void *context UNUSED, struct log_query *query)
{
	for (size_t i = 0; i < query->count; i++)
		query->items[i].found = true;
	query->done(query);
}

static int open_files(struct simulated *broker, int32_t id, const char *parent,
		      const char *settings_path, struct error *error)
{
	char node_id[32], log_dirs[256];

	snprintf(node_id, sizeof(node_id), "node.id=%d", id);
	snprintf(log_dirs, sizeof(log_dirs), "log.dirs=%s/%d", parent, id);

	struct settings_source source = {.path = settings_path,
					 .overrides = (const char *[]){node_id, log_dirs},
					 .override_count = 2,
					 .quiet = true};

	if (settings_load(&broker->settings, &source, error))
		return -1;
	return folders_open(&broker->folders,
			    &(struct folders_options){.paths = broker->settings.log_dirs.items,
						      .path_count = 1,
						      .node_id = id},
			    error);
}

static void *run(void *context)
{
	control_run(((struct simulated *)context)->control);
	return NULL;
}

void simulated_start(struct simulated *broker, int32_t id, const char *parent,
		     const char *settings_path)
{
	struct error error;

	*broker = (struct simulated){.endpoint = {"PLAINTEXT", "simulated.invalid", 9092, 0},
				     .publisher.publish = note_image};
	if (open_files(broker, id, parent, settings_path, &error) ||
	    mail_system_create(&broker->mail, THREAD_COUNT, &error))
		die(NULL, &error);

	struct control_options options = {
		.settings = &broker->settings,
		.folders = broker->folders,
		.mailbox = mail_system_mailbox(broker->mail, CONTROL_THREAD),
		.endpoints = &broker->endpoint,
		.endpoint_count = 1,
		.context = broker,
		.ready = on_ready,
		.fatal = die,
		.describe_logs = describe_empty_logs,
	};

	if (control_create(&broker->control, &options, &error))
		die(NULL, &error);
	control_add_publisher(broker->control, &broker->publisher);
	ASSERT(pthread_create(&broker->thread, NULL, run, broker) == 0);
}

static void tell(struct simulated *broker, void (*handle)(struct message *message))
{
	struct mailbox *mailbox = mail_system_mailbox(broker->mail, MAIN_THREAD);

	broker->message.handle = handle;
	mailbox_send(mailbox, CONTROL_THREAD, &broker->message);
	mailbox_flush(mailbox);
}

static void stop(void *broker)
{
	control_stop(((struct simulated *)broker)->control);
}

static void fall_silent(struct message *message)
{
	stop(CONTAINER_OF(message, struct simulated, message));
}

static void leave(struct message *message)
{
	control_leave(CONTAINER_OF(message, struct simulated, message)->control, stop);
}

void simulated_stop(struct simulated *broker, bool leaves)
{
	tell(broker, leaves ? leave : fall_silent);
	pthread_join(broker->thread, NULL);
	control_destroy(broker->control);
	mail_system_destroy(broker->mail);
	folders_close(broker->folders);
	settings_destroy(&broker->settings);
}

static void on_created(struct control_call *call)
{
	struct create_topics_response_topic space[2048];
	struct create_topics_response response;
	struct arena arena;

	arena_init(&arena, NULL, 0, space, sizeof(space));

	struct reader reader =
		reader_of((struct slice){call->response, call->response_size}, &arena);

	ASSERT(create_topics_response_decode(&response, &reader, CREATE_VERSION));
	for (int32_t i = 0; i < response.topic_count; i++) {
		struct error error;

		error_format(&error, "cannot create a topic: %.*s",
			     SLICE_ARGS(response.topics[i].error_message));
		if (response.topics[i].error_code)
			die(NULL, &error);
	}
	free(call->response);
	CONTAINER_OF(call, struct simulated, call)->answered = true;
}

static void submit(struct message *message)
{
	struct simulated *broker = CONTAINER_OF(message, struct simulated, message);

	control_submit(broker->control, &broker->call);
}

void simulated_create(struct simulated *broker, int32_t topics, int32_t partitions_each)
{
	struct uuid_text *names = must_allocate((size_t)topics, sizeof(*names));
	struct create_topics_request request = {
		.topics = must_allocate((size_t)topics, sizeof(*request.topics)),
		.topic_count = topics};

	for (int32_t i = 0; i < topics; i++) {
		names[i] = uuid_format(uuid_random());
		request.topics[i] =
			(struct create_topics_request_topic){.name = slice_of(names[i].text),
							     .partition_count = partitions_each,
							     .replication_factor = 3};
	}
	broker->answered = false;
	broker->call = (struct control_call){
		.api_key = CREATE_TOPICS_API_KEY,
		.api_version = CREATE_VERSION,
		.request = message_encode(&create_topics_request_type, &request, CREATE_VERSION),
		.deadline_ns = clock_monotonic_ns() + PATIENCE_NS,
		.done = on_created};
	tell(broker, submit);
	while (!broker->answered)
		usleep(1000);
	free((void *)broker->call.request.data);
	free(request.topics);
	free(names);
}
