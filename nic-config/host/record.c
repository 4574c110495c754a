#include "nic-config/host/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define VERSION "v1"
#define EMPTY_WORD "-"

static int fail(const char *action, const char *name, struct error *error)
{
	int cause = errno;

	return error_set(error, -cause, "cannot %s " RECORD_FOLDER "/%s: %s%s", action, name,
			 strerror(cause), cause == EACCES ? "; run this as root" : "");
}

int record_read(const struct host *host, const char *name, struct record *record,
		struct error *error)
{
	*record = (struct record){.exists = host_has(host, RECORD_FOLDER "/%s", name)};
	if (!record->exists)
		return 0;
	if (sscanf(host_field(host, VERSION " ", RECORD_FOLDER "/%s", name).text, "%255s %255s",
		   record->words[0].text, record->words[1].text) != 2)
		return error_set(error, -EINVAL,
				 RECORD_FOLDER
				 "/%s is unreadable or from another release; use that "
				 "release, or delete the file",
				 name);
	for (size_t i = 0; i < ARRAY_SIZE(record->words); i++)
		if (!strcmp(record->words[i].text, EMPTY_WORD))
			*record->words[i].text = '\0';
	return 0;
}

static const char *spelling(const struct host_text *word)
{
	return *word->text ? word->text : EMPTY_WORD;
}

int record_write(const struct host *host, const char *name, const struct record *record,
		 struct error *error)
{
	struct host_path path = host_path(host, RECORD_FOLDER "/%s", name);
	struct host_path draft = host_path(host, RECORD_FOLDER "/.draft");

	if (!record->exists)
		return unlink(path.text) < 0 && errno != ENOENT ? fail("remove", name, error) : 0;

	FILE *file = fopen(draft.text, "we");
	if (!file)
		return fail("write", name, error);
	/* Anyone may run `check`, whatever root's umask is. */
	fchmod(fileno(file), 0644);
	fprintf(file, VERSION " %s %s\n", spelling(&record->words[0]), spelling(&record->words[1]));
	if (fclose(file) != 0 || rename(draft.text, path.text) < 0)
		return fail("write", name, error);
	return 0;
}

int record_lock(const struct host *host, struct error *error)
{
	struct host_path folder = host_path(host, RECORD_FOLDER);

	if (mkdir(folder.text, 0755) == 0)
		chmod(folder.text, 0755);
	else if (errno != EEXIST)
		return fail("make", "", error);

	int fd = open(host_path(host, RECORD_FOLDER "/.lock").text, O_RDWR | O_CREAT | O_CLOEXEC,
		      0600);
	if (fd < 0)
		return fail("open", ".lock", error);
	if (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		close(fd);
		return error_set(error, -EBUSY,
				 "another 'nic prepare' or 'nic release' is running; wait for it");
	}
	return fd;
}
