# In the order of their keys.
schema_names = [
  'produce', 'fetch', 'list_offsets', 'metadata', 'offset_commit', 'offset_fetch',
  'find_coordinator', 'join_group', 'heartbeat', 'leave_group', 'sync_group', 'describe_groups',
  'list_groups', 'sasl_handshake', 'api_versions', 'create_topics', 'delete_topics',
  'delete_records', 'init_producer_id', 'offset_for_leader_epoch', 'add_partitions_to_txn',
  'add_offsets_to_txn', 'end_txn', 'write_txn_markers', 'txn_offset_commit', 'describe_acls',
  'create_acls', 'delete_acls', 'describe_configs', 'alter_configs', 'alter_replica_log_dirs',
  'describe_log_dirs', 'sasl_authenticate', 'create_partitions', 'create_delegation_token',
  'renew_delegation_token', 'expire_delegation_token', 'describe_delegation_token', 'delete_groups',
  'elect_leaders', 'incremental_alter_configs', 'alter_partition_reassignments',
  'list_partition_reassignments', 'offset_delete', 'describe_client_quotas', 'alter_client_quotas',
  'describe_user_scram_credentials', 'alter_user_scram_credentials', 'describe_quorum',
  'update_features', 'describe_cluster', 'describe_producers', 'unregister_broker',
  'describe_transactions', 'list_transactions', 'consumer_group_heartbeat',
  'consumer_group_describe', 'list_config_resources', 'describe_topic_partitions',
]

kafka_schemas = []
outputs = ['api_keys.h', 'api_infos.c', 'api_codecs.c']
foreach name : schema_names
  kafka_schemas += files(name + '.schema')
  outputs += [name + '.h', name + '.c']
endforeach

message_sources = custom_target('messages', input: kafka_schemas, output: outputs,
  command: [schema_command, '--api-table'], depend_files: schema_generator_files)

message_headers = []
foreach output : message_sources.to_list()
  if output.full_path().endswith('.h')
    message_headers += output
  endif
endforeach
