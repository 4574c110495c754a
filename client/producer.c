/* A producer's beginning and end. */
#include "client/producer.h"

#include <errno.h>
#include <stdlib.h>

#include "client/thread.h"

/* The creator's, who waits until the state is no longer STARTING. */
struct launch {
	struct millrace_producer *producer;
	carrier_opener *open;
	const char *nic_path;
	struct error *error;
	int result;
};

static void start_network(struct launch *launch)
{
	struct millrace_producer *producer = launch->producer;
	int result = network_start(&producer->sender.network, launch->open, launch->nic_path,
				   launch->error);

	producer_lock(producer);
	launch->result = result;
	producer->state = result ? PRODUCER_CLOSED : PRODUCER_OPEN;
	producer->has_sender = producer->tuning.has_thread;
	producer->home = producer->sender_thread = pthread_self();
	pthread_cond_broadcast(&producer->changed);
	producer_unlock(producer);
}

static void *run_sender(void *argument)
{
	struct millrace_producer *producer = ((struct launch *)argument)->producer;

	pthread_setname_np(pthread_self(), "millrace-sender");
	start_network(argument);
	while (producer->sender.network.carrier)
		sender_turn(&producer->sender, TIMER_NEVER);
	/* Another thread may be given this one's id once it has been joined. */
	producer_lock(producer);
	producer->has_sender = false;
	producer_unlock(producer);
	return NULL;
}

static int start(struct launch *launch)
{
	struct millrace_producer *producer = launch->producer;
	pthread_t thread;

	if (!producer->tuning.has_thread) {
		start_network(launch);
		return launch->result;
	}
	int code = thread_start(&thread, run_sender, launch);
	if (code)
		return error_set(launch->error, -EAGAIN, "cannot start the sender's thread: %s",
				 strerror(code));
	producer_lock(producer);
	while (producer->state == PRODUCER_STARTING)
		pthread_cond_wait(&producer->changed, &producer->lock);
	producer_unlock(producer);
	if (launch->result)
		pthread_join(thread, NULL);
	return launch->result;
}

static struct millrace_producer *allocate(const struct checked_settings *settings)
{
	struct millrace_producer *producer = calloc(1, sizeof(*producer));

	if (!producer)
		return NULL;
	producer->tuning = settings->tuning;
	producer->hooks = settings->hooks;
	producer->tied = settings->tuning.has_thread || settings->nic_path;
	producer->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	producer->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	producer->close_deadline_ns = TIMER_NEVER;
	atomic_init(&producer->due_ns, TIMER_NEVER);
	accumulator_init(&producer->accumulator, &producer->tuning);
	return producer;
}

static void destroy(struct millrace_producer *producer)
{
	sender_destroy(&producer->sender);
	accumulator_destroy(&producer->accumulator);
	pthread_cond_destroy(&producer->changed);
	pthread_mutex_destroy(&producer->lock);
	free(producer);
}

static int report(int result, const struct error *error)
{
	return status_report(result == -EINVAL	 ? MILLRACE_INVALID_SETTING
			     : result == -ENOMEM ? MILLRACE_NO_MEMORY
						 : MILLRACE_SYSTEM_ERROR,
			     "%s", error->text);
}

int producer_create(const struct millrace_settings *settings, carrier_opener *open,
		    struct millrace_producer **created)
{
	struct checked_settings checked;
	struct error error;
	int result = settings_check(settings, &checked, &error);

	if (result)
		return report(result, &error);

	struct millrace_producer *producer = allocate(&checked);
	if (!producer)
		return status_report(MILLRACE_NO_MEMORY, "no memory for a producer");
	if (!open)
		open = checked.nic_path ? port_carrier_open : socket_carrier_open;
	result = sender_init(&producer->sender, producer, &checked, &error)
			 ?: start(&(struct launch){producer, open, checked.nic_path, &error, 0});
	if (result) {
		destroy(producer);
		return report(result, &error);
	}
	*created = producer;
	return MILLRACE_OK;
}

int millrace_producer_new(const struct millrace_settings *settings,
			  struct millrace_producer **producer)
{
	if (!producer)
		return status_report(MILLRACE_INVALID_ARGUMENT,
				     "the place for the producer is NULL");
	*producer = NULL;
	if (!settings)
		return status_report(MILLRACE_NO_MEMORY,
				     "the settings are NULL: there was no memory");
	return producer_create(settings, NULL, producer);
}

int millrace_producer_free(struct millrace_producer *producer)
{
	if (!producer)
		return MILLRACE_OK;
	producer_lock(producer);

	bool in_callback = producer_is_sender(producer);
	producer_unlock(producer);
	if (in_callback)
		return status_report(MILLRACE_WRONG_THREAD, "a callback cannot free its producer");
	producer_close(producer, 0);
	if (producer->tuning.has_thread)
		pthread_join(producer->home, NULL);

	struct hooks hooks = producer->hooks;
	destroy(producer);
	hooks_close(&hooks);
	return MILLRACE_OK;
}
