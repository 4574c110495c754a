/*
 * A broker's settings: a Java properties file under Kafka's names, then --set pairs. Once loaded
 * they are checked, complete and never change, so any thread may read them.
 *
 * The defaults for topics (log.retention.ms, message.max.bytes, write.caching and so on) have no
 * field here. They reach their users resolved, as part of each topic in the metadata image.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/settings/sasl.h"

#define LISTENERS_MAX 16
#define VOTERS_MAX 9
#define LISTENER_NAME_SIZE 64
#define HOST_SIZE 256
#define RACK_SIZE 256

/* The most that one request may create, as in Kafka. */
#define PARTITIONS_PER_REQUEST_MAX 10000

/* Kafka's numbers. */
enum security_protocol {
	SECURITY_PLAINTEXT,
	SECURITY_SSL,
	SECURITY_SASL_PLAINTEXT,
	SECURITY_SASL_SSL,
};

#define SECURITY_PROTOCOL_COUNT 4

extern const char *const security_protocol_names[SECURITY_PROTOCOL_COUNT];

static inline bool security_uses_tls(enum security_protocol protocol)
{
	return protocol == SECURITY_SSL || protocol == SECURITY_SASL_SSL;
}

static inline bool security_uses_sasl(enum security_protocol protocol)
{
	return protocol == SECURITY_SASL_PLAINTEXT || protocol == SECURITY_SASL_SSL;
}

enum replica_selector {
	SELECT_LEADER,
	SELECT_BY_RACK,
};

struct host_port {
	char host[HOST_SIZE]; /* an IPv6 address has no brackets */
	uint16_t port;
};

struct listener_setting {
	char name[LISTENER_NAME_SIZE]; /* in capitals */
	enum security_protocol protocol;
	struct host_port bind;	     /* an empty host is every address; port 0 is any free one */
	struct host_port advertised; /* the host is never empty; port 0 is the one bound */
	const struct sasl_settings *sasl; /* where clients log in; else NULL */
};

struct voter_setting {
	int32_t id;
	struct host_port address;
};

struct text_list {
	const char **items;
	size_t count;
};

/* How an internal topic is created. */
struct internal_topic_settings {
	int32_t partitions;
	int32_t replication_factor;
	int32_t segment_bytes;
	int32_t min_isr; /* or 0, for the broker's */
};

struct group_settings {
	int32_t min_session_timeout_ms, max_session_timeout_ms;
	int32_t initial_rebalance_delay_ms;
	int32_t max_size;

	/* For group.protocol=consumer. */
	int32_t consumer_session_timeout_ms, consumer_heartbeat_interval_ms;
	int32_t consumer_max_size;
	struct text_list assignors; /* at least one; each "uniform" or "range", in any case */
};

struct offset_settings {
	struct internal_topic_settings topic;
	int32_t commit_timeout_ms;
	int32_t metadata_max_bytes;
	int32_t retention_minutes;
	int64_t retention_check_ms;
};

struct access_settings {
	bool enforced;		/* there is an authorizer */
	bool open_without_acls; /* a resource that no ACL covers is everyone's */
	struct text_list super_users;
};

struct monitoring_settings {
	const char *http_listener; /* NULL if it is off */
	struct host_port http_bind;
	int32_t logger_format, logger_level; /* of base/logger.h's enums */
};

/* The RocketMQ name service. */
struct namesrv_settings {
	const char *listener; /* NULL if it is off */
	struct host_port bind;
	struct text_list allowed_networks;
	struct ip_network *networks; /* what that list comes to; with none, all are allowed */
	size_t network_count;
	int32_t max_connections, max_idle_ms, max_routes;
	bool acting_master, order_message;
};

struct transaction_settings {
	struct internal_topic_settings topic;
	int32_t max_timeout_ms;
	int32_t id_expiration_ms;
};

struct settings {
	int32_t node_id;
	bool is_broker, is_voter;
	bool clustered;	  /* it can have peers: voters and a secret are given */
	const char *rack; /* or NULL */

	/* Those for clients and brokers, not the controller's. A broker has at least one. */
	struct listener_setting listeners[LISTENERS_MAX];
	size_t listener_count;
	size_t inter_broker_listener; /* an index into them */

	struct slice cluster_secret;	  /* empty if none is given */
	struct host_port controller_bind; /* where a clustered voter listens */
	/* How any node reaches the voters. Only its name and protocol are set. */
	struct listener_setting controller_listener;
	/* By id. With none given, this node alone. */
	struct voter_setting voters[VOTERS_MAX];
	size_t voter_count;
	int64_t replica_lag_time_max_ms;
	int32_t replica_selector;
	int32_t election_timeout_ms;
	int32_t heartbeat_interval_ms;
	int32_t session_timeout_ms;
	bool auto_leader_rebalance;
	int32_t leader_rebalance_interval_s;

	struct text_list log_dirs;    /* at least one */
	const char *metadata_log_dir; /* or NULL, for the first of log_dirs */
	const char *nic_config;	      /* or NULL */
	const char *admin_socket;

	int32_t num_partitions;
	int32_t default_replication_factor;
	int32_t max_partitions;
	bool auto_create_topics;
	bool delete_topics;

	int32_t socket_request_max_bytes;
	int32_t fetch_max_bytes;
	int32_t max_connections, max_connections_per_ip;
	int64_t connections_max_idle_ms; /* negative for no limit */

	int64_t retention_check_interval_ms;
	int64_t cleaner_backoff_ms;
	int32_t producer_id_expiration_ms;

	struct access_settings access;
	struct group_settings groups;
	struct offset_settings offsets;
	struct monitoring_settings monitoring;
	struct namesrv_settings namesrv;
	struct token_settings tokens;
	struct transaction_settings transactions;

	/* As they were written. The fields above hold what they come to. */
	struct {
		struct text_list listeners, advertised_listeners, protocol_map;
		struct text_list controller_listener_names, voters, bootstrap_servers;
		const char *inter_broker_listener_name, *inter_broker_protocol, *secret_file;
		int32_t roles;
	} written;

	struct settings_store *store; /* owns the text, and knows where each value came from */
};

struct settings_source {
	const char *path;	      /* or NULL */
	const char *const *overrides; /* each KEY=VALUE; a later one wins */
	size_t override_count;
	bool quiet;		  /* log no notice or warning */
	bool sets_logger;	  /* to the format and level that are given, before it warns */
	bool reports_every_fault; /* logs the bad values and refused keys beside the one returned */
};

/* An error names the file and line, or the --set pair, and leaves nothing to destroy. */
int settings_load(struct settings *settings, const struct settings_source *source,
		  struct error *error) MUST_USE;
void settings_destroy(struct settings *settings);

/* NULL if that node is not a voter. */
const struct voter_setting *settings_voter(const struct settings *settings, int32_t id);

/* The text that the operator gave for a setting of the table, or NULL. */
const char *settings_given(const struct settings *settings, const char *name);

/* Counts through every key that was given, and gives NULL past the last. */
const char *settings_given_key(const struct settings *settings, size_t index);

/* Puts "FILE:LINE: KEY" or "--set KEY" before the error's text, and returns -EINVAL. */
int settings_blame(const struct settings *settings, const char *key, struct error *error);

/* The table's default, or the one that was worked out for this host; else NULL. */
struct setting;
const char *settings_default(const struct settings *settings, const struct setting *setting);
