executable('protocol_probe', 'probe.c', dependencies: protocol_dep, build_by_default: false)
