subdir('unit')
subdir('fuzz')
subdir('protocol')
subdir('e2e/cluster')
