#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "nic-config/nic_file.h"
#include "nic-config/profile.h"
#include "tests/unit/unit.h"

static struct nic_file file;

static void load(const char *path)
{
	struct error error;

	if (nic_file_load(&file, path, &error) < 0)
		fail_msg("%s", error.text);
}

static void test_every_profile_loads_and_states_its_version(void **state UNUSED)
{
	unsigned kinds = 0;
	glob_t paths;

	assert_int_equal(glob("*.ini", 0, NULL, &paths), 0);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		load(paths.gl_pathv[i]);
		assert_int_not_equal(file.lines.keys[NIC_KEY_VERSION], 0);
		nic_file_for_each_device(&file, port, device)
			kinds |= 1U << device->kind;
	}
	globfree(&paths);
	assert_int_equal(kinds, (1U << (NIC_DEVICE_MEMIF + 1)) - 1);
}

static void test_every_profile_that_the_list_names_exists(void **state UNUSED)
{
	for (const struct nic_profile *profile = nic_profiles; profile->name; profile++) {
		char path[64];

		snprintf(path, sizeof(path), "%s.ini", profile->name);
		load(path);
		assert_true(nic_file_has_device(&file, NIC_DEVICE_PCI));
	}
}

static int enter_profiles(void **state UNUSED)
{
	return chdir(NIC_PROFILES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_profile_loads_and_states_its_version),
		cmocka_unit_test(test_every_profile_that_the_list_names_exists),
	};

	return cmocka_run_group_tests(tests, enter_profiles, NULL);
}
