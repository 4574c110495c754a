perf_libraries = [client_wire_dep, transport_dep, port_dep,
                  dependency('jansson'), cc.find_library('m')]

perf_dep = declare_dependency(
  dependencies: perf_libraries,
  link_with: static_library('perf',
    'hdr.c', 'loop.c', 'options.c', 'run.c', 'security.c', 'trial.c', 'workload.c',
    'kafka/admin.c', 'kafka/cluster.c', 'kafka/connection.c', 'kafka/offsets.c', 'kafka/router.c',
    'load/check.c', 'load/consumer.c', 'load/payload.c', 'load/producers.c', 'load/request.c',
    'report/figures.c', 'report/json.c', 'report/progress.c', 'report/text.c',
    dependencies: perf_libraries))

perf_main = files('main.c')
relay_main = files('relay/relay.c')
crowd_sources = files('crowd/main.c', 'crowd/simulated.c')
producers_sources = files('hdr.c', 'producers/libmillrace.c', 'producers/librdkafka.c',
  'producers/main.c')
