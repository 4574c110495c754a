/*
 * steady-sender TOPIC NAME=VALUE...: sends numbered records from two threads until SIGTERM, and
 * prints each delivery. It is a program of its own so that it can run under a sanitizer, or start
 * DPDK. One thread has the even numbers, and the other the odd.
 */
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/millrace.h"

#define LANES 2
#define KEYS 50
#define BURST 10
#define PAUSE_MS 5

struct lane {
	struct millrace_producer *producer;
	const char *topic;
	uintptr_t next;
	pthread_t thread;
};

static atomic_bool stopping;
static atomic_int running = LANES;

static void stop(int number)
{
	stopping = number != 0;
}

static void check(int status)
{
	if (status >= 0)
		return;
	fprintf(stderr, "%s: %s\n", millrace_status_name(status), millrace_last_error());
	_exit(EXIT_FAILURE);
}

static void print_delivery(void *output, const struct millrace_delivery *delivery)
{
	fprintf(output, "%" PRIuPTR " %s %d %" PRId64 " %" PRId64 " %d %s\n",
		(uintptr_t)delivery->tag, millrace_status_name(delivery->status),
		delivery->partition, delivery->offset, delivery->timestamp_ms,
		delivery->possibly_written, delivery->error);
}

static void send_next(struct lane *lane)
{
	struct millrace_record record = MILLRACE_RECORD_INIT;
	char key[24], value[24];

	record.topic = lane->topic;
	record.key = key;
	record.key_size = (size_t)snprintf(key, sizeof(key), "%" PRIuPTR, lane->next % KEYS);
	record.value = value;
	record.value_size = (size_t)snprintf(value, sizeof(value), "%" PRIuPTR, lane->next);
	record.tag = (void *)lane->next;
	check(millrace_send(lane->producer, &record));
	lane->next += LANES;
}

static void *run_lane(void *lane)
{
	for (; !stopping; usleep(PAUSE_MS * 1000))
		for (int i = 0; i < BURST; i++)
			send_next(lane);
	running--;
	return NULL;
}

static struct millrace_producer *open_producer(char **pairs)
{
	struct millrace_settings *settings = millrace_settings_new();
	struct millrace_producer *producer;

	for (; *pairs; pairs++) {
		char *value = *pairs;
		const char *name = strsep(&value, "=");

		check(millrace_settings_set(settings, name, value));
	}
	check(millrace_settings_set_delivery_callback(settings, print_delivery, stdout));
	check(millrace_producer_new(settings, &producer));
	millrace_settings_free(settings);
	return producer;
}

int main(int count, char **arguments)
{
	struct lane lanes[LANES];

	if (count < 2)
		return EXIT_FAILURE;
	setlinebuf(stdout);
	signal(SIGTERM, stop);

	struct millrace_producer *producer = open_producer(arguments + 2);
	for (uintptr_t i = 0; i < LANES; i++) {
		lanes[i] = (struct lane){.producer = producer, .topic = arguments[1], .next = i};
		if (pthread_create(&lanes[i].thread, NULL, run_lane, &lanes[i]))
			abort();
	}
	while (running)
		if (millrace_poll(producer, PAUSE_MS) == MILLRACE_WRONG_THREAD)
			usleep(PAUSE_MS * 1000);
	for (size_t i = 0; i < LANES; i++)
		pthread_join(lanes[i].thread, NULL);
	check(millrace_close(producer, MILLRACE_FOREVER));
	check(millrace_producer_free(producer));
	printf("next %" PRIuPTR " %" PRIuPTR "\n", lanes[0].next, lanes[1].next);
	return EXIT_SUCCESS;
}
