#include "tests/unit/dataplane/port/rig.h"

#include "base/logger.h"
#include "tests/unit/unit.h"

#define MAX_CALLS 256
#define PATIENCE_TURNS 20000

static const char nic_text[] = "[runtime]\nshards = 4\nmemory = 64M\nhugepages = off\n"
			       "[port wide]\ndevice = memif:/wide\naddress = 192.0.2.2/24\n"
			       "[port narrow]\ndevice = memif:/narrow\naddress = 198.51.100.2/24\n"
			       "gateway = 198.51.100.1\nqueues = 1\n";

struct echo {
	struct acceptor acceptor;
	unsigned *count;
};

struct rig rig;
static struct call calls[MAX_CALLS];
static unsigned call_count, echo_streams;
static struct echo echoes[RIG_PORTS][RIG_THREADS + 1];

static size_t echo_received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	return stream_write(stream, bytes, size);
}

static void echo_ended(struct stream *stream)
{
	echo_streams--;
	stream_close(stream);
}

static void echo_failed(struct stream *stream, int error UNUSED)
{
	echo_ended(stream);
}

static bool echo_accepted(struct acceptor *acceptor, struct stream *stream)
{
	static const struct stream_handler handler = {
		.received = echo_received,
		.writable = stream_resume,
		.ended = echo_ended,
		.failed = echo_failed,
	};
	struct echo *echo = CONTAINER_OF(acceptor, struct echo, acceptor);

	if (echo->count)
		++*echo->count;
	echo_streams++;
	stream->handler = &handler;
	return true;
}

static void listen_for_echo(struct transport *transport, struct echo *echo, unsigned *count)
{
	struct error error;

	*echo = (struct echo){{endpoint_from_ipv4(0, ECHO_PORT), echo_accepted, NULL}, count};
	assert_int_equal(transport->ops->listen(transport, &echo->acceptor, &error), 0);
}

static void create_peer(unsigned port)
{
	struct fake_nic *nic = &fake_nics[port];
	struct net_options options = net_default_options();
	struct net_environment environment = {&rig.clock, &rig.timers, &rig.spans,
					      &rig.heap,  &nic->wire,  {0}};
	struct error error;

	options.address = rig.file.ports[port].address.ip - 1;
	options.prefix_length = 24;
	options.announces = false;
	assert_int_equal(net_create(&options, &environment, &nic->peer, &error), 0);
	net_set_link(nic->peer, true);
	listen_for_echo(net_transport(nic->peer), &echoes[port][RIG_THREADS], NULL);
}

static void create_thread(unsigned index)
{
	struct port_thread_resources resources = {&rig.clock, &rig.timers, &rig.heap, &rig.spans};
	struct error error;

	if (port_thread_create(&rig.threads[index], rig.ports, index, &resources, &error) < 0)
		fail_msg("%s", error.text);
	for (unsigned port = 0; port < RIG_PORTS; port++)
		listen_for_echo(port_thread_transport(rig.threads[index], port),
				&echoes[port][index], &rig.accepted[index]);
}

int rig_open(void **state UNUSED)
{
	struct error error;

	logger_set_level(LOGGER_ERROR);
	fake_nic_install();
	if (nic_file_parse(&rig.file, "rig.ini", nic_text, &error) < 0 ||
	    ports_open(&rig.ports, &rig.file, RIG_THREADS, &error) < 0)
		fail_msg("%s", error.text);
	rig.clock.now_ns = NS_PER_S;
	rig.memory = ports_memory(rig.ports, -1);
	timers_init(&rig.timers, rig.clock.now_ns);
	heap_init(&rig.heap, 64 * MIB);
	assert_int_equal(span_pool_init(&rig.spans, &rig.memory, 4096, 8192, &error), 0);
	for (unsigned port = 0; port < RIG_PORTS; port++)
		create_peer(port);
	for (unsigned i = 0; i < RIG_THREADS; i++)
		create_thread(i);
	return 0;
}

/* The threads wait for each other to stop, so each needs a real one. They share a heap: in turn. */
static void *destroy_thread(void *thread)
{
	port_thread_destroy(thread);
	return NULL;
}

static unsigned threads_running(void)
{
	pthread_mutex_lock(&rig.ports->lock);

	unsigned running = rig.ports->threads_running;
	pthread_mutex_unlock(&rig.ports->lock);
	return running;
}

int rig_close(void **state UNUSED)
{
	pthread_t threads[RIG_THREADS];

	for (unsigned port = 0; port < RIG_PORTS; port++)
		net_destroy(fake_nics[port].peer);
	for (unsigned i = 0; i < RIG_THREADS; i++) {
		assert_int_equal(pthread_create(&threads[i], NULL, destroy_thread, rig.threads[i]),
				 0);
		while (threads_running() == RIG_THREADS - i)
			sched_yield();
	}
	for (unsigned i = 0; i < RIG_THREADS; i++)
		pthread_join(threads[i], NULL);
	span_pool_destroy(&rig.spans);
	heap_trim(&rig.heap);
	ports_close(rig.ports);
	return 0;
}

/* Only the buffers that each queue has set aside for its next packet may be out. */
static void assert_no_buffer_is_lost(const struct queue *queue)
{
	assert_int_equal(rte_mempool_in_use_count(queue->pool), queue->building != NULL);
	assert_int_equal(rte_mempool_in_use_count(queue->loan_pool), queue->loan_part_count);
}

int rig_reset(void **state UNUSED)
{
	memset(rig.frozen, 0, sizeof(rig.frozen));
	for (unsigned port = 0; port < RIG_PORTS; port++)
		fake_nic_behave(&fake_nics[port]);
	rig_settle();
	while (call_count > 0)
		stream_close(calls[--call_count].stream);
	rig_run(500);
	assert_int_equal(echo_streams, 0);
	memset(rig.accepted, 0, sizeof(rig.accepted));
	ports_for_each(port, rig.ports) {
		for (unsigned i = 0; i < RIG_THREADS; i++) {
			assert_no_buffer_is_lost(port->queues[i]);
			port->queues[i]->counters = (struct queue_counters){0};
		}
	}
	return 0;
}

void rig_turn(void)
{
	rig.clock.now_ns += NS_PER_MS;
	timers_fire(&rig.timers, rig.clock.now_ns, UINT_MAX);
	for (unsigned i = 0; i < RIG_THREADS; i++) {
		if (rig.frozen[i])
			continue;
		port_thread_poll(rig.threads[i]);
		port_thread_flush(rig.threads[i]);
	}
	for (unsigned port = 0; port < RIG_PORTS; port++) {
		fake_nic_deliver(&fake_nics[port]);
		net_flush(fake_nics[port].peer);
	}
}

void rig_run(unsigned turns)
{
	while (turns-- > 0)
		rig_turn();
}

static size_t call_received(struct stream *stream, const uint8_t *bytes, size_t size)
{
	struct call *call = stream->owner;

	for (size_t i = 0; i < size; i++)
		assert_int_equal(bytes[i], call_byte(call->echoed++));
	return size;
}

static void call_write(struct stream *stream)
{
	struct call *call = stream->owner;

	while (call->sent < call->wanted &&
	       stream_write(stream, &(uint8_t){call_byte(call->sent)}, 1))
		call->sent++;
}

static void call_connected(struct stream *stream)
{
	((struct call *)stream->owner)->connected = true;
}

static void call_failed(struct stream *stream UNUSED, int error)
{
	fail_msg("a call failed: %s", strerror(-error));
}

static struct call *open_call(struct transport *transport, uint32_t address)
{
	static const struct stream_handler handler = {
		.received = call_received,
		.writable = call_write,
		.connected = call_connected,
		.failed = call_failed,
	};
	struct endpoint peer = endpoint_from_ipv4(address, ECHO_PORT);

	assert_true(call_count < MAX_CALLS);

	struct call *call = &calls[call_count++];
	*call = (struct call){0};
	assert_int_equal(transport->ops->connect(transport, &peer, &handler, call, &call->stream),
			 0);
	return call;
}

struct call *rig_call_out(unsigned thread, unsigned port)
{
	return open_call(port_thread_transport(rig.threads[thread], port),
			 rig.file.ports[port].address.ip - 1);
}

struct call *rig_call_in(unsigned port)
{
	return open_call(net_transport(fake_nics[port].peer), rig.file.ports[port].address.ip);
}

void call_send(struct call *call, size_t size)
{
	call->wanted += size;
	call_write(call->stream);
}

void rig_settle(void)
{
	for (unsigned i = 0, turns = 0; i < call_count; i++) {
		while (!calls[i].connected || calls[i].echoed < calls[i].wanted) {
			assert_true(turns++ < PATIENCE_TURNS);
			rig_turn();
		}
	}
}

uint64_t rig_count(unsigned port, size_t offset)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < RIG_THREADS; i++) {
		struct port_counter_group groups[PORT_COUNTER_GROUPS];

		port_thread_counters(rig.threads[i], port, groups);
		sum += groups[0].values[offset / sizeof(uint64_t)];
	}
	return sum;
}
