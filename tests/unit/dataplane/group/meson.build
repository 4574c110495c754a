foreach name : ['assignors', 'replay', 'timeouts']
  sources = files(name + '_test.c') + (name == 'assignors' ? [] : files('rig.c'))
  unit_tests += {'group_' + name: {'sources': sources, 'dependencies': [group_dep]}}
endforeach
