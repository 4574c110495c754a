quorum_sources = files('folder.c', 'leader.c', 'machine.c', 'quorum.c', 'seats.c', 'transport.c')
