dataplane_dep = declare_dependency(
  dependencies: api_dep,
  link_with: static_library('crew', 'crew.c', 'errand.c', 'listeners.c', 'status.c', 'worker.c',
    dependencies: api_dep))
