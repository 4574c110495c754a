/* Merges the threads' rings into the file, oldest packet first, until a limit is reached. */
#include <unistd.h>

#include "dataplane/port/capture/state.h"
#include "dataplane/port/runtime/links.h"

#define IDLE_US 2000
/* How often, in packets, a busy writer looks at the clock and for a request to stop. */
#define BATCH_PACKETS 256

static bool fill_next(struct capture_source *source)
{
	struct capture_record *record = &source->next;

	/* A record is enqueued whole, so its bytes are there once its header is. */
	if (!source->has_next &&
	    rte_ring_sc_dequeue_bulk_elem(source->ring, &record->packet, CAPTURE_UNIT,
					  sizeof(record->packet) / CAPTURE_UNIT, NULL)) {
		rte_ring_sc_dequeue_bulk_elem(source->ring, record->bytes, CAPTURE_UNIT,
					      howmany(record->packet.kept, CAPTURE_UNIT), NULL);
		source->has_next = true;
	}
	return source->has_next;
}

static struct capture_source *find_oldest(struct capture *capture)
{
	struct capture_source *oldest = NULL;

	for (unsigned i = 0; i < capture->ports->thread_count; i++) {
		struct capture_source *source = &capture->sources[i];

		if (fill_next(source) &&
		    (!oldest || source->next.packet.time_ns < oldest->next.packet.time_ns))
			oldest = source;
	}
	return oldest;
}

/* Returns the limit that was reached, or NULL. Sets `*emptied` if no packet is left. */
static const char *write_batch(struct capture *capture, bool *emptied)
{
	uint64_t room = capture->options.max_bytes - capture->ports->count * PCAPNG_STATISTICS_SIZE;

	for (unsigned i = 0; i < BATCH_PACKETS; i++) {
		struct capture_source *source = find_oldest(capture);

		*emptied = !source;
		if (!source)
			break;
		if (capture->bytes + pcapng_packet_size(&source->next.packet) > room)
			return "size limit";
		capture->bytes += pcapng_write_packet(capture->file, &source->next.packet,
						      source->next.bytes);
		source->has_next = false;
		if (++capture->packets == capture->options.max_packets)
			return "packet limit";
	}
	/* Flushing when idle lets the file be read as it grows. */
	if (*emptied)
		fflush(capture->file);
	if (!ferror(capture->file))
		return NULL;
	capture->failure = errno;
	return "write error";
}

static void stop_recording(struct capture *capture)
{
	atomic_store(&capture->ports->capture, NULL);
	ports_wait_for_threads(capture->ports);
}

static const char *write_packets(struct capture *capture)
{
	uint64_t deadline_ns = clock_monotonic_ns() + capture->options.max_seconds * NS_PER_S;
	const char *limit = NULL;
	bool emptied = false, stopped = false;

	while (!limit && !(stopped = capture->stop_wanted) && clock_monotonic_ns() < deadline_ns) {
		if (emptied)
			usleep(IDLE_US);
		limit = write_batch(capture, &emptied);
	}
	stop_recording(capture);
	for (emptied = false; !limit && !emptied;)
		limit = write_batch(capture, &emptied);
	return limit ?: stopped ? "stopped" : "time limit";
}

void *capture_write(void *argument)
{
	struct capture *capture = argument;
	struct ports *ports = capture->ports;

	pthread_setaffinity_np(pthread_self(), sizeof(cpu_set_t), &ports->file->control_cores);
	pthread_setname_np(pthread_self(), "port-capture");
	capture->bytes += pcapng_write_section(capture->file);
	ports_for_each(port, ports)
		capture->bytes += pcapng_write_interface(capture->file, port->config->name,
							 capture->options.snap_bytes);

	const char *ending = write_packets(capture);
	for (unsigned i = 0; i < ports->count; i++)
		capture->bytes += pcapng_write_statistics(capture->file, i, capture_time_ns(),
							  capture_missed(capture, (int)i));
	if (fclose(capture->file) != 0 && !capture->failure) {
		capture->failure = errno;
		ending = "write error";
	}
	for (unsigned i = 0; i < ports->thread_count; i++) {
		free(capture->sources[i].ring);
		capture->sources[i].ring = NULL;
	}
	capture->ending = ending;
	return NULL;
}
