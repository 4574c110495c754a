/* The operations of a struct host, on the machine that we run on. */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "nic-config/host/host.h"

static int store(struct host *host UNUSED, const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;

	/* Without the newline an empty text, which clears a value, would never reach the kernel. */
	int result = dprintf(fd, "%s\n", text) < 0 ? -errno : 0;
	close(fd);
	return result;
}

static int load_module(struct host *host UNUSED, const char *name)
{
	char *const arguments[] = {"modprobe", "--quiet", (char *)name, NULL};
	int status;
	pid_t child;

	/* Where the kernel itself looks, since `su` leaves sbin out of the search path. */
	int result = posix_spawn(&child, "/sbin/modprobe", NULL, NULL, arguments, environ);
	if (result == ENOENT)
		result = posix_spawnp(&child, "modprobe", NULL, NULL, arguments, environ);
	if (result != 0)
		return -result;
	if (waitpid(child, &status, 0) < 0)
		return -errno;
	return status == 0 ? 0 : -ENOPKG;
}

static bool is_held(struct host *host UNUSED, const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return errno == EBUSY;
	close(fd);
	return false;
}

static int list_attachments(struct host *host UNUSED, struct attachments *attachments,
			    struct error *error)
{
	return attachments_from_kernel(attachments, error);
}

struct host host_local(void)
{
	return (struct host){.root = "",
			     .store = store,
			     .load_module = load_module,
			     .is_held = is_held,
			     .list_attachments = list_attachments,
			     .interface_index = if_nametoindex};
}
