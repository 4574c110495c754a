app_sources = files(
  'capture.c',
  'capture_admin.c',
  'config.c',
  'config_reference.c',
  'import/configs.c',
  'import/import.c',
  'import/plan.c',
  'log.c',
  'main.c',
  'nic.c',
  'serve.c',
  'settings_options.c',
  'status.c',
  'status_text.c',
)
app_dependencies = [
  base_dep,
  dataplane_dep,
  nic_config_dep,
  control_dep,
  port_dep,
]
