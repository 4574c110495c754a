subdir('unit')
subdir('fuzz')
subdir('protocol')
