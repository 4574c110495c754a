storage_rig_dep = declare_dependency(
  dependencies: storage_dep,
  link_with: static_library('storage_rig', 'batches.c', 'rig.c', 'sim_disk.c', 'sim_tree.c',
    dependencies: storage_dep, build_by_default: false))

unit_tests += {
  'storage_simulation': {
    'sources': files('simulation_test.c', 'actor.c', 'model.c', 'table.c'),
    'dependencies': [storage_rig_dep],
  },
}

foreach name : [
  'commit', 'compaction', 'damage', 'folders', 'journal', 'log', 'producers', 'real_disk', 'retention',
]
  unit_tests += {
    'storage_' + name: {
      'sources': files(name + '_test.c', 'fixture.c'),
      'dependencies': [storage_rig_dep],
    },
  }
endforeach
unit_tests += {'storage_progress': {'sources': files('progress_test.c'), 'dependencies': [storage_dep]}}
