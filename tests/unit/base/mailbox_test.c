#include "base/mailbox.h"

#include <poll.h>
#include <pthread.h>

#include "tests/unit/unit.h"

#define COUNT 20000

static struct mail_system *mail;
static struct message messages[COUNT];
static size_t in_order;

static void receive(struct message *message)
{
	in_order += message == &messages[in_order];
}

static int set_up(void **state UNUSED)
{
	struct error error;

	in_order = 0;
	for (size_t i = 0; i < COUNT; i++)
		messages[i].handle = receive;
	return mail_system_create(&mail, 2, &error);
}

static int tear_down(void **state UNUSED)
{
	mail_system_destroy(mail);
	return 0;
}

static void test_full_ring_keeps_the_rest_in_order(void **state UNUSED)
{
	struct mailbox *sender = mail_system_mailbox(mail, 0);
	struct mailbox *receiver = mail_system_mailbox(mail, 1);

	for (size_t i = 0; i < COUNT; i++)
		mailbox_send(sender, 1, &messages[i]);
	assert_int_equal(mailbox_drain(receiver, COUNT), 0);
	assert_in_range(mailbox_flush(sender), 1, COUNT - 1);
	assert_false(mailbox_begin_sleep(sender));
	assert_false(mailbox_begin_sleep(receiver));

	while (mailbox_drain(receiver, 100))
		mailbox_flush(sender);
	assert_int_equal(in_order, COUNT);
	assert_true(mailbox_begin_sleep(sender));
}

static void *send_each(void *sender)
{
	for (size_t i = 0; i < COUNT; i++) {
		mailbox_send(sender, 1, &messages[i]);
		mailbox_flush(sender);
	}
	while (!mailbox_begin_sleep(sender))
		mailbox_flush(sender);
	return NULL;
}

static void test_sleeper_misses_no_wake(void **state UNUSED)
{
	struct mailbox *receiver = mail_system_mailbox(mail, 1);
	struct pollfd wake = {.fd = mailbox_fd(receiver), .events = POLLIN};
	pthread_t sender;

	assert_int_equal(pthread_create(&sender, NULL, send_each, mail_system_mailbox(mail, 0)), 0);
	for (size_t handled = 0; handled < COUNT; handled += mailbox_drain(receiver, COUNT)) {
		if (!mailbox_begin_sleep(receiver))
			continue;
		assert_int_equal(poll(&wake, 1, 60000), 1);
		mailbox_clear_fd(receiver);
		mailbox_end_sleep(receiver);
	}
	pthread_join(sender, NULL);
	assert_int_equal(in_order, COUNT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_full_ring_keeps_the_rest_in_order, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(test_sleeper_misses_no_wake, set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
