subdir('net')
subdir('transport')
subdir('port')
