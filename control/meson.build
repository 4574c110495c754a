subdir('metadata')
subdir('peer')
subdir('quorum')
subdir('controller')
subdir('broker')
subdir('namesrv')

# Older releases of raft can lose a write that they have acknowledged.
control_libraries = [base_dep, protocol_dep, sasl_dep, storage_dep, tls_dep,
                     dependency('libuv'), dependency('libcrypto'),
                     dependency('jansson', version: '>=2.14'),
                     dependency('raft', version: '>=0.22.1',
                       not_found_message: 'raft 0.22.1 or later is needed; run ./dev setup')]

control_dep = declare_dependency(
  sources: [record_types[0], broker_messages[0], peer_messages[0]],
  dependencies: control_libraries,
  link_with: static_library('control', metadata_sources, peer_sources, quorum_sources,
    controller_sources, broker_sources, namesrv_sources,
    'access/authorizer.c', 'access/denials.c', 'access/tokens.c',
    'keyring/keyring.c',
    'control.c', 'admin/client.c', 'admin/server.c', 'admin/socket.c', 'admin/values.c',
    'offline/offline.c',
    dependencies: control_libraries))

subdir('http')
