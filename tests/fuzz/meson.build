# The harness's name, then its sources and dependencies.
fuzzers = {}
fuzzers += {'nic_file': {'sources': files('nic_file.c'), 'dependencies': [nic_config_dep]}}

# Only a build with -Dfuzz=true, which needs clang, links them.
if get_option('fuzz')
  foreach name, parts : fuzzers
    executable('fuzz_' + name, parts['sources'], dependencies: parts['dependencies'],
      link_args: '-fsanitize=fuzzer')
  endforeach
endif
