#include "control/broker/loader.h"

#include "control/metadata/entry.h"

void loader_init(struct loader *loader, const struct settings *settings, struct history *history)
{
	loader->history = history;
	loader->latest = image_create_empty(settings);
	loader->published = image_retain(loader->latest);
	list_init(&loader->publishers);
}

void loader_destroy(struct loader *loader)
{
	image_release(loader->latest);
	image_release(loader->published);
}

static void replace(const struct image **place, const struct image *image)
{
	image_release(*place);
	*place = image;
}

static int apply(void *context, struct slice entry, struct error *error)
{
	struct loader *loader = context;
	const struct image *image;
	int result = entry_apply(loader->latest, entry, &image, error);

	if (result)
		return result;
	replace(&loader->latest, image);
	if (loader->history)
		history_add(loader->history, entry, image->offset);
	return 0;
}

static int restore(void *context, struct slice snapshot, struct error *error)
{
	struct loader *loader = context;
	const struct image *image;
	int result = snapshot_read(loader->latest->settings, snapshot, &image, error);

	if (result)
		return result;
	replace(&loader->latest, image);
	if (loader->history)
		history_clear(loader->history);
	return 0;
}

static const void *retain(void *context)
{
	return image_retain(((struct loader *)context)->latest);
}

static struct slice encode(const void *image)
{
	return snapshot_write(image);
}

static void release(const void *image)
{
	image_release(image);
}

struct quorum_machine loader_machine(struct loader *loader)
{
	return (struct quorum_machine){loader, apply, restore, retain, encode, release};
}

bool loader_publish(struct loader *loader)
{
	if (loader->latest == loader->published)
		return false;

	const struct delta *delta = delta_between(loader->published, loader->latest);

	replace(&loader->published, image_retain(loader->latest));
	list_for_each(at, &loader->publishers) {
		struct publisher *publisher = CONTAINER_OF(at, struct publisher, link);

		publisher->publish(publisher, delta->after, delta);
	}
	delta_release(delta);
	return true;
}
