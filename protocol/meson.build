protocol_libraries = [base_dep, dependency('libisal')]

protocol_dep = declare_dependency(
  dependencies: protocol_libraries,
  link_with: static_library('protocol',
    'batch.c', 'byte_vector.c', 'errors.c', 'reader.c', 'writer.c',
    dependencies: protocol_libraries))
