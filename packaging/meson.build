# What `meson install` adds to the programs and libraries. The Debian package holds the same.
prefix = get_option('prefix')
data_dir = get_option('datadir') / 'millrace'
doc_dir = get_option('datadir') / 'doc' / 'millrace'
settings_path = prefix / get_option('sysconfdir') / 'millrace' / 'server.properties'

foreach unit : ['millrace.service', 'millrace-nic.service']
  configure_file(input: 'systemd' / unit + '.in', output: unit,
    configuration: {
      'BINDIR': prefix / get_option('bindir'),
      'DATADIR': prefix / data_dir,
      'DOCDIR': prefix / doc_dir / 'docs',
      'SETTINGS': settings_path,
    },
    install_dir: 'lib/systemd/system')
endforeach
install_data('systemd/millrace.sysusers', rename: 'millrace.conf', install_dir: 'lib/sysusers.d')
install_data('systemd/kernel-ports.conf', install_dir: data_dir / 'systemd')
install_data('../README.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
meson.add_install_script('install-settings.sh', files('server.properties'), settings_path)

custom_target(output: 'millrace.1', command: [millrace, 'help', '--man'], capture: true,
  install: true, install_dir: get_option('mandir') / 'man1')
custom_target(output: 'millrace', command: [millrace, 'help', '--bash'], capture: true,
  install: true, install_dir: get_option('datadir') / 'bash-completion' / 'completions')

help2man = find_program('help2man', required: false)
if help2man.found()
  custom_target(output: 'millrace-perf.1', capture: true,
    command: [help2man, '--no-info', '--name=A load generator for Kafka brokers',
              '--version-string=' + meson.project_version(), millrace_perf],
    install: true, install_dir: get_option('mandir') / 'man1')
endif
