/*
 * millrace-relay TAP TAP LOSS_PER_MILLION
 *
 * Makes two tap devices and passes frames between them, dropping a share in each direction at
 * random. The taps offer no offloads, so every frame is at most the MTU and loss is by the frame.
 * It prints "ready" once the taps exist, and its counts as JSON on SIGTERM.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"

#define MILLION 1000000
#define BURST 16

struct direction {
	int from, to;
	struct random random;
	uint64_t passed, dropped;
};

static _Noreturn void fail(const char *action, const char *subject)
{
	fprintf(stderr, "millrace-relay: cannot %s %s: %s\n", action, subject, strerror(errno));
	exit(EXIT_FAILURE);
}

static int make_tap(const char *name)
{
	struct ifreq request = {.ifr_flags = (short)(IFF_TAP | IFF_NO_PI | IFF_TUN_EXCL)};
	int tap = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (tap < 0)
		fail("open", "/dev/net/tun");
	errno = ENAMETOOLONG;
	if (snprintf(request.ifr_name, IFNAMSIZ, "%s", name) >= IFNAMSIZ ||
	    ioctl(tap, TUNSETIFF, &request) < 0)
		fail("make the tap", name);
	return tap;
}

static int watch_for_stop(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	int descriptor = signalfd(-1, &signals, SFD_CLOEXEC);
	if (descriptor < 0)
		fail("watch for", "signals");
	return descriptor;
}

/* A write fails while the other tap is down, as a frame is lost on an unplugged cable. */
static void pass_burst(struct direction *direction, uint64_t loss)
{
	static uint8_t frame[128 * KIB];

	for (int i = 0; i < BURST; i++) {
		ssize_t size = read(direction->from, frame, sizeof(frame));

		if (size < 0 && errno != EAGAIN)
			fail("read", "a frame");
		if (size < 0)
			return;
		if (random_below(&direction->random, MILLION) < loss)
			direction->dropped++;
		else
			direction->passed += write(direction->to, frame, (size_t)size) == size;
	}
}

static void relay(struct direction directions[2], int stop, uint64_t loss)
{
	struct pollfd watched[] = {{directions[0].from, POLLIN, 0},
				   {directions[1].from, POLLIN, 0},
				   {stop, POLLIN, 0}};

	while (!watched[2].revents) {
		if (poll(watched, ARRAY_SIZE(watched), -1) < 0 && errno != EINTR)
			fail("wait for", "frames");
		for (int i = 0; i < 2; i++)
			if (watched[i].revents)
				pass_burst(&directions[i], loss);
	}
}

int main(int argc, char **argv)
{
	struct error error = {"usage: millrace-relay TAP TAP LOSS_PER_MILLION"};
	int64_t loss;

	if (argc != 4 || text_parse_integer(argv[3], 0, MILLION, &loss, &error) < 0) {
		fprintf(stderr, "millrace-relay: %s\n", error.text);
		return 2;
	}
	int stop = watch_for_stop(), first = make_tap(argv[1]), second = make_tap(argv[2]);
	struct direction directions[] = {{first, second, .random = {1}},
					 {second, first, .random = {2}}};

	puts("ready");
	fflush(stdout);
	relay(directions, stop, (uint64_t)loss);
	printf("{\"passed\": %" PRIu64 ", \"dropped\": %" PRIu64 "}\n",
	       directions[0].passed + directions[1].passed,
	       directions[0].dropped + directions[1].dropped);
	return EXIT_SUCCESS;
}
