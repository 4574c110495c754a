port_test_dependencies = [port_dep, dpdk]

unit_tests += {
  'port_offloads': {'sources': files('offloads_test.c'), 'dependencies': port_test_dependencies},
  'port_queues': {'sources': files('queues_test.c', 'fake_nic.c', 'rig.c'),
                  'dependencies': port_test_dependencies},
  'port_steering': {'sources': files('steering_test.c'), 'dependencies': port_test_dependencies},
}
