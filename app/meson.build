app_sources = files(
  'main.c',
  'nic.c',
  'settings_options.c',
)
app_dependencies = [
  base_dep,
  nic_config_dep,
]
