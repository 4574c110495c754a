#include "control/metadata/parts/acls.h"

#include "control/metadata/named.h"
#include "control/metadata/parts/parts.h"

#define RULE_NAME_MAX (2 + ACL_HOST_MAX)

_Static_assert(ACL_MAPS == 2 * (ACL_USER - ACL_TOPIC + 1), "one for each resource and pattern");

static size_t map_index(int resource, int pattern)
{
	return 2 * (size_t)(resource - ACL_TOPIC) + (size_t)(pattern - ACL_LITERAL);
}

/* What tells apart the ACLs of one resource and principal. */
static struct slice rule_name(const struct acl_record *acl, uint8_t space[RULE_NAME_MAX])
{
	uint8_t *tail = space;

	*tail++ = (uint8_t)acl->operation;
	*tail++ = (uint8_t)acl->permission;
	return (struct slice){space, 2 + named_append(&tail, acl->host).size};
}

bool acl_is_valid(const struct acl_record *acl)
{
	return acl->resource >= ACL_TOPIC && acl->resource <= ACL_USER &&
	       acl->pattern >= ACL_LITERAL && acl->pattern <= ACL_PREFIXED &&
	       acl->operation >= ACL_ALL && acl->operation <= ACL_TWO_PHASE_COMMIT &&
	       acl->permission >= ACL_DENY && acl->permission <= ACL_ALLOW && acl->name.size &&
	       acl->name.size <= ACL_NAME_MAX && acl->host.size <= ACL_HOST_MAX;
}

const struct map *image_acls_on(const struct image *image, enum acl_resource_type resource,
				enum acl_pattern_type pattern)
{
	return &image->acls[map_index((int)resource, (int)pattern)];
}

bool image_has_acl(const struct image *image, const struct acl_record *acl)
{
	const struct map *resources = &image->acls[map_index(acl->resource, acl->pattern)];
	uint8_t space[RULE_NAME_MAX];

	return named_find(nest_members(nest_members(resources, acl->name), acl->principal),
			  rule_name(acl, space)) != NULL;
}

static void each_acl(const struct image *image,
		     void (*visit)(void *context, const struct acl_record *acl), void *context)
{
	for (size_t i = 0; i < ACL_MAPS; i++)
		image_for_each(struct nest, resource, &image->acls[i])
			image_for_each(struct nest, principal, &resource->members)
				image_for_each(struct acl_image, rule, &principal->members)
					visit(context, &rule->acl);
}

static struct map_entry *create_acl(const struct acl_record *acl, struct slice name)
{
	uint8_t *tail;
	struct acl_image *copy = named_create(
		sizeof(*copy), name, acl->name.size + acl->principal.size + acl->host.size, &tail);

	copy->acl = *acl;
	copy->acl.name = named_append(&tail, acl->name);
	copy->acl.principal = named_append(&tail, acl->principal);
	copy->acl.host = named_append(&tail, acl->host);
	if (slice_equal(acl->host, SLICE(ACL_WILDCARD)))
		copy->hosts = HOSTS_ALL;
	else if (subnet_parse(acl->host, &copy->subnet))
		copy->hosts = HOSTS_SUBNET;
	return &copy->entry;
}

const char *apply_acl(struct draft *draft, const struct acl_record *record)
{
	if (!acl_is_valid(record))
		return "one of its fields is out of range";
	if (image_has_acl(draft->image, record) != record->removed)
		return NULL;

	struct image *image = draft->image;
	struct map *resources = &image->acls[map_index(record->resource, record->pattern)];
	struct slice path[] = {record->name, record->principal};
	uint8_t space[RULE_NAME_MAX];
	struct slice name = rule_name(record, space);
	bool minds_host = !slice_equal(record->host, SLICE(ACL_WILDCARD));

	if (record->removed) {
		image->acl_count--;
		image->host_acl_count -= minds_host;
		nest_remove(resources, path, ARRAY_SIZE(path), name);
	} else {
		image->acl_count++;
		image->host_acl_count += minds_host;
		if (record->pattern == ACL_PREFIXED)
			image->acl_prefix_sizes[record->resource - ACL_TOPIC] |=
				UINT64_C(1) << record->name.size % 64;
		nest_put(resources, path, ARRAY_SIZE(path), create_acl(record, name));
	}
	return NULL;
}

static void write_acl(void *writer, const struct acl_record *acl)
{
	entry_add(writer, RECORD_ACL, acl);
}

void write_acls(struct entry_writer *writer, const struct image *image)
{
	each_acl(image, write_acl, writer);
}
