dpdk = dependency('libdpdk', version: '>=22.11', include_type: 'system')
# pkg-config leaves out drivers, which DPDK loads as it starts. These two have calls of their own.
dpdk_libraries = [cc.find_library('rte_bus_vdev'), cc.find_library('rte_net_bond'),
                  dependency('dl')]

port_library = static_library('port',
  'ports.c', 'steering.c', 'thread.c',
  'capture/capture.c', 'capture/pcapng.c', 'capture/recorder.c', 'capture/writer.c',
  'device/af_packet.c', 'device/af_xdp.c', 'device/bond.c', 'device/ethdev.c', 'device/interface.c',
  'device/kind.c', 'device/memif.c', 'device/memif_relay.c', 'device/offloads.c', 'device/pci.c',
  'device/rss.c', 'device/tap.c',
  'queue/handoff.c', 'queue/pools.c', 'queue/queue.c', 'queue/receive.c', 'queue/sleep.c',
  'queue/transmit.c',
  'runtime/dpdk_log.c', 'runtime/eal.c', 'runtime/keeper.c', 'runtime/links.c', 'runtime/memory.c',
  dependencies: [net_dep, nic_config_dep, dpdk, dpdk_libraries])

# Users link with DPDK, and compile without its flags.
port_dep = declare_dependency(link_with: port_library, dependencies: [net_dep, nic_config_dep])
