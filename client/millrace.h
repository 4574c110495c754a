/*
 * libmillrace: a producer for Millrace and Apache Kafka.
 *
 * Link with `pkg-config --libs millrace` for kernel sockets, or with `millrace-dpdk`, which has the
 * same interface and also takes the setting nic.config. Link one or the other.
 *
 * Results. A call that returns int gives zero or more on success, and a negative enum
 * millrace_status on failure; millrace_last_error then says why.
 *
 * Ownership. Every pointer given to a call is borrowed until that call returns, except for
 * callbacks' contexts and records' tags, which the library hands back and never reads. Every
 * pointer given to a callback is borrowed until that callback returns.
 *
 * Threads. "The sender" does a producer's network I/O and runs its delivery and log callbacks, one
 * at a time. It is a thread of the library's, with every signal blocked. With sender.thread=false
 * it is instead whichever of your threads is in millrace_poll, or is waiting in another call on
 * that producer. No lock is held during any callback, so a callback may call the library; a call
 * made on the sender never waits. No call may be made from a signal handler, have its thread
 * cancelled, or be left by longjmp or an exception. A producer does not survive fork.
 *
 * The process. The library installs no signal handler, raises no SIGPIPE and prints nothing.
 *
 * Compatibility. Later releases of this soname add functions, settings, statuses, and fields at the
 * end of the structs that start with struct_size. They change nothing else. A new field that is
 * left zero keeps the old behaviour. In a struct that the library gives you, use only the fields
 * that lie within its struct_size.
 */
#ifndef MILLRACE_H
#define MILLRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Treat any other negative number as a failure too. */
enum millrace_status {
	MILLRACE_OK = 0,
	MILLRACE_INVALID_ARGUMENT = -1,
	MILLRACE_INVALID_SETTING = -2,
	MILLRACE_NO_MEMORY = -3,
	MILLRACE_SYSTEM_ERROR = -4, /* no thread, descriptor or port could be had */
	MILLRACE_WRONG_THREAD = -5, /* the call cannot be made, or cannot wait, on this thread */
	MILLRACE_CLOSED = -6,
	MILLRACE_TIMED_OUT = -7,
	MILLRACE_BUFFER_FULL = -8,	/* buffer.memory stayed full for max.block.ms */
	MILLRACE_RECORD_TOO_LARGE = -9, /* for max.request.size, buffer.memory or the broker */
	MILLRACE_UNKNOWN_TOPIC = -10,
	MILLRACE_UNKNOWN_PARTITION = -11,
	MILLRACE_SERIALIZER_FAILED = -12,
	MILLRACE_AUTHENTICATION_FAILED = -13, /* TLS or SASL */
	MILLRACE_NOT_AUTHORIZED = -14,
	MILLRACE_CONNECTION_FAILED = -15,
	MILLRACE_BAD_REPLY = -16,
	MILLRACE_UNSUPPORTED_BROKER = -17,
	MILLRACE_REFUSED = -18, /* by the broker, for any other reason */
};

/* Such as "0.1.0". Any thread. The text is static. */
const char *millrace_version(void);

/* Such as "TIMED_OUT", for any number. Any thread. The text is static. */
const char *millrace_status_name(int status);

/*
 * Why this thread's last failed call failed, on one line; empty if none has. The text is the
 * thread's own, and lasts until another of its calls fails.
 */
const char *millrace_last_error(void);

/* Records */

#define MILLRACE_ANY_PARTITION (-1)
#define MILLRACE_NOW (-1)
#define MILLRACE_FOREVER (-1) /* as any negative timeout */

struct millrace_header {
	const char *name;
	const void *value; /* NULL is null */
	size_t value_size;
};

/* Start from MILLRACE_RECORD_INIT. A NULL key or value is null, which is not the same as empty. */
struct millrace_record {
	size_t struct_size;
	const char *topic;
	const void *key;
	size_t key_size;
	const void *value;
	size_t value_size;
	const struct millrace_header *headers;
	size_t header_count;
	void *tag;	      /* yours: it comes back in the delivery */
	int64_t timestamp_ms; /* since the Unix epoch, or MILLRACE_NOW */
	int32_t partition;    /* or MILLRACE_ANY_PARTITION */
	int32_t reserved;     /* zero */
};

#define MILLRACE_RECORD_INIT                                                           \
	{                                                                              \
		sizeof(struct millrace_record), NULL, NULL, 0, NULL, 0, NULL, 0, NULL, \
			MILLRACE_NOW, MILLRACE_ANY_PARTITION, 0                        \
	}

/* What became of a record. Only the library makes one. */
struct millrace_delivery {
	size_t struct_size;
	void *tag;
	const char *topic;
	const char *error; /* why it failed, on one line; empty on success */
	/* -1 on failure, with acks=0, and for a retry whose first offset the broker has forgotten.
	 */
	int64_t offset;
	int64_t timestamp_ms; /* the record's, or the broker's under LogAppendTime */
	int32_t partition;
	int32_t status;	      /* MILLRACE_OK, or a negative enum millrace_status */
	int32_t broker_error; /* Kafka's error code from the last attempt, or 0 */
	/* On failure: 1 if the record may be in the log all the same, and 0 if it cannot be. */
	int32_t possibly_written;
};

/* Callbacks. Each gets the context that it was set with, which must outlive the producer. */

/* On the sender, once for each record that millrace_send took, in order within a partition. */
typedef void millrace_delivery_callback(void *context, const struct millrace_delivery *delivery);

/* On the sender: trouble that the producer is working round, such as a lost connection. */
typedef void millrace_log_callback(void *context, const char *line);

/* One key or value to serialize. Only the library makes one. */
struct millrace_serialization {
	size_t struct_size;
	/* As the interceptors left it. For a value, its key is already serialized. */
	const struct millrace_record *record;
	const void *object; /* the record's key or value, and its size: they mean what you wish */
	size_t object_size;
	void *bytes; /* where to write */
	size_t capacity;
	int32_t is_null; /* set it to 1, and return 0, to send null */
	int32_t reserved;
};

/*
 * Serializers and partitioners run inside millrace_send, so on several threads at once if you send
 * from several.
 *
 * Turns a key or value that is not NULL into bytes. Returns the number of bytes, or a negative
 * number to refuse the record. If that is more than `capacity`, write nothing past it: the call is
 * made once more, with enough room.
 */
typedef ptrdiff_t millrace_serializer(void *context, struct millrace_serialization *serialization);

/*
 * Sees a serialized record that names no partition. Returns one below `partition_count`, or
 * MILLRACE_ANY_PARTITION to leave the choice to the library.
 */
typedef int32_t millrace_partitioner(void *context, const struct millrace_record *record,
				     int32_t partition_count);

/* Start from MILLRACE_INTERCEPTOR_INIT. Any function may be NULL. All must be thread-safe. */
struct millrace_interceptor {
	size_t struct_size;
	void *context;
	/*
	 * Inside millrace_send. It may change this copy of the record, before it is serialized.
	 * Whatever it points the copy at must last until on_release. Returns NULL, or something for
	 * on_release.
	 */
	void *(*on_send)(void *context, struct millrace_record *record);
	/*
	 * Just before that millrace_send returns, with or without success, unless `lent` is NULL.
	 * It is what on_send returned. The last interceptor's runs first.
	 */
	void (*on_release)(void *context, void *lent);
	/* Just before the delivery callback; or inside millrace_send, if that refuses the record.
	 */
	millrace_delivery_callback *on_acknowledgement;
	/*
	 * Inside millrace_producer_free, once for each producer that was made with it. That
	 * producer is gone, and makes no more use of the context.
	 */
	void (*on_close)(void *context);
};

#define MILLRACE_INTERCEPTOR_INIT                                                 \
	{                                                                         \
		sizeof(struct millrace_interceptor), NULL, NULL, NULL, NULL, NULL \
	}

/* The partition that Java's producer gives a key, or -1 if the count is below 1. Any thread. */
int32_t millrace_partition_for_key(const void *key, size_t key_size, int32_t partition_count);

/* Settings. One thread at a time may change an object; any number may make producers from it. */

struct millrace_settings;

/* The defaults. Yours, to free. NULL without memory, which every call below then reports. */
struct millrace_settings *millrace_settings_new(void);

/* Accepts NULL. Producers made from it are not affected. */
void millrace_settings_free(struct millrace_settings *settings);

/*
 * Copies a setting, named and written as for Kafka's Java producer: ("linger.ms", "5"). A NULL
 * value restores the default. An unknown name or a bad value changes nothing.
 */
int millrace_settings_set(struct millrace_settings *settings, const char *name, const char *value);

/* Sets each line of a Java properties file. On failure, the lines before the bad one are set. */
int millrace_settings_load(struct millrace_settings *settings, const char *path);

/* Each of these replaces the last. A NULL callback removes it. */
int millrace_settings_set_delivery_callback(struct millrace_settings *settings,
					    millrace_delivery_callback *callback, void *context);
int millrace_settings_set_log_callback(struct millrace_settings *settings,
				       millrace_log_callback *callback, void *context);
int millrace_settings_set_key_serializer(struct millrace_settings *settings,
					 millrace_serializer *serializer, void *context);
int millrace_settings_set_value_serializer(struct millrace_settings *settings,
					   millrace_serializer *serializer, void *context);
int millrace_settings_set_partitioner(struct millrace_settings *settings,
				      millrace_partitioner *partitioner, void *context);

/* Copies one of up to 16 interceptors, which run in the order added. */
int millrace_settings_add_interceptor(struct millrace_settings *settings,
				      const struct millrace_interceptor *interceptor);

/* Producers. Any number of threads may use one at once, except where a call says otherwise. */

struct millrace_producer;

/*
 * Checks and copies the settings, and reads the key stores that they name. It resolves no name and
 * makes no connection. `*producer` is yours, to free; on failure it is NULL.
 *
 * With nic.config it also starts DPDK and the file's ports, which a process can do only once. If
 * sender.thread is then false, only the calling thread can be the sender, and should close it.
 */
int millrace_producer_new(const struct millrace_settings *settings,
			  struct millrace_producer **producer);

/*
 * Closes it with a timeout of zero, if it is not closed, and frees it. No other call on it may be
 * running, or follow. Accepts NULL. Fails, and does nothing, only on the producer's sender.
 */
int millrace_producer_free(struct millrace_producer *producer);

/*
 * Copies a record into the buffer. On success exactly one delivery callback follows, perhaps before
 * this returns; on failure none does. Waits up to max.block.ms in all for the topic's metadata and
 * for room. On the sender it does not wait, as if max.block.ms were 0.
 */
int millrace_send(struct millrace_producer *producer, const struct millrace_record *record);

/* Returns how many partitions a topic has. It waits for metadata as millrace_send does. */
int millrace_partition_count(struct millrace_producer *producer, const char *topic);

/*
 * Sends every record taken so far without lingering, and waits until their callbacks have returned.
 * Success does not mean that they were delivered: the callbacks say that. After MILLRACE_TIMED_OUT
 * the records are still on their way. So they are on the sender, which gets MILLRACE_WRONG_THREAD.
 */
int millrace_flush(struct millrace_producer *producer, int timeout_ms);

/*
 * Refuses further records, waiting ones too, flushes, and disconnects. Records that are left at the
 * deadline fail with MILLRACE_CLOSED, and the result is then MILLRACE_TIMED_OUT, as it is with
 * acks=0 if a broker may not have read all that was written. When it returns, the sender's last
 * callback has returned. It may be called again, and the earliest deadline holds. On the sender it
 * starts all this, and returns MILLRACE_WRONG_THREAD at once.
 */
int millrace_close(struct millrace_producer *producer, int timeout_ms);

/*
 * With sender.thread=false: acts as the sender until a record has been reported or the timeout has
 * passed; with a timeout of 0, for one turn that never sleeps. Returns how many records it
 * reported, or MILLRACE_CLOSED once closing is complete. If another thread is the sender, it waits
 * for its turn. Gives MILLRACE_WRONG_THREAD in a callback, or if the library has its own thread.
 */
int millrace_poll(struct millrace_producer *producer, int timeout_ms);

/*
 * For an event loop of your own, before each of its waits. Returns the most milliseconds that it
 * may wait for `*descriptor` to be readable; then call millrace_poll with a timeout of 0. The
 * descriptor is the producer's, and the same until it is freed: never read or close it. Fails as
 * millrace_poll does.
 */
int millrace_prepare_wait(struct millrace_producer *producer, int *descriptor);

#ifdef __cplusplus
}
#endif

#endif
