/*
 * The image's ACLs. They are nested by resource and then by principal, so that a decision reads
 * only those that could apply to it.
 */
#pragma once

#include "base/subnet.h"
#include "control/metadata/image.h"
#include "control/metadata/record_types.h"
#include "protocol/acl.h"

#define ACL_NAME_MAX 1024
#define ACL_HOST_MAX 255

struct acl_image {
	struct map_entry entry;
	struct acl_record acl;
	enum {
		HOSTS_NONE,
		HOSTS_ALL,
		HOSTS_SUBNET
	} hosts; /* a host's name matches none */
	struct subnet subnet;
};

static inline bool acl_covers_host(const struct acl_image *rule, const struct in6_addr *address)
{
	return rule->hosts == HOSTS_ALL ||
	       (rule->hosts == HOSTS_SUBNET && subnet_contains(&rule->subnet, address));
}

/* False only if the type has no prefix of this size, which saves looking for one. */
static inline bool image_may_have_acl_prefix(const struct image *image,
					     enum acl_resource_type resource, size_t size)
{
	return image->acl_prefix_sizes[resource - ACL_TOPIC] >> size % 64 & 1;
}

/* Whether a record with these fields would be applied. */
bool acl_is_valid(const struct acl_record *acl);

/*
 * Nests named for a resource or a prefix. Each holds nests named for a principal, as "User:alice",
 * and those hold struct acl_image. See named.h.
 */
const struct map *image_acls_on(const struct image *image, enum acl_resource_type resource,
				enum acl_pattern_type pattern);

/* The ACL is valid. */
bool image_has_acl(const struct image *image, const struct acl_record *acl);
