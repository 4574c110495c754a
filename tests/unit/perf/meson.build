foreach name : ['hdr', 'options', 'request']
  unit_tests += {'perf_' + name: {'sources': files(name + '_test.c'), 'dependencies': [perf_dep]}}
endforeach
