executable('steady-sender', 'steady_sender.c', dependencies: client_dep, build_by_default: false)
executable('steady-sender-dpdk', 'steady_sender.c', dependencies: libmillrace_dep,
  build_by_default: false)
