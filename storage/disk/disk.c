#include "storage/disk/disk.h"

#include <stdlib.h>
#include <string.h>

#include "base/check.h"

void disk_listing_add(struct disk_listing *listing, const char *name, uint64_t size, bool is_folder)
{
	if (listing->count == listing->capacity) {
		listing->capacity = MAX(2 * listing->capacity, 8);
		listing->entries =
			must_resize(listing->entries, listing->capacity, sizeof(*listing->entries));
	}
	listing->entries[listing->count++] =
		(struct disk_entry){must_copy_text(name), size, is_folder};
}

const struct disk_entry *disk_listing_find(const struct disk_listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->count; i++)
		if (strcmp(listing->entries[i].name, name) == 0)
			return &listing->entries[i];
	return NULL;
}

void disk_listing_free(struct disk_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i].name);
	free(listing->entries);
	*listing = (struct disk_listing){0};
}

bool disk_op_advance(struct disk_op *op, size_t written)
{
	op->position += written;
	while (op->vector_count && written >= op->vectors->iov_len) {
		written -= op->vectors->iov_len;
		op->vectors++;
		op->vector_count--;
	}
	if (!op->vector_count)
		return false;
	op->vectors->iov_base = (uint8_t *)op->vectors->iov_base + written;
	op->vectors->iov_len -= written;
	return true;
}
