#include "storage/log/replace.h"

void log_end_replacement(struct log *log, int result)
{
	struct replacement *replacement = log->replacement;

	if (!replacement)
		return;
	if (replacement->begun)
		log_end_reshaping(log);
	replacement->result = result;
	replacement->done = true;
	log->replacement = NULL;
	log->wants &= ~WANT(JOB_REPLACE);
	task_wake(replacement->waiter);
}

/* The index of a closed segment, or the count of them if there is none with this id. */
static uint32_t find_closed(const struct log_files *files, uint64_t id)
{
	uint32_t index = 0;

	while (index + 1 < files->count && files->segments[index]->id != id)
		index++;
	return index;
}

static void install(struct log *log, uint32_t first, uint32_t last,
		    const struct segment_summary *summary)
{
	log_drop_segments(log, first, last - first + 1);

	struct segment *segment = files_insert(&log->files, first, summary->base_offset);
	segment->size = summary->size;
	segment->summary = *summary;
	segment->summarized = true;
}

int log_replace(struct task *task, struct log *log)
{
	struct replacement *replacement = log->replacement;
	struct log_files *files = &log->files;
	uint32_t first = find_closed(files, replacement->first_id);
	uint32_t last = find_closed(files, replacement->last_id);

	if (last + 1 == files->count || first > last || (log->given_up && !replacement->begun)) {
		log_end_replacement(log, log->given_up ? -ECANCELED : -ESTALE);
		return 0;
	}
	ASSERT(replacement->summary.base_offset == files->segments[first]->base_offset);

	/* After a shortage, queries stay out until a later try has finished. */
	replacement->begun = true;
	log_begin_reshaping(task, log);

	int result = files_swap(task, files->path, replacement->summary.base_offset,
				files_segment_end(files, last));
	if (result < 0)
		return result;
	install(log, first, last, &replacement->summary);
	log_end_replacement(log, 0);
	return 0;
}

int log_replace_segments(struct task *task, struct log *log, struct replacement *replacement)
{
	if (log->given_up || log->error)
		return log->given_up ? -ECANCELED : -EIO;
	ASSERT(!log->replacement);
	replacement->waiter = task;
	replacement->begun = replacement->done = false;
	log->replacement = replacement;
	log_want(log, JOB_REPLACE);
	while (!replacement->done)
		task_wait(task);
	return replacement->result;
}
