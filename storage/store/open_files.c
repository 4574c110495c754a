#include "storage/store/open_files.h"

#include <stdlib.h>

void open_files_init(struct open_files *files, struct disk *disk, unsigned limit)
{
	*files = (struct open_files){.disk = disk, .limit = limit};
	list_init(&files->idle);
}

static void closed(struct disk_op *op, int result UNUSED)
{
	struct open_file *file = CONTAINER_OF(op, struct open_file, closing);

	file->files->closing--;
	free(file);
}

static void begin_closing(struct open_file *file)
{
	struct open_files *files = file->files;

	if (file->segment)
		file->segment->file = NULL;
	link_remove(&file->idle);
	files->count--;
	files->closing++;
	file->closing =
		(struct disk_op){closed, DISK_CLOSE, DISK_MAYBE_REMOVED, .file = file->file};
	files->disk->submit(files->disk, &file->closing);
}

static void keep_within_limit(struct open_files *files)
{
	while (files->count > files->limit && !list_empty(&files->idle))
		begin_closing(CONTAINER_OF(list_first(&files->idle), struct open_file, idle));
}

static int open_segment(struct task *task, struct open_files *files, const struct log_files *owner,
			struct segment *segment)
{
	struct path path = files_path(owner, segment->base_offset, SEGMENT_SUFFIX);
	bool buffered;
	int descriptor = io_open_direct(
		task, path.text, segment == files_active(owner) ? DISK_WRITABLE : 0, &buffered);

	if (descriptor < 0)
		return descriptor;

	struct open_file *file = must_allocate(1, sizeof(*file));
	file->files = files;
	file->file = descriptor;
	file->buffered = buffered;
	files->count++;
	/* Another task may have opened it meanwhile. */
	if (segment->file) {
		begin_closing(file);
	} else {
		file->segment = segment;
		segment->file = file;
	}
	return 0;
}

int open_file_get(struct task *task, struct open_files *files, const struct log_files *owner,
		  struct segment *segment, struct open_file **file)
{
	int result = segment->file ? 0 : open_segment(task, files, owner, segment);

	*file = result < 0 ? NULL : segment->file;
	if (result < 0)
		return result;
	link_remove(&segment->file->idle);
	segment->file->users++;
	keep_within_limit(files);
	return 0;
}

void open_file_put(struct open_file *file)
{
	if (!file || --file->users)
		return;
	if (!file->segment) {
		begin_closing(file);
		return;
	}
	list_append(&file->files->idle, &file->idle);
	keep_within_limit(file->files);
}

void segment_forget_file(struct segment *segment)
{
	struct open_file *file = segment->file;

	if (!file)
		return;
	segment->file = NULL;
	file->segment = NULL;
	if (!file->users)
		begin_closing(file);
}
