namesrv_sources = files(
  'connections.c', 'decoder.c', 'large_frames.c', 'listener.c', 'namesrv.c', 'request.c',
  'service.c', 'status.c',
  'handlers/brokers.c', 'handlers/store.c', 'handlers/topics.c',
  'routes/brokers.c', 'routes/groups.c', 'routes/keyed.c', 'routes/mappings.c', 'routes/topics.c',
  'routes/views.c')
