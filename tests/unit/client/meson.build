client_model_dep = declare_dependency(
  dependencies: client_dep,
  link_with: static_library('client_model', 'support/model.c', 'support/model_produce.c',
    dependencies: client_dep, build_by_default: false))

client_rig_dep = declare_dependency(
  dependencies: client_model_dep,
  link_with: static_library('client_rig', 'support/mock.c', 'support/rig.c',
    dependencies: [client_model_dep, dependency('cmocka')], build_by_default: false))

foreach name : ['settings', 'records', 'calls', 'connections', 'faults', 'simulation']
  unit_tests += {'client_' + name: {'sources': files(name + '_test.c'),
                                    'dependencies': [client_rig_dep]}}
endforeach

client_wraps = declare_dependency(link_args: '-Wl,--wrap=' + ',--wrap='.join(
  ['malloc', 'calloc', 'reallocarray', 'strdup', 'send', 'eventfd_write']))
unit_tests += {'client_costs': {'sources': files('costs_test.c'),
                                'dependencies': [client_rig_dep, client_wraps]}}
