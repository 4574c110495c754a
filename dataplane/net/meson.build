net_libraries = [base_dep, dependency('libsodium'), cc.find_library('m')]

net_dep = declare_dependency(
  dependencies: net_libraries,
  link_with: static_library('net',
    'arp.c', 'checksum.c', 'classify.c', 'ethernet.c', 'icmp.c', 'ip.c', 'stack.c',
    'tcp/connection.c', 'tcp/cubic.c', 'tcp/deadline.c', 'tcp/flush.c', 'tcp/handshake.c',
    'tcp/header.c', 'tcp/input.c', 'tcp/listen.c', 'tcp/output.c', 'tcp/packet.c', 'tcp/path.c',
    'tcp/reassembly.c', 'tcp/receive.c', 'tcp/recovery.c', 'tcp/scoreboard.c', 'tcp/secret.c',
    'tcp/stream.c',
    dependencies: net_libraries))
