subdir('net')
subdir('transport')
subdir('port')
subdir('group')
