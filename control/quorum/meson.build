quorum_sources = files('encoder.c', 'folder.c', 'leader.c', 'machine.c', 'quorum.c', 'raft_log.c', 'seats.c', 'transport.c')
