# Another folder compiles NAME.schema, and then includes "folder/NAME.h", with:
#   custom_target(input: 'NAME.schema', output: ['NAME.h', 'NAME.c'],
#     command: schema_command, depend_files: schema_generator_files)
schema_python = ['env', 'PYTHONPATH=' + meson.project_source_root(), find_program('python3'), '-B']
schema_command = [schema_python, '-m', 'protocol.generator', '--output', '@OUTDIR@', '@INPUT@']
schema_generator_files = files(
  'generator/__main__.py', 'generator/c_codec.py', 'generator/c_field.py', 'generator/c_header.py',
  'generator/c_table.py', 'generator/c_text.py', 'generator/model.py', 'generator/parse.py')

subdir('messages')
subdir('sasl')

protocol_libraries = [base_dep, dependency('libisal'), dependency('zlib'), dependency('snappy'),
                      dependency('liblz4'), dependency('libzstd', version: '>=1.5')]

protocol_dep = declare_dependency(
  sources: message_headers,
  dependencies: protocol_libraries,
  link_with: static_library('protocol', message_sources,
    'batch.c', 'batch_builder.c', 'batch_validate.c', 'byte_vector.c', 'codec.c', 'errors.c',
    'acl.c', 'header.c', 'reader.c', 'record.c', 'topic_name.c', 'writer.c',
    'compression/gzip.c', 'compression/lz4.c', 'compression/snappy.c', 'compression/stream.c',
    'compression/zstd.c',
    'rocketmq/bodies.c', 'rocketmq/command.c', 'rocketmq/json_reader.c', 'rocketmq/json_writer.c',
    dependencies: protocol_libraries))
