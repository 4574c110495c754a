#include "control/namesrv/connections.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/check.h"
#include "base/clock.h"
#include "control/namesrv/backlog.h"

#define HELD_BYTES_MAX (64 * MIB)
#define READ_AHEAD_BYTES 4000	  /* all that one who waits for room holds; a block of 4 KiB */
#define PROGRESS_BYTES (16 * KIB) /* of a large frame, which are due in each STALL_NS */
#define STALL_NS (5 * NS_PER_S)
#define STALL_CHECK_NS (250 * NS_PER_MS)
#define TURN_OUTPUT_BYTES (64 * KIB)
#define EVENT_BURST 256
#define ACCEPT_BURST 32
#define TIDY_NS NS_PER_S

struct name_connection {
	struct name_client client;
	struct name_connections *set;
	struct link link, ready_link, holder_link;
	int fd;
	uint32_t interest;
	enum connection_lane lane;
	struct backlog input, output;
	struct large_frame large; /* once it has room, `input` is empty */
	size_t due_bytes;	  /* how much of it should have come when `stall` fires */
	struct timer idle, stall;
};

static void connection_close(struct name_connection *connection)
{
	name_client_end(connection->set->service, &connection->client);
	close(connection->fd);
	timer_cancel(&connection->idle);
	timer_cancel(&connection->stall);
	large_frame_end(&connection->set->large, &connection->large);
	link_remove(&connection->link);
	link_remove(&connection->ready_link);
	link_remove(&connection->holder_link);
	byte_vector_release(&connection->input.bytes);
	byte_vector_release(&connection->output.bytes);
	connection->set->count--;
	free(connection);
}

/*
 * These bytes cannot wait in the kernel. Where memory is short, those who have sat on theirs for
 * longest lose it.
 */
static bool hold(struct name_connection *connection, struct backlog *backlog, struct slice bytes)
{
	struct name_connections *set = connection->set;

	link_remove(&connection->holder_link);
	while (!backlog_append(backlog, bytes)) {
		struct link *stillest = list_pop(&set->holders);

		set->service->counters.evicted_connections++;
		if (!stillest)
			return false;
		connection_close(CONTAINER_OF(stillest, struct name_connection, holder_link));
	}
	return true;
}

static bool would_block(void)
{
	return errno == EAGAIN || errno == EINTR;
}

/* How much the socket took, or -1 if it is broken. */
static ssize_t send_some(struct name_connection *connection, struct slice bytes)
{
	ssize_t sent = bytes.size ? send(connection->fd, bytes.data, bytes.size, MSG_NOSIGNAL) : 0;

	return sent < 0 && would_block() ? 0 : sent;
}

static bool send_replies(struct name_connection *connection)
{
	struct slice replies = {connection->set->output.data, connection->set->output.size};
	ssize_t sent = send_some(connection, replies);

	if (sent < 0 || (size_t)sent == replies.size)
		return sent >= 0;
	return hold(connection, &connection->output,
		    (struct slice){replies.data + sent, replies.size - (size_t)sent});
}

/* Bytes that can begin no frame count, since it takes no more of them to act. */
static bool has_frame(struct slice bytes)
{
	ptrdiff_t size = remoting_frame_size(bytes);

	return size < 0 || (size && (size_t)size <= bytes.size);
}

static bool starts_large_frame(struct slice bytes)
{
	return remoting_frame_size(bytes) > (ptrdiff_t)SMALL_FRAME_MAX;
}

/* Moves `bytes` past those that it handled. False at one that cannot be read. */
static bool take_frames(struct name_connection *connection, struct slice *bytes, uint64_t until_ns)
{
	struct name_connections *set = connection->set;

	while (has_frame(*bytes) && !connection->client.waiting) {
		ptrdiff_t size = remoting_frame_size(*bytes);
		struct slice frame = {bytes->data, (size_t)size};
		enum frame_outcome outcome =
			size < 0 ? FRAME_UNREADABLE
				 : name_service_take(set->service, &connection->client, frame,
						     &set->output);

		set->service->counters.bad_frames += outcome == FRAME_UNREADABLE;
		if (outcome != FRAME_TAKEN)
			return outcome == FRAME_PUT_OFF;
		*bytes = (struct slice){bytes->data + size, bytes->size - frame.size};
		if (bytes->size &&
		    (set->output.size >= TURN_OUTPUT_BYTES || clock_monotonic_ns() >= until_ns))
			break;
	}
	return true;
}

static bool take_held(struct name_connection *connection, uint64_t until_ns)
{
	struct slice held = backlog_rest(&connection->input), rest = held;
	bool readable = take_frames(connection, &rest, until_ns);

	backlog_use(&connection->input, held.size - rest.size);
	return readable;
}

static void expect_progress(struct name_connection *connection)
{
	struct name_connections *set = connection->set;
	const struct large_frame *frame = &connection->large;

	connection->due_bytes = MIN(frame->bytes.size + PROGRESS_BYTES, frame->size);
	if (large_frame_is_whole(frame))
		timer_cancel(&connection->stall);
	else
		timer_arm(&set->timers, &connection->stall, clock_monotonic_ns() + STALL_NS);
}

static bool take_large(struct name_connection *connection, uint64_t until_ns)
{
	struct large_frame *frame = &connection->large;

	if (!large_frame_is_whole(frame)) {
		ssize_t size = recv(connection->fd, byte_vector_end(&frame->bytes),
				    frame->size - frame->bytes.size, 0);

		if (size <= 0)
			return size < 0 && would_block();
		frame->bytes.size += (size_t)size;
		if (frame->bytes.size >= connection->due_bytes)
			expect_progress(connection);
	}

	struct slice rest = {frame->bytes.data, frame->bytes.size};
	bool readable = take_frames(connection, &rest, until_ns);

	if (!rest.size)
		large_frame_end(&connection->set->large, frame);
	return readable;
}

/* A frame that has begun is read only to its end, so a large one never starts in its buffer. */
static size_t bytes_to_read(struct slice held)
{
	size_t frame_size = (size_t)remoting_frame_size(held);

	return (frame_size ? frame_size : READ_AHEAD_BYTES) - held.size;
}

static bool take_input(struct name_connection *connection, uint64_t until_ns)
{
	struct slice held = backlog_rest(&connection->input);

	if (connection->large.size)
		return take_large(connection, until_ns);
	if (has_frame(held))
		return take_held(connection, until_ns);
	if (starts_large_frame(held))
		return true;

	ssize_t size = recv(connection->fd, connection->set->input, bytes_to_read(held), 0);
	struct slice fresh = {connection->set->input, (size_t)size};

	if (size <= 0)
		return size < 0 && would_block();
	if (connection->input.bytes.size)
		return hold(connection, &connection->input, fresh) &&
		       take_held(connection, until_ns);
	return take_frames(connection, &fresh, until_ns) &&
	       hold(connection, &connection->input, fresh);
}

/* For the service or for room, and so through no fault of its peer. */
static bool is_waiting(const struct name_connection *connection)
{
	return connection->client.waiting || large_frame_waits(&connection->large);
}

/* False if the connection has ended. */
static bool take_turn(struct name_connection *connection, uint64_t until_ns)
{
	/* It asks for no events while it waits, so this one is an error. */
	if (is_waiting(connection) && !connection->interest)
		return false;

	ssize_t sent = send_some(connection, backlog_rest(&connection->output));

	if (sent < 0)
		return false;
	backlog_use(&connection->output, (size_t)sent);
	if (connection->output.bytes.size || is_waiting(connection))
		return true;
	connection->set->output.size = 0;

	bool open = take_input(connection, until_ns);

	return send_replies(connection) && open;
}

static void make_ready(struct name_connection *connection)
{
	if (!link_listed(&connection->ready_link))
		list_append(&connection->set->ready[connection->lane], &connection->ready_link);
}

static void watch(struct name_connection *connection, uint32_t interest)
{
	if (interest != connection->interest)
		ASSERT(epoll_ctl(connection->set->epoll_fd, EPOLL_CTL_MOD, connection->fd,
				 &(struct epoll_event){interest, {.ptr = connection}}) == 0);
	connection->interest = interest;
}

static void on_granted(struct large_frame *frame)
{
	struct name_connection *connection = CONTAINER_OF(frame, struct name_connection, large);
	struct slice start = backlog_rest(&connection->input);

	ASSERT(byte_vector_append(&frame->bytes, start));
	backlog_use(&connection->input, start.size);
	expect_progress(connection);
	make_ready(connection);
}

/* Bytes in the kernel count as progress, since it is not the peer's fault that they are unread. */
static void on_stall(struct timer *timer)
{
	struct name_connection *connection = CONTAINER_OF(timer, struct name_connection, stall);
	struct name_connections *set = connection->set;
	int unread = 0;

	if (!set->large.waiting_count ||
	    (ioctl(connection->fd, FIONREAD, &unread) == 0 &&
	     connection->large.bytes.size + (size_t)unread >= connection->due_bytes)) {
		timer_arm(&set->timers, timer, set->service->routes.now_ns + STALL_CHECK_NS);
		return;
	}
	set->service->counters.stalled_frames++;
	connection_close(connection);
}

/* Only once all before it is answered, so that room is never held for a peer that does not read. */
static void ask_for_room(struct name_connection *connection)
{
	struct slice held = backlog_rest(&connection->input);

	if (!starts_large_frame(held) || is_waiting(connection) || connection->output.bytes.size)
		return;
	if (connection->client.screened)
		connection->lane = LANE_SLOW;
	large_frame_begin(&connection->set->large, &connection->large,
			  (size_t)remoting_frame_size(held));
}

/* Sets up whatever brings its next turn. */
static void wait_on(struct name_connection *connection)
{
	struct name_connections *set = connection->set;
	uint64_t now_ns = set->service->routes.now_ns;

	ask_for_room(connection);

	uint32_t interest = is_waiting(connection) ? 0 : EPOLLIN;

	if (connection->output.bytes.size)
		interest = EPOLLOUT;
	watch(connection, interest);
	if (interest == EPOLLIN && has_frame(backlog_rest(&connection->input))) {
		connection->lane = LANE_SLOW;
		make_ready(connection);
	}
	link_remove(&connection->holder_link);
	timer_cancel(&connection->idle);
	if (!timer_armed(&set->tidy))
		timer_arm(&set->timers, &set->tidy, now_ns + TIDY_NS);
	if (large_frame_waits(&connection->large))
		return;
	if (connection->input.bytes.size || connection->output.bytes.size)
		list_append(&set->holders, &connection->holder_link);
	timer_arm(&set->timers, &connection->idle,
		  now_ns + (uint64_t)set->service->settings->max_idle_ms * NS_PER_MS);
}

bool name_connections_serve(struct name_connections *set, enum connection_lane lane)
{
	struct link *link = list_pop(&set->ready[lane]);

	if (!link)
		return false;

	struct name_connection *connection = CONTAINER_OF(link, struct name_connection, ready_link);
	uint64_t until_ns = set->service->routes.now_ns + TURN_NS;

	connection->client.screened &= lane == LANE_QUICK;

	bool open = take_turn(connection, until_ns);

	set->service->routes.now_ns = clock_monotonic_ns();
	connection->lane = set->service->routes.now_ns < until_ns ? LANE_QUICK : LANE_SLOW;
	if (open)
		wait_on(connection);
	else
		connection_close(connection);
	return true;
}

void name_connection_resume(struct name_client *client, struct slice reply)
{
	struct name_connection *connection = CONTAINER_OF(client, struct name_connection, client);

	if (!reply.size || hold(connection, &connection->output, reply))
		make_ready(connection);
	else
		connection_close(connection);
}

void name_connection_hang_up(struct route_session *session)
{
	connection_close(CONTAINER_OF(session, struct name_connection, client.session));
}

static void on_idle(struct timer *timer)
{
	connection_close(CONTAINER_OF(timer, struct name_connection, idle));
}

static void connection_open(struct name_connections *set, int fd)
{
	struct name_connection *connection = must_allocate(1, sizeof(*connection));

	*connection = (struct name_connection){.set = set,
					       .fd = fd,
					       .interest = EPOLLIN,
					       .lane = LANE_QUICK,
					       .input.bytes.heap = &set->heap,
					       .output.bytes.heap = &set->heap,
					       .idle.fire = on_idle,
					       .stall.fire = on_stall};
	name_client_begin(&connection->client);
	connection->client.screened = true;
	list_append(&set->all, &connection->link);
	set->count++;
	/* Its first request has usually come by now. */
	make_ready(connection);
	if (epoll_ctl(set->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){EPOLLIN, {.ptr = connection}}) == 0)
		wait_on(connection);
	else
		connection_close(connection);
}

static void accept_some(struct name_connections *set)
{
	for (unsigned i = 0; i < ACCEPT_BURST; i++) {
		int fd = name_listener_accept(&set->listener);

		if (fd == -EAGAIN)
			return;
		if (fd >= 0 && set->count < set->limit) {
			connection_open(set, fd);
		} else if (fd >= 0) {
			set->service->counters.excess_connections++;
			close(fd);
		}
	}
}

void name_connections_poll(struct name_connections *set)
{
	struct epoll_event events[EVENT_BURST];
	int count = epoll_wait(set->epoll_fd, events, EVENT_BURST, 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.ptr)
			make_ready(events[i].data.ptr);
		else
			accept_some(set);
	}
}

/* So that one large request does not leave its memory behind. */
static void tidy(struct timer *timer)
{
	struct name_connections *set = CONTAINER_OF(timer, struct name_connections, tidy);

	byte_vector_release(&set->output);
	heap_trim(&set->service->heap);
	heap_trim(&set->heap);
	heap_trim(&set->large.heap);
}

int name_connections_open(struct name_connections *set, struct name_service *service, size_t limit,
			  struct error *error)
{
	set->service = service;
	set->limit = limit;
	set->tidy.fire = tidy;
	set->output.heap = &service->heap;
	list_init(&set->all);
	list_init(&set->ready[LANE_QUICK]);
	list_init(&set->ready[LANE_SLOW]);
	list_init(&set->holders);
	heap_init(&set->heap, HELD_BYTES_MAX);
	large_frames_init(&set->large, on_granted);
	timers_init(&set->timers, service->routes.now_ns);
	set->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	set->listener = (struct name_listener){
		.service = service, .timers = &set->timers, .epoll_fd = set->epoll_fd, .fd = -1};
	if (set->epoll_fd < 0)
		return error_set(error, -EIO, "cannot wait for connections: %m");
	return name_listener_open(&set->listener, error);
}

void name_connections_close(struct name_connections *set)
{
	list_for_each(at, &set->all)
		connection_close(CONTAINER_OF(at, struct name_connection, link));
	name_listener_close(&set->listener);
	if (set->epoll_fd >= 0)
		close(set->epoll_fd);
	tidy(&set->tidy);
}
