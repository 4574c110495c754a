/* The authorizer and the ACL filters, against a model that reads a plain list of every ACL. */
#include "control/access/authorizer.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "control/controller/api/access/acl_filter.h"
#include "tests/unit/control/fixture.h"

#define AUTHORIZER "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"
#define ACLS_MAX 24
#define PICK(random, items) ((items)[random_below(random, ARRAY_SIZE(items))])

#define LONG_NAME "abababababababababababababababababababababababababababababababababab"

static const char *const names[] = {"a", "ab", "abc", "b", "ba", "*", "*a", LONG_NAME};
static const char *const principals[] = {"User:ada", "User:bob", "User:*", "Group:ada"};
static const char *const callers[] = {"User:ada", "User:bob", "User:eve", "User:root"};
static const char *const addresses[] = {"::ffff:10.0.0.1", "::ffff:10.0.0.130", "::ffff:10.1.0.1",
					"fd00::1"};
static const int8_t types[] = {ACL_TOPIC, ACL_GROUP};
static const int8_t operations[] = {ACL_ALL,	  ACL_READ,	     ACL_WRITE,
				    ACL_CREATE,	  ACL_DELETE,	     ACL_ALTER,
				    ACL_DESCRIBE, ACL_ALTER_CONFIGS, ACL_DESCRIBE_CONFIGS};

/* Each host with the addresses that it covers, a bit for each. */
static const struct {
	const char *text;
	unsigned covers;
} hosts[] = {
	{"*", 0xf},	      {"*", 0xf},	  {"10.0.0.1", 0x1}, {"10.0.0.128/25", 0x2},
	{"10.0.0.0/16", 0x3}, {"0.0.0.0/0", 0x7}, {"::/0", 0x8},     {"fd00:0:0:0:0:0:0:1", 0x8},
	{"localhost", 0},
};

static struct {
	struct acl_record acls[ACLS_MAX];
	size_t count;
	bool open;
} model;

static bool is(struct slice text, const char *expected)
{
	return slice_equal(text, slice_of(expected));
}

static bool covers_name(const struct acl_record *acl, struct slice name)
{
	if (acl->pattern == ACL_LITERAL)
		return is(acl->name, "*") || slice_equal(acl->name, name);
	return name.size >= acl->name.size &&
	       memcmp(name.data, acl->name.data, acl->name.size) == 0;
}

static bool covers_caller(const struct acl_record *acl, const char *caller, size_t address)
{
	size_t host = 0;

	while (!is(acl->host, hosts[host].text))
		host++;
	return (is(acl->principal, caller) || is(acl->principal, "User:*")) &&
	       hosts[host].covers >> address & 1;
}

static bool covers_operation(const struct acl_record *acl, int operation)
{
	if (acl->operation == ACL_ALL || acl->operation == operation)
		return true;
	if (acl->permission == ACL_DENY)
		return false;
	if (operation == ACL_DESCRIBE)
		return acl->operation == ACL_READ || acl->operation == ACL_WRITE ||
		       acl->operation == ACL_DELETE || acl->operation == ACL_ALTER;
	return operation == ACL_DESCRIBE_CONFIGS && acl->operation == ACL_ALTER_CONFIGS;
}

static bool model_allows(const char *caller, size_t address, int operation, int type,
			 struct slice name)
{
	bool any = false, allowed = false;

	if (strcmp(caller, "User:root") == 0)
		return true;
	for (const struct acl_record *acl = model.acls; acl < model.acls + model.count; acl++) {
		if (acl->resource != type || !covers_name(acl, name))
			continue;
		any = true;
		if (!covers_caller(acl, caller, address) || !covers_operation(acl, operation))
			continue;
		if (acl->permission == ACL_DENY)
			return false;
		allowed = true;
	}
	return any ? allowed : model.open;
}

/* A name that some ACL has, or one that continues it, or one that none has, stands for all. */
static bool model_allows_some(const char *caller, size_t address, int operation, int type)
{
	bool allowed = model_allows(caller, address, operation, type, SLICE("z"));

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char longer[sizeof(LONG_NAME "z")];

		snprintf(longer, sizeof(longer), "%sz", names[i]);
		allowed |= model_allows(caller, address, operation, type, slice_of(names[i])) ||
			   model_allows(caller, address, operation, type, slice_of(longer));
	}
	return allowed;
}

static struct acl_record random_acl(struct random *random)
{
	return (struct acl_record){
		.resource = PICK(random, types),
		.pattern = random_below(random, 2) ? ACL_LITERAL : ACL_PREFIXED,
		.name = slice_of(PICK(random, names)),
		.principal = slice_of(PICK(random, principals)),
		.host = slice_of(PICK(random, hosts).text),
		.operation = PICK(random, operations),
		.permission = random_below(random, 3) ? ACL_ALLOW : ACL_DENY,
	};
}

static void change_an_acl(struct random *random)
{
	struct proposal proposal = proposal_begin(fixture.image);
	struct acl_record acl = random_acl(random);

	if (random_below(random, ACLS_MAX) < model.count) {
		size_t gone = random_below(random, model.count);

		acl = model.acls[gone];
		acl.removed = true;
		model.acls[gone] = model.acls[--model.count];
	} else if (!image_has_acl(fixture.image, &acl)) {
		model.acls[model.count++] = acl;
	}
	proposal_add(&proposal, RECORD_ACL, &acl);
	fixture_commit(&proposal);
}

static void compare_decisions(struct random *random)
{
	const char *caller = PICK(random, callers);
	size_t address = random_below(random, ARRAY_SIZE(addresses));
	struct identity identity = {.principal = slice_of(caller)};
	struct slice name = slice_of(random_below(random, 8) ? PICK(random, names) : "abz");
	enum acl_resource_type type = (enum acl_resource_type)PICK(random, types);

	assert_int_equal(inet_pton(AF_INET6, addresses[address], &identity.address), 1);
	for (enum acl_operation operation = ACL_READ; operation < ACL_OPERATION_COUNT; operation++)
		assert_int_equal(authorizer_allows(fixture.image, &identity, operation, type, name),
				 model_allows(caller, address, operation, type, name));
	assert_int_equal(authorizer_allows_some(fixture.image, &identity, ACL_WRITE, type),
			 model_allows_some(caller, address, ACL_WRITE, type));
}

static bool model_matches(const struct acl_record *filter, const struct acl_record *acl)
{
	bool named = !filter->name.data ||
		     (filter->pattern == ACL_PATTERN_MATCH ? covers_name(acl, filter->name)
							   : slice_equal(filter->name, acl->name));

	return named && (filter->pattern < ACL_LITERAL || filter->pattern == acl->pattern) &&
	       (filter->resource == ACL_RESOURCE_ANY || filter->resource == acl->resource) &&
	       (!filter->principal.data || slice_equal(filter->principal, acl->principal)) &&
	       (!filter->host.data || slice_equal(filter->host, acl->host)) &&
	       (filter->operation == ACL_OPERATION_ANY || filter->operation == acl->operation) &&
	       (filter->permission == ACL_PERMISSION_ANY || filter->permission == acl->permission);
}

struct selected {
	struct acl_record filter;
	size_t count;
};

static void note_selected(void *context, const struct acl_record *acl)
{
	struct selected *selected = context;

	assert_true(model_matches(&selected->filter, acl));
	selected->count++;
}

static void compare_selections(struct random *random)
{
	struct acl_record filter = random_acl(random);
	size_t expected = 0;

	filter.pattern = (int8_t)(ACL_PATTERN_ANY + random_below(random, 4));
	if (random_below(random, 2))
		filter.resource = ACL_RESOURCE_ANY;
	if (random_below(random, 2))
		filter.name = (struct slice){0};
	if (random_below(random, 2))
		filter.principal = (struct slice){0};
	if (random_below(random, 4))
		filter.host = (struct slice){0};
	if (random_below(random, 4))
		filter.operation = ACL_OPERATION_ANY;
	if (random_below(random, 2))
		filter.permission = ACL_PERMISSION_ANY;

	struct selected selected = {filter, 0};

	for (size_t i = 0; i < model.count; i++)
		expected += model_matches(&filter, &model.acls[i]);
	acl_filter_select(&filter, fixture.image, note_selected, &selected);
	assert_int_equal(selected.count, expected);
}

static void follow_changes(struct random *random)
{
	model.count = 0;
	model.open = random_below(random, 2);
	fixture_start(AUTHORIZER, "super.users= User:CN=x,O=y ;User:root;",
		      model.open ? "allow.everyone.if.no.acl.found=true"
				 : "allow.everyone.if.no.acl.found=false");
	for (int change = 0; change < 100; change++) {
		change_an_acl(random);
		for (int question = 0; question < 20; question++) {
			compare_decisions(random);
			compare_selections(random);
		}
	}
	fixture_stop(NULL);
}

static void test_decisions_and_filters_agree_with_a_plain_list(void **state UNUSED)
{
	for_each_seed(20, follow_changes);
}

static void test_a_controller_without_an_authorizer_does_not_undo_a_brokers(void **state UNUSED)
{
	struct identity caller = {.principal = SLICE("User:ada")};

	fixture_start("node.id=1");
	assert_true(authorizer_allows(fixture.image, &caller, ACL_DELETE, ACL_TOPIC, SLICE("a")));
	caller.checked = true;
	assert_false(authorizer_allows(fixture.image, &caller, ACL_DELETE, ACL_TOPIC, SLICE("a")));
}

static void test_only_whole_addresses_and_ranges_are_subnets(void **state UNUSED)
{
	static const char *const bad[] = {"",
					  "/8",
					  "10.0.0/8",
					  "10.0.0.0/",
					  "10.0.0.0/33",
					  "10.0.0.0/-0",
					  "10.0.0.0/8/8",
					  "10.0.0.0/ 8",
					  "::/129",
					  LONG_NAME};
	struct subnet subnet;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(subnet_parse(slice_of(bad[i]), &subnet));
	assert_false(subnet_parse(SLICE("10.0.0.1\0/8"), &subnet));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_decisions_and_filters_agree_with_a_plain_list),
		fixture_test(test_a_controller_without_an_authorizer_does_not_undo_a_brokers),
		cmocka_unit_test(test_only_whole_addresses_and_ranges_are_subnets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
