unit_tests += {'nic_file': {'sources': files('nic_file_test.c'), 'dependencies': [nic_config_dep]}}
