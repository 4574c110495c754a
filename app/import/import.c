#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/import/configs.h"
#include "app/import/plan.h"
#include "control/offline/offline.h"
#include "storage/files/files.h"
#include "storage/folders/folders.h"
#include "storage/tools/adopt.h"

/* Leaves a later controller room to count on from Kafka's numbers. */
#define EPOCH_LIMIT (INT32_MAX / 2)
#define PRODUCER_ID_LIMIT (INT64_MAX / 2)

struct import {
	struct tool *tool;
	const struct settings *settings;
	const struct import_options *options;
	struct import_plan plan;
	struct folders *folders;
	struct offline_log *log;
	size_t placed; /* partitions so far, to take turns among equal folders */
};

static struct partition_name name_of(const struct planned_topic *topic, int32_t index)
{
	struct partition_name name;

	ASSERT(partition_name_format(slice_of(topic->kafka->name), index, &name));
	return name;
}

/* Removes what an unfinished import left of a topic that the metadata does not have. */
static int clear_partition(struct import *import, const char *folder, const char *name,
			   struct uuid topic_id)
{
	struct tool *tool = import->tool;
	struct path path = path_join(folder, name);
	struct uuid found = {{0}};
	int result = files_identify(tool->task, path.text, &found);

	if (result == -ENOENT)
		return 0;
	if (result == 0 && !uuid_equal(found, topic_id))
		return error_set(
			&tool->error, -EEXIST,
			"%s is in the way, and belongs to no topic here; move it elsewhere",
			path.text);
	if (result == 0)
		result = adopt_undo(tool->task, folder, name);
	return result < 0 ? path_failed(&tool->error, result, "clear", path.text) : 0;
}

static int clear_topic(struct import *import, const struct planned_topic *topic)
{
	int result = 0;

	for (size_t i = 0; i < folders_count(import->folders); i++)
		for (int32_t index = 0; result == 0 && index < topic->kafka->partition_count;
		     index++)
			result = clear_partition(import, folders_info(import->folders, i).path,
						 name_of(topic, index).text, topic->kafka->id);
	return result;
}

/* Goes round the folders, passing over those that lack the room. */
static int choose_folder(struct import *import, const struct found_log *log, const char **folder)
{
	size_t count = folders_count(import->folders);

	for (size_t tried = 0; tried < count; tried++) {
		struct disk_space space;

		*folder = folders_info(import->folders, import->placed++ % count).path;
		if (io_space(import->tool->task, *folder, &space) == 0 &&
		    space.free_bytes > log->bytes)
			return 0;
	}
	return error_set(&import->tool->error, -ENOSPC,
			 "no folder in log.dirs has room for the %" PRIu64 " MiB of %s; free some, "
			 "and run this again",
			 (uint64_t)howmany(log->bytes, MIB), log->path);
}

static void propose_partition(struct import *import, struct proposal *proposal, int32_t index,
			      const struct adoption *adoption, int32_t kafka_epoch)
{
	int32_t node_id = import->settings->node_id;
	int32_t last_epoch = MAX(adoption->last_epoch, kafka_epoch);
	int64_t next_id = MAX(import->plan.source.metadata.next_producer_id,
			      MIN(adoption->highest_producer_id, PRODUCER_ID_LIMIT) + 1);
	/* A client that outlives the move ignores an epoch below the last that Kafka gave it. */
	const struct partition_image partition = {
		.index = index,
		.leader = node_id,
		.leader_epoch = MIN(last_epoch, EPOCH_LIMIT) + 1,
		.replicas = {&node_id, 1},
		.isr = {&node_id, 1},
	};
	struct partition_record record = partition_record_of(adoption->topic_id, &partition);

	proposal_add(proposal, RECORD_PARTITION, &record);
	if (next_id > proposal->draft.image->next_producer_id)
		proposal_add(proposal, RECORD_PRODUCER_IDS, &(struct producer_ids_record){next_id});
}

static int copy_partition(struct import *import, const struct planned_topic *topic, int32_t index,
			  struct proposal *proposal)
{
	const struct topic_image *image =
		image_topic_by_id(proposal->draft.image, topic->kafka->id);
	const struct kafka_replica *replica = &topic->replicas[index];
	struct partition_name name = name_of(topic, index);
	struct adoption adoption = {
		.source = &replica->log,
		.name = name.text,
		.topic_id = image->id,
		.start_offset = replica->start_offset,
		.index_interval_bytes = image->config.log.index_interval_bytes,
		.may_be_torn = replica->may_be_torn,
		.abort_open_transactions = import->options->abort_open_transactions,
	};
	int result = choose_folder(import, &replica->log, &adoption.folder);

	if (result == 0)
		result = adopt_log(import->tool, &adoption);
	if (result == 0)
		propose_partition(import, proposal, index, &adoption,
				  topic->kafka->leader_epochs[index]);
	return result;
}

static void say_topic(struct tool *tool, const char *verb, const struct planned_topic *topic)
{
	int32_t count = topic->kafka->partition_count;

	tool_say(tool, "%s %s: %" PRId32 " partition%s, %" PRIu64 " bytes", verb,
		 topic->kafka->name, count, plural(count), topic->bytes);
}

static int import_topic(struct import *import, const struct planned_topic *topic)
{
	const struct kafka_topic *kafka = topic->kafka;
	struct proposal proposal = proposal_begin(offline_log_image(import->log));
	struct tool *tool = import->tool;

	proposal_add(&proposal, RECORD_TOPIC,
		     &(struct topic_record){kafka->id, slice_of(kafka->name)});

	int result = import_configs(tool, &import->plan.source.metadata, kafka, &proposal);
	for (int32_t i = 0; result == 0 && i < kafka->partition_count; i++)
		result = copy_partition(import, topic, i, &proposal);
	if (result == 0)
		return offline_log_commit(import->log, &proposal, &tool->error);

	struct error cause = tool->error;
	free((void *)proposal_finish(&proposal).data);
	if (clear_topic(import, topic) < 0)
		tool_say(tool, "warning: %s", tool->error.text);
	tool->error = cause;
	return result;
}

static int check_against_image(struct import *import, struct planned_topic *topic)
{
	const struct image *image = offline_log_image(import->log);
	const struct kafka_topic *kafka = topic->kafka;
	const struct topic_image *namesake =
		image_topic_by_similar_name(image, slice_of(kafka->name));
	struct error *error = &import->tool->error;

	topic->done = image_topic_by_id(image, kafka->id);
	if (topic->done)
		return 0;
	if (namesake)
		return error_set(
			error, -EEXIST,
			"this broker has a topic %.*s of its own; delete that, or choose other "
			"topics with --topic",
			SLICE_ARGS(namesake->name));
	if (image_topic_was_deleted(image, kafka->id))
		return error_set(
			error, -EEXIST,
			"topic %s is still being deleted here; run the broker until that ends",
			kafka->name);
	return clear_topic(import, topic);
}

static int import_topics(struct import *import)
{
	struct import_plan *plan = &import->plan;
	struct tool *tool = import->tool;
	uint64_t bytes = 0;
	int result = 0;

	for (size_t i = 0; result == 0 && i < plan->topic_count; i++) {
		result = check_against_image(import, &plan->topics[i]);
		bytes += plan->topics[i].done ? 0 : plan->topics[i].bytes;
	}
	tool->progress = progress_begin("copied", bytes);
	for (size_t i = 0; result == 0 && i < plan->topic_count; i++) {
		struct planned_topic *topic = &plan->topics[i];

		/* Again, since one of Kafka's topics may clash with another. */
		result = check_against_image(import, topic);
		if (result == 0 && !topic->done)
			result = import_topic(import, topic);
		if (result == 0 && topic->done)
			tool_say(tool, "skipped %s, which was imported before", topic->kafka->name);
		else if (result == 0)
			say_topic(tool, "imported", topic);
	}
	return result;
}

static int open_target(struct import *import)
{
	const struct settings *settings = import->settings;
	struct error *error = &import->tool->error;
	const struct folders_options options = {settings->log_dirs.items, settings->log_dirs.count,
						settings->metadata_log_dir,
						.node_id = settings->node_id};
	int result = folders_open(&import->folders, &options, error);

	/* A folder that is away may hold a partition of the same name. */
	for (size_t i = 0; result == 0 && i < folders_count(import->folders); i++)
		if (folders_info(import->folders, i).failed)
			result = error_set(error, -EIO,
					   "%s is offline; mend it, or take it out of log.dirs",
					   folders_info(import->folders, i).path);
	return result < 0 ? result
			  : offline_log_open(&import->log, settings, import->folders, error);
}

/* The target need not exist yet, so this starts from the nearest folder above it that does. */
static bool is_within(const char *target, const char *source)
{
	struct stat wanted, here, above;
	struct path path = path_join(target, ".");
	char *slash;

	while (stat(path.text, &here) < 0 && (slash = strrchr(path.text, '/')))
		*slash = '\0';
	if (stat(path.text, &here) < 0)
		path = path_join(*target == '/' ? "/" : ".", ".");
	if (stat(source, &wanted) < 0 || stat(path.text, &here) < 0)
		return false;
	while (here.st_dev != wanted.st_dev || here.st_ino != wanted.st_ino) {
		if (strlen(path.text) + sizeof("/..") >= sizeof(path.text))
			return false;
		path = path_join(path.text, "..");
		if (stat(path.text, &above) < 0 ||
		    (above.st_dev == here.st_dev && above.st_ino == here.st_ino))
			return false;
		here = above;
	}
	return true;
}

static int check_target(struct import *import)
{
	const struct settings *settings = import->settings;
	struct error *error = &import->tool->error;

	if (settings->clustered)
		return error_set(
			error, -EINVAL,
			"only a lone broker can import; leave controller.quorum.voters out");
	for (size_t i = 0; i <= settings->log_dirs.count; i++) {
		const char *target = i < settings->log_dirs.count ? settings->log_dirs.items[i]
								  : settings->metadata_log_dir;

		if (target && strlen(target) > FOLDER_PATH_LIMIT)
			continue; /* and opening the folders refuses it */
		for (size_t j = 0; target && j < import->options->source_count; j++)
			if (is_within(target, import->options->sources[j]))
				return error_set(
					error, -EINVAL,
					"%s is Kafka's folder, or inside it; set log.dirs and "
					"metadata.log.dir to new folders",
					target);
	}
	return 0;
}

int import_run(struct tool *tool, const struct settings *settings,
	       const struct import_options *options)
{
	struct import import = {.tool = tool, .settings = settings, .options = options};
	int result = import_plan_make(tool, options, &import.plan);

	if (result == 0)
		result = check_target(&import);
	for (size_t i = 0; result == 0 && options->dry_run && i < import.plan.topic_count; i++)
		say_topic(tool, "would import", &import.plan.topics[i]);
	if (result == 0 && import.plan.topic_count == 0)
		tool_say(tool, "Kafka has no topics");
	else if (result == 0 && !options->dry_run)
		result = open_target(&import);
	if (import.log) {
		result = import_topics(&import);
		offline_log_close(import.log);
	}
	if (import.folders)
		folders_close(import.folders);
	import_plan_free(&import.plan);
	return result;
}
