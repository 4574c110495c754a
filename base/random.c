#include "base/random.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#include "base/check.h"

void random_secure(void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = getrandom((uint8_t *)bytes + done, size - done, 0);

		ASSERT(got >= 0 || errno == EINTR);
		done += (size_t)MAX(got, 0);
	}
}

void random_fill(struct random *random, void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t word = random_next(random);

		memcpy((uint8_t *)bytes + done, &word, MIN(sizeof(word), size - done));
	}
}
