project('millrace', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized',
                    'default_library=static'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DMILLRACE_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
  language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DMILLRACE_DEBUG', '-fno-sanitize-recover=all', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif
# DPDK needs this much of the processor anyway.
add_project_arguments(cc.get_supported_arguments('-march=x86-64-v2', '-fno-semantic-interposition'),
  language: 'c')

# The programs are optimised whole. The many tests link the same objects' ordinary code, quickly.
whole_program = []
if get_option('lto') and cc.get_id() == 'gcc' and get_option('b_sanitize') == 'none'
  add_project_arguments('-flto', '-ffat-lto-objects', language: 'c')
  add_project_link_arguments('-fno-lto', language: 'c')
  whole_program = ['-flto', '-flto=auto'] # only the first undoes -fno-lto
endif

# Headers are included by their path from here: "base/list.h".
root_include = include_directories('.')

# A folder uses only those above it.
subdir('base')
subdir('protocol')
subdir('storage')
subdir('nic-config')
subdir('dataplane/transport')
subdir('control')
subdir('dataplane')
subdir('client')
subdir('app')
subdir('perf')
subdir('monitoring')

# Declared here so that the programs are at the top of the build folder.
millrace = executable('millrace', app_sources, dependencies: app_dependencies,
  link_args: whole_program, install: true)
millrace_perf = executable('millrace-perf', perf_main, dependencies: perf_dep,
  link_args: whole_program, install: true)
executable('millrace-relay', relay_main, dependencies: base_dep)
executable('millrace-crowd', crowd_sources, dependencies: control_dep)
# Only the benchmark builds it, once it has installed librdkafka.
executable('millrace-producers', producers_sources, dependencies: libmillrace_dep,
  link_args: '-lrdkafka', build_by_default: false)

subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
