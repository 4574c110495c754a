app_sources = files(
  'config.c',
  'config_reference.c',
  'main.c',
  'nic.c',
  'settings_options.c',
  'status.c',
  'status_text.c',
)
app_dependencies = [
  base_dep,
  nic_config_dep,
  control_dep,
]
