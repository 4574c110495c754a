/* The user's callbacks. None is ever called with the producer's lock held. */
#pragma once

#include "client/millrace.h"

#define MAX_INTERCEPTORS 16

struct serializer {
	millrace_serializer *run;
	void *context;
};

struct hooks {
	millrace_delivery_callback *deliver;
	void *delivery_context;
	millrace_log_callback *log;
	void *log_context;
	millrace_partitioner *partition;
	void *partitioner_context;
	struct serializer key, value;
	struct millrace_interceptor interceptors[MAX_INTERCEPTORS];
	size_t interceptor_count;
};

/* `lent` has a place for each interceptor, and goes to hooks_release. */
static inline void hooks_intercept(const struct hooks *hooks, struct millrace_record *record,
				   void **lent)
{
	for (size_t i = 0; i < hooks->interceptor_count; i++) {
		const struct millrace_interceptor *each = &hooks->interceptors[i];

		lent[i] = each->on_send ? each->on_send(each->context, record) : NULL;
	}
}

static inline void hooks_release(const struct hooks *hooks, void *const *lent)
{
	for (size_t i = hooks->interceptor_count; i-- > 0;)
		if (lent[i] && hooks->interceptors[i].on_release)
			hooks->interceptors[i].on_release(hooks->interceptors[i].context, lent[i]);
}

static inline void hooks_acknowledge(const struct hooks *hooks,
				     const struct millrace_delivery *delivery)
{
	for (size_t i = 0; i < hooks->interceptor_count; i++)
		if (hooks->interceptors[i].on_acknowledgement)
			hooks->interceptors[i].on_acknowledgement(hooks->interceptors[i].context,
								  delivery);
}

static inline void hooks_close(const struct hooks *hooks)
{
	for (size_t i = 0; i < hooks->interceptor_count; i++)
		if (hooks->interceptors[i].on_close)
			hooks->interceptors[i].on_close(hooks->interceptors[i].context);
}
