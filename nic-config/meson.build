nic_config_libraries = [base_dep, dependency('inih')]

nic_config_dep = declare_dependency(
  dependencies: nic_config_libraries,
  link_with: static_library('nic_config',
    'core_list.c', 'nic_file.c',
    'file/agreement.c', 'file/ini_reader.c', 'file/keys.c', 'file/load.c', 'file/values.c',
    dependencies: nic_config_libraries))
