schema_names = [
  'produce', 'fetch', 'list_offsets', 'metadata', 'find_coordinator', 'api_versions',
  'create_topics', 'delete_topics', 'delete_records', 'init_producer_id',
]

kafka_schemas = []
outputs = ['api_keys.h', 'api_infos.c', 'api_codecs.c']
foreach name : schema_names
  kafka_schemas += files(name + '.schema')
  outputs += [name + '.h', name + '.c']
endforeach

message_sources = custom_target('messages', input: kafka_schemas, output: outputs,
  command: [schema_command, '--api-table'], depend_files: schema_generator_files)

message_headers = []
foreach output : message_sources.to_list()
  if output.full_path().endswith('.h')
    message_headers += output
  endif
endforeach
