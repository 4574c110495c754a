nic_config_libraries = [base_dep, dependency('inih'), dependency('libmnl')]

nic_config_dep = declare_dependency(
  dependencies: nic_config_libraries,
  link_with: static_library('nic_config',
    'core_list.c', 'hugepages.c', 'inventory.c', 'nic_file.c', 'profile.c', 'takeover.c',
    'file/agreement.c', 'file/ini_reader.c', 'file/keys.c', 'file/load.c', 'file/values.c',
    'host/attachments.c', 'host/host.c', 'host/local.c', 'host/pci.c', 'host/record.c',
    'host/topology.c', 'host/usage.c',
    'check/check.c', 'check/cores.c', 'check/memory.c', 'check/pci_device.c',
    'check/virtual_device.c',
    'prepare/device_steps.c', 'prepare/page_steps.c', 'prepare/prepare.c', 'prepare/release.c',
    'prepare/run.c',
    dependencies: nic_config_libraries))

install_subdir('profiles', install_dir: get_option('datadir') / 'millrace')
