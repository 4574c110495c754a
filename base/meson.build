base_libraries = [dependency('threads'), dependency('numa'), dependency('libxxhash'),
                  dependency('liburing', version: '>=2.3')]

base_dep = declare_dependency(
  include_directories: root_include,
  dependencies: base_libraries,
  link_with: static_library('base',
    'arena.c', 'buffer.c', 'byte_queue.c', 'bytes.c', 'check.c', 'counters.c', 'endpoint.c',
    'error.c', 'hash_table.c', 'heap.c', 'logger.c', 'mailbox.c', 'memory.c', 'process.c',
    'random.c', 'stages.c', 'subnet.c', 'text.c', 'timer.c', 'uring.c', 'utf8.c', 'uuid.c',
    'settings/access.c',
    'settings/address_limits.c',
    'settings/jaas.c', 'settings/sasl.c', 'settings/security_protocol.c',
    'settings/given.c', 'settings/kafka_keys.c', 'settings/listener_keys.c',
    'settings/listeners.c', 'settings/properties.c',
    'settings/namesrv.c',
    'settings/quorum.c', 'settings/setting.c', 'settings/settings.c', 'settings/table.c',
    include_directories: root_include, dependencies: base_libraries))
