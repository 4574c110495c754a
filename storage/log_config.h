/* How one topic's logs behave: its own settings laid over the broker's. -1 means no limit. */
#pragma once

#include "base/common.h"

/* The values of the first five are a batch's codec bits. */
enum log_compression {
	LOG_UNCOMPRESSED,
	LOG_GZIP,
	LOG_SNAPPY,
	LOG_LZ4,
	LOG_ZSTD,
	LOG_AS_PRODUCED,
};

struct log_config {
	int64_t segment_bytes;
	int64_t segment_ms;
	int64_t segment_jitter_ms;
	int64_t retention_bytes;
	int64_t retention_ms;
	int64_t flush_ms;	/* bounds the delay of write_caching */
	int64_t flush_messages; /* 1 overrides write_caching */
	int64_t delete_retention_ms;
	int64_t min_compaction_lag_ms;
	int64_t max_compaction_lag_ms;
	int64_t timestamp_before_max_ms;
	int64_t timestamp_after_max_ms;
	double min_cleanable_dirty_ratio;
	int32_t index_interval_bytes;
	int32_t max_message_bytes;
	int32_t gzip_level, lz4_level, zstd_level;
	enum log_compression compression;
	bool cleanup_delete;
	bool cleanup_compact;
	bool log_append_time;
	bool write_caching;
};
