#include "base/bytes.h"

#include <stdlib.h>

int compare_slices(const void *a, const void *b)
{
	return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

size_t slices_sort_unique(struct slice *slices, size_t count)
{
	size_t kept = 0;

	if (count > 1)
		qsort(slices, count, sizeof(*slices), compare_slices);
	for (size_t i = 0; i < count; i++)
		if (kept == 0 || !slice_equal(slices[kept - 1], slices[i]))
			slices[kept++] = slices[i];
	return kept;
}
