fake_host_dep = declare_dependency(sources: files('fake_host.c'), dependencies: nic_config_dep)
nic_profiles_dep = declare_dependency(dependencies: nic_config_dep,
  compile_args: '-DNIC_PROFILES="@0@"'.format(meson.project_source_root() / 'nic-config/profiles'))

unit_tests += {
  'nic_file': {'sources': files('nic_file_test.c'), 'dependencies': [nic_config_dep]},
  'nic_profiles': {'sources': files('profiles_test.c'), 'dependencies': [nic_profiles_dep]},
  'nic_check': {'sources': files('check_test.c'), 'dependencies': [fake_host_dep]},
  'nic_prepare': {'sources': files('prepare_test.c'), 'dependencies': [fake_host_dep]},
}
