#include "control/quorum/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char mark_text[] = "version=1\n";

static int open_in(const char *path, const char *name, int flags)
{
	int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return -1;

	int file = openat(folder, name, flags | O_CLOEXEC, 0600), failure = errno;

	close(folder);
	errno = failure;
	return file;
}

static bool sync_in(const char *path, const char *name)
{
	int file = open_in(path, name, O_RDONLY);
	bool synced = file >= 0 && fsync(file) == 0;

	if (file >= 0)
		close(file);
	return synced;
}

/* An open segment is made ahead of time, as zeroes. One that cannot be read may hold anything. */
static bool is_written(const char *path, const char *name)
{
	int file = open_in(path, name, O_RDONLY);
	uint64_t format = 0;
	bool written = file < 0 || read(file, &format, sizeof(format)) < 0 || format;

	if (file >= 0)
		close(file);
	return written;
}

bool log_folder_has_entries(const char *path)
{
	DIR *folder = opendir(path);
	bool found = false;

	for (const struct dirent *file; folder && !found && (file = readdir(folder));) {
		const char *name = file->d_name;

		found = strchr("0123456789", name[0]) || strncmp(name, "snapshot-", 9) == 0 ||
			(strncmp(name, "open-", 5) == 0 && is_written(path, name));
	}
	if (folder)
		closedir(folder);
	return found;
}

void log_folder_unmark(const char *path, const char *mark)
{
	int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return;
	if (unlinkat(folder, mark, 0) == 0)
		fsync(folder);
	close(folder);
}

/*
 * The library writes its term before its first entry, and refuses to form a quorum once it has a
 * term. No vote is lost with it, since a node gets its vote only when it holds the log.
 */
int log_folder_prepare(const char *path, struct error *error)
{
	if ((mkdir(path, 0700) && errno != EEXIST) || !sync_in(path, ".."))
		return error_set(error, -EIO, "%s", strerror(errno));
	log_folder_unmark(path, "metadata1");
	log_folder_unmark(path, "metadata2");
	return 0;
}

bool log_folder_has_mark(const char *path, const char *mark)
{
	int file = open_in(path, mark, O_PATH);

	return file >= 0 && close(file) == 0;
}

int log_folder_mark(const char *path, const char *mark, struct error *error)
{
	if (log_folder_has_mark(path, mark))
		return 0;

	int file = open_in(path, mark, O_WRONLY | O_CREAT | O_SYNC);
	bool written =
		file >= 0 && write(file, mark_text, strlen(mark_text)) > 0 && sync_in(path, ".");
	int result = written ? 0
			     : error_set(error, -EIO, "cannot write %s/%s: %s", path, mark,
					 strerror(errno));

	if (file >= 0)
		close(file);
	return result;
}
