# The fake NIC and its host need no cmocka, so the fuzzer uses them too.
net_fakes_dep = declare_dependency(
  dependencies: net_dep,
  link_with: static_library('net_fakes',
    'support/cable.c', 'support/fake_nic.c', 'support/frame.c', 'support/host.c', 'support/pair.c',
    'support/segment.c',
    dependencies: net_dep, build_by_default: false))

net_script_dep = declare_dependency(
  dependencies: net_fakes_dep,
  link_with: static_library('net_script', 'support/script.c',
    dependencies: [net_fakes_dep, dependency('cmocka')], build_by_default: false))

foreach name : ['arp', 'close', 'congestion', 'handshake', 'ip', 'load', 'offload', 'receive',
                'recovery', 'send', 'simulation', 'validation']
  unit_tests += {'net_' + name: {'sources': files(name + '_test.c'),
                                 'dependencies': [net_script_dep]}}
endforeach
