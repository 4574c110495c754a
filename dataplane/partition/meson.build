partition_libraries = [shard_dep, protocol_dep, control_dep]

partition_dep = declare_dependency(
  dependencies: partition_libraries,
  link_with: static_library('partition',
    'append.c', 'extract.c', 'offsets.c', 'partition.c', 'table.c', 'visit.c', 'watch.c',
    dependencies: partition_libraries))
