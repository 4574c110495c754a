/* Starts, stops and reports on captures. */
#include <fcntl.h>
#include <unistd.h>

#include "base/check.h"
#include "dataplane/port/capture/state.h"
#include "dataplane/port/runtime/keeper.h"
#include "dataplane/port/runtime/links.h"

#define RING_UNITS (8 * MIB / CAPTURE_UNIT)

struct capture_options capture_default_options(void)
{
	return (struct capture_options){
		.snap_bytes = CAPTURE_MAX_SNAP_BYTES,
		.max_bytes = 100 * MIB,
		.max_seconds = 60,
	};
}

static int check_options(const struct capture_options *options, struct error *error)
{
	if (options->snap_bytes < CAPTURE_MIN_SNAP_BYTES ||
	    options->snap_bytes > CAPTURE_MAX_SNAP_BYTES)
		return error_set(error, -EINVAL, "a capture keeps %d to %d bytes of each packet",
				 CAPTURE_MIN_SNAP_BYTES, CAPTURE_MAX_SNAP_BYTES);
	if (options->max_seconds < 1 || options->max_seconds > CAPTURE_MAX_SECONDS)
		return error_set(error, -EINVAL, "a capture lasts 1 to %d seconds",
				 CAPTURE_MAX_SECONDS);
	if (options->max_bytes < CAPTURE_MIN_FILE_BYTES)
		return error_set(error, -EINVAL, "a capture needs at least %zu KiB",
				 CAPTURE_MIN_FILE_BYTES / KIB);
	if (strlen(options->path) >= PATH_MAX)
		return error_set(error, -ENAMETOOLONG, "the capture's path is too long");
	return 0;
}

static int find_port(struct ports *ports, const char *name, int *index, struct error *error)
{
	*index = -1;
	ports_for_each(port, ports)
		if (name && !strcasecmp(name, port->config->name))
			*index = (int)port->index;
	if (name && *index < 0)
		return error_set(error, -ENOENT,
				 "there is no port '%s'; 'millrace status' lists them", name);
	return 0;
}

/* Packets hold users' data, so the file is the owner's alone. It never replaces another. */
static int create_file(const char *path, FILE **file, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int code = errno;

	if (fd < 0)
		return error_set(error, -code,
				 "cannot create %s: %s; name a new file that the broker may write",
				 path, strerror(code));
	*file = fdopen(fd, "w");
	ASSERT(*file);
	return 0;
}

static struct capture_source *create_sources(unsigned count)
{
	struct capture_source *sources = must_allocate(count, sizeof(*sources));
	size_t size = rte_ring_get_memsize_elem(CAPTURE_UNIT, RING_UNITS);

	for (unsigned i = 0; i < count; i++) {
		sources[i].ring = aligned_alloc(RTE_CACHE_LINE_SIZE, size);
		ASSERT(sources[i].ring);
		/* So that a polling thread takes no page fault. */
		memset(sources[i].ring, 0xff, size);
		rte_ring_init(sources[i].ring, "capture", RING_UNITS,
			      RING_F_SP_ENQ | RING_F_SC_DEQ);
	}
	return sources;
}

static void capture_free(struct capture *capture)
{
	for (unsigned i = 0; i < capture->ports->thread_count; i++)
		free(capture->sources[i].ring);
	free(capture->sources);
	free(capture);
}

/* Takes the capture. */
static int launch(struct ports *ports, struct capture *capture, struct error *error)
{
	/* Releases the capture's set-up to capture_packet. */
	atomic_store_explicit(&ports->capture, capture, memory_order_release);

	int code = ports_start_thread(&capture->writer, capture_write, capture, error);
	if (code == 0) {
		ports->last_capture = capture;
		return 0;
	}
	atomic_store(&ports->capture, NULL);
	ports_wait_for_threads(ports);
	fclose(capture->file);
	unlink(capture->path);
	capture_free(capture);
	return code;
}

int ports_capture_start(struct ports *ports, const struct capture_options *options,
			struct error *error)
{
	const struct capture *last = ports->last_capture;
	int port, result = check_options(options, error);
	FILE *file = NULL;

	if (result == 0 && last && !last->ending)
		result = error_set(error, -EBUSY, "a capture to %s is running; stop it first",
				   last->path);
	if (result == 0)
		result = find_port(ports, options->port, &port, error);
	if (result == 0)
		result = create_file(options->path, &file, error);
	if (result < 0)
		return result;

	struct capture *capture = must_allocate(1, sizeof(*capture));
	capture->ports = ports;
	capture->id = last ? last->id + 1 : 1;
	capture->options = *options;
	capture->options.path = capture->options.port = NULL;
	snprintf(capture->path, sizeof(capture->path), "%s", options->path);
	capture->port = port;
	capture->sources = create_sources(ports->thread_count);
	capture->file = file;
	capture_discard(ports);
	return launch(ports, capture, error);
}

void ports_capture_stop(struct ports *ports)
{
	if (ports->last_capture)
		ports->last_capture->stop_wanted = true;
}

void capture_discard(struct ports *ports)
{
	if (!ports->last_capture)
		return;
	ports_capture_stop(ports);
	pthread_join(ports->last_capture->writer, NULL);
	capture_free(ports->last_capture);
	ports->last_capture = NULL;
}

uint64_t capture_missed(const struct capture *capture, int port)
{
	uint64_t missed = 0;

	for (unsigned thread = 0; thread < capture->ports->thread_count; thread++)
		for (int i = 0; i < (int)capture->ports->count; i++)
			missed += port < 0 || port == i ? capture->sources[thread].missed[i] : 0;
	return missed;
}

void ports_capture_status(struct ports *ports, struct capture_status *status)
{
	const struct capture *capture = ports->last_capture;

	*status = (struct capture_status){0};
	if (!capture)
		return;
	status->id = capture->id;
	/* Read first, so that an ended capture's figures are its last. */
	status->ending = capture->ending;
	status->running = !status->ending;
	status->failure = status->ending ? capture->failure : 0;
	status->packets = capture->packets;
	status->bytes = capture->bytes;
	status->missed = capture_missed(capture, -1);
	memcpy(status->path, capture->path, sizeof(status->path));
}
