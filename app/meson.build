app_sources = files(
  'main.c',
  'settings_options.c',
)
app_dependencies = [
  base_dep,
]
