app_sources = files(
  'main.c',
)
app_dependencies = [
  base_dep,
]
