/* A fault planted at link time: a leader that commits whatever it alone has made safe. */
#include "dataplane/partition/replication/leader.h"

int64_t __wrap_leadership_committable(const struct leadership *leadership);

int64_t __wrap_leadership_committable(const struct leadership *leadership)
{
	return leadership->partition->offsets->safe;
}
