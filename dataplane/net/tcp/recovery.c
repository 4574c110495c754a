#include "dataplane/net/tcp/recovery.h"

#include "dataplane/net/tcp/deadline.h"

#define DUPLICATE_THRESHOLD 3
#define REORDER_LIFE 16 /* recoveries for which a wider reordering window is kept */
#define PROBE_MARGIN_NS NS_PER_MS
#define PEER_ACK_DELAY_NS (50 * NS_PER_MS) /* Linux delays by 40 ms on a short path */

static void begin_episode(struct tcp_connection *connection, enum tcp_phase phase)
{
	struct tcp_recovery *recovery = &connection->recovery;
	const struct scoreboard *board = &connection->sender.board;

	recovery->phase = phase;
	recovery->episode = (struct tcp_range){board->start, board->end};
	recovery->delivered = recovery->sent = 0;
	recovery->probing = connection->sender.loss_probe_due = false;
	deadline_clear(connection, DEADLINE_LOSS_PROBE);
}

static void reduce(struct tcp_connection *connection)
{
	struct tcp_recovery *recovery = &connection->recovery;

	recovery->before_episode = recovery->cubic;
	recovery->may_undo = true;
	recovery->may_undo_by_timestamp = false;
	recovery->unexplained = 0;
	cubic_reduce(&recovery->cubic, connection->sender.mss);
}

static void end_episode(struct tcp_connection *connection)
{
	struct tcp_recovery *recovery = &connection->recovery;

	if (recovery->phase == PHASE_FAST_RECOVERY)
		recovery->cubic.window = recovery->cubic.threshold;
	recovery->phase = PHASE_OPEN;
	recovery->duplicate_acks = 0;
	if (recovery->reorder_life > 0 && --recovery->reorder_life == 0)
		recovery->reorder_steps = 0;
}

static void undo(struct tcp_connection *connection)
{
	struct tcp_recovery *recovery = &connection->recovery;
	uint32_t window = recovery->cubic.window;

	connection->stack->counters.spurious_recoveries++;
	recovery->cubic = recovery->before_episode;
	recovery->cubic.window = MAX(recovery->cubic.window, window);
	cubic_rest(&recovery->cubic);
	recovery->may_undo = recovery->may_undo_by_timestamp = false;
	recovery->phase = PHASE_OPEN;
	scoreboard_unmark_lost(&connection->sender.board);
}

/* RFC 6937, with the slow-start bound. */
static void pace_reduction(struct tcp_connection *connection, uint32_t delivered)
{
	struct tcp_recovery *recovery = &connection->recovery;
	int64_t in_flight = recovery_in_flight(connection), mss = connection->sender.mss;
	int64_t threshold = recovery->cubic.threshold, allowed;

	recovery->delivered += delivered;
	if (in_flight > threshold) {
		int64_t flight = recovery->episode.end - recovery->episode.start;

		allowed = recovery->delivered * threshold / flight - recovery->sent;
	} else {
		int64_t owed = (int64_t)recovery->delivered - recovery->sent;

		allowed = MIN(threshold - in_flight, MAX(owed, delivered) + mss);
	}
	allowed = MAX(allowed, recovery->sent == 0 ? mss : 0);
	recovery->cubic.window = (uint32_t)(in_flight + roundup(allowed, mss));
}

static void respond_to_loss(struct tcp_connection *connection, uint32_t delivered)
{
	struct tcp_recovery *recovery = &connection->recovery;

	if (recovery->phase == PHASE_OPEN && connection->sender.board.lost_bytes > 0) {
		connection->stack->counters.recoveries++;
		reduce(connection);
		begin_episode(connection, PHASE_FAST_RECOVERY);
	}
	if (recovery->phase == PHASE_FAST_RECOVERY)
		pace_reduction(connection, delivered);
}

/* RFC 8985, 6.2, step 4. */
static uint64_t reorder_window_ns(const struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;
	const struct tcp_recovery *recovery = &connection->recovery;

	if (!sender->board.reordering_seen &&
	    (recovery->phase != PHASE_OPEN ||
	     sender->board.sacked_bytes >= DUPLICATE_THRESHOLD * sender->mss))
		return 0;
	return MIN((recovery->reorder_steps + 1U) * sender->rtt.least_ns / 4,
		   sender->rtt.smoothed_ns);
}

static void detect_loss_by_time(struct tcp_connection *connection)
{
	uint64_t next_ns = scoreboard_detect_loss(
		&connection->sender.board, reorder_window_ns(connection), tcp_now(connection));

	if (next_ns)
		deadline_set_at(connection, DEADLINE_REORDER, next_ns);
	else
		deadline_clear(connection, DEADLINE_REORDER);
}

void recovery_reorder_due(struct tcp_connection *connection)
{
	detect_loss_by_time(connection);
	respond_to_loss(connection, 0);
	tcp_want_output(connection);
}

/* Without SACK. Returns an estimate of the bytes that this ACK shows to have arrived. */
static uint32_t detect_loss_by_count(struct tcp_connection *connection, uint32_t acked,
				     bool duplicate)
{
	struct tcp_recovery *recovery = &connection->recovery;
	struct scoreboard *board = &connection->sender.board;
	uint32_t mss = connection->sender.mss;

	if (acked > 0) {
		uint32_t counted = MIN(recovery->duplicate_acks, (acked - 1) / mss);

		recovery->duplicate_acks -= counted;
		if (recovery->phase == PHASE_FAST_RECOVERY)
			scoreboard_mark_lost(board, mss); /* a partial ACK shows the next hole */
		else
			recovery->duplicate_acks = 0;
		return acked - counted * mss;
	}
	/* After a timeout, duplicates come from what was sent twice. */
	if (!duplicate || board->count == 0 || recovery->phase == PHASE_TIMED_OUT ||
	    recovery->duplicate_acks >=
		    MAX(scoreboard_outstanding(board) / mss, DUPLICATE_THRESHOLD))
		return 0;
	if (++recovery->duplicate_acks == DUPLICATE_THRESHOLD && recovery->phase == PHASE_OPEN)
		scoreboard_mark_lost(board, mss);
	return mss;
}

/* RFC 2883: the first block reports a duplicate if the ACK or the second block covers it. */
static bool has_dsack(const struct tcp_header *header)
{
	const struct tcp_range *sacks = header->sacks;

	return header->sack_count > 0 && before(sacks[0].start, sacks[0].end) &&
	       (!after(sacks[0].end, header->ack) ||
		(header->sack_count > 1 && !before(sacks[0].start, sacks[1].start) &&
		 !after(sacks[0].end, sacks[1].end)));
}

static void widen_reorder_window(struct tcp_connection *connection)
{
	struct tcp_recovery *recovery = &connection->recovery;

	connection->sender.board.reordering_seen = true;
	if (tcp_now(connection) - recovery->reorder_raised_ns < connection->sender.rtt.smoothed_ns)
		return;
	recovery->reorder_raised_ns = tcp_now(connection);
	recovery->reorder_steps += recovery->reorder_steps < UINT8_MAX;
	recovery->reorder_life = REORDER_LIFE;
}

static void take_dsack(struct tcp_connection *connection, struct tcp_range range)
{
	struct tcp_recovery *recovery = &connection->recovery;

	if (recovery->probing && range.end == recovery->probe_end) {
		recovery->probing = false;
		return;
	}
	if (!within(range.start, recovery->episode.start, recovery->episode.end))
		return;
	widen_reorder_window(connection);
	if (recovery->may_undo && recovery->unexplained > 0) {
		recovery->unexplained -= MIN(recovery->unexplained, range.end - range.start);
		if (recovery->unexplained == 0)
			undo(connection);
	}
}

static void take_sacks(struct tcp_connection *connection, const struct tcp_header *header,
		       struct delivery *delivery)
{
	struct scoreboard *board = &connection->sender.board;
	bool dsack = has_dsack(header);

	if (dsack)
		take_dsack(connection, header->sacks[0]);
	for (unsigned i = dsack; i < header->sack_count; i++) {
		struct tcp_range range = header->sacks[i];

		if (within(range.start, board->start, board->end) &&
		    within(range.end, range.start, board->end))
			scoreboard_sack(board, range, delivery);
	}
}

/* The first ACK after a retransmission echoes an older time if the original caused it. */
static void judge_by_timestamp(struct tcp_connection *connection, const struct tcp_header *header)
{
	struct tcp_recovery *recovery = &connection->recovery;

	recovery->may_undo_by_timestamp = false;
	if (header->has_timestamp && before(header->echo, recovery->resent_timestamp))
		undo(connection);
}

/* RFC 8985, 7.4: unless a duplicate is reported, a probe that repeated data repaired a loss. */
static void judge_probe(struct tcp_connection *connection, const struct tcp_header *header,
			bool duplicate)
{
	struct tcp_recovery *recovery = &connection->recovery;

	if (before(header->ack, recovery->probe_end))
		return;
	if (recovery->probe_resent && after(header->ack, recovery->probe_end)) {
		cubic_reduce(&recovery->cubic, connection->sender.mss);
		recovery->cubic.window = recovery->cubic.threshold;
		recovery->may_undo = recovery->probing = false;
	} else if (!recovery->probe_resent || (duplicate && header->sack_count == 0)) {
		recovery->probing = false;
	}
}

bool recovery_time_echo(struct tcp_connection *connection, const struct tcp_header *header)
{
	uint64_t sample_ns = (uint64_t)(tcp_timestamp(connection) - header->echo) * NS_PER_MS;

	if (!connection->timestamps || !header->has_timestamp || sample_ns > RTO_MAX_NS)
		return false;
	rtt_sample_coarse(&connection->sender.rtt, MAX(sample_ns, NS_PER_MS));
	return true;
}

/* Karn's rule: the backoff stays until a round trip has been timed. */
static void take_sample(struct tcp_connection *connection, const struct tcp_header *header,
			const struct delivery *delivery, uint32_t acked)
{
	struct tcp_sender *sender = &connection->sender;

	if (delivery->timed)
		rtt_sample(&sender->rtt, delivery->rtt_ns, delivery->now_ns);
	if (acked > 0 && sender->backoff > 0 &&
	    (delivery->timed || recovery_time_echo(connection, header)))
		sender->backoff = 0;
}

static void grow_window(struct tcp_connection *connection, uint32_t delivered)
{
	struct tcp_recovery *recovery = &connection->recovery;
	const struct tcp_sender *sender = &connection->sender;

	if (!recovery->window_limited) {
		cubic_rest(&recovery->cubic);
		return;
	}
	cubic_grow(&recovery->cubic, delivered, sender->mss, sender->rtt.smoothed_ns,
		   tcp_now(connection));
	recovery->window_limited = before(sender->board.start, recovery->limited_end);
}

/*
 * RFC 8985 probes only outside recovery. But there the last ACK or the retransmission itself may be
 * lost too, and on a short path the timeout costs a thousand round trips. So it gets one probe.
 */
static bool may_probe(const struct tcp_connection *connection)
{
	const struct scoreboard *board = &connection->sender.board;
	const struct tcp_recovery *recovery = &connection->recovery;

	if (!connection->sacks || connection->sender.rtt.smoothed_ns == 0)
		return false;
	if (recovery->phase == PHASE_FAST_RECOVERY)
		return !recovery->hole_probed && !board->runs[0].sacked;
	return recovery->phase == PHASE_OPEN && board->sacked_bytes == 0 &&
	       !(recovery->probing && before(board->start, recovery->probe_end));
}

/* RFC 8985, 7.2. */
static void schedule_loss_probe(struct tcp_connection *connection)
{
	const struct tcp_sender *sender = &connection->sender;
	bool may_be_delayed = scoreboard_outstanding(&sender->board) <= sender->mss;
	uint64_t due_ns = tcp_now(connection) + 2 * sender->rtt.smoothed_ns +
			  (may_be_delayed ? PEER_ACK_DELAY_NS : PROBE_MARGIN_NS);

	if (may_probe(connection))
		deadline_set_at(connection, DEADLINE_LOSS_PROBE,
				MIN(due_ns, connection->deadlines_ns[DEADLINE_RETRANSMIT]));
	else
		deadline_clear(connection, DEADLINE_LOSS_PROBE);
}

static void note_progress(struct tcp_connection *connection)
{
	connection->sender.progress_ns = tcp_now(connection);
	connection->sender.loss_probe_due = connection->recovery.hole_probed = false;
	if (scoreboard_outstanding(&connection->sender.board) > 0) {
		deadline_restart_retransmit(connection);
		schedule_loss_probe(connection);
	} else {
		deadline_clear(connection, DEADLINE_RETRANSMIT);
		deadline_clear(connection, DEADLINE_LOSS_PROBE);
		deadline_clear(connection, DEADLINE_REORDER);
	}
}

/* Whether the ACK can mean anything but that more has arrived in order. */
static bool troubled(const struct tcp_connection *connection, const struct tcp_header *header,
		     bool duplicate)
{
	const struct tcp_recovery *recovery = &connection->recovery;

	return recovery->phase != PHASE_OPEN || recovery->probing || recovery->duplicate_acks ||
	       duplicate || header->sack_count || connection->sender.board.sacked_bytes;
}

static void handle_trouble(struct tcp_connection *connection, const struct tcp_header *header,
			   uint32_t acked, bool duplicate, struct delivery *delivery)
{
	struct tcp_recovery *recovery = &connection->recovery;

	if (connection->sacks)
		take_sacks(connection, header, delivery);
	if (acked > 0 && recovery->may_undo_by_timestamp)
		judge_by_timestamp(connection, header);
	if (recovery->probing)
		judge_probe(connection, header, duplicate);
	if (recovery->phase != PHASE_OPEN && !before(header->ack, recovery->episode.end))
		end_episode(connection);
	if (connection->sacks) {
		detect_loss_by_time(connection);
		respond_to_loss(connection, delivery->bytes);
	} else {
		respond_to_loss(connection, detect_loss_by_count(connection, acked, duplicate));
	}
}

void recovery_acked(struct tcp_connection *connection, const struct tcp_header *header,
		    bool duplicate)
{
	struct tcp_sender *sender = &connection->sender;
	struct tcp_recovery *recovery = &connection->recovery;
	struct delivery delivery = {.now_ns = tcp_now(connection),
				    .least_rtt_ns = sender->rtt.least_ns};
	uint32_t acked = header->ack - sender->board.start;
	bool reducing = recovery->phase == PHASE_FAST_RECOVERY;

	scoreboard_ack(&sender->board, header->ack, &delivery);
	if (unlikely(troubled(connection, header, duplicate)))
		handle_trouble(connection, header, acked, duplicate, &delivery);
	scoreboard_settle(&sender->board, &delivery);
	take_sample(connection, header, &delivery, acked);
	if (acked == 0)
		return;
	if (!reducing && recovery->phase != PHASE_FAST_RECOVERY)
		grow_window(connection, connection->sacks || recovery->phase == PHASE_OPEN
						? delivery.bytes
						: MIN(delivery.bytes, sender->mss));
	note_progress(connection);
}

static void lose_everything(struct tcp_connection *connection)
{
	begin_episode(connection, PHASE_TIMED_OUT);
	connection->recovery.duplicate_acks = 0;
	scoreboard_mark_lost(&connection->sender.board, UINT32_MAX);
	deadline_clear(connection, DEADLINE_REORDER);
}

void recovery_timed_out(struct tcp_connection *connection)
{
	struct tcp_recovery *recovery = &connection->recovery;
	struct tcp_sender *sender = &connection->sender;

	/* A receiver may drop what it has SACKed (RFC 2018, 8). */
	if (sender->backoff > 0 || sender->board.runs[0].sacked)
		scoreboard_forget_sacks(&sender->board);
	if (recovery->phase == PHASE_OPEN)
		reduce(connection);
	recovery->cubic.window = sender->mss;
	recovery->cubic.on_curve = false;
	recovery->cubic.plateau = 0; /* RFC 9438, 4.8 */
	lose_everything(connection);
}

void recovery_resend_all(struct tcp_connection *connection)
{
	connection->recovery.may_undo = connection->recovery.may_undo_by_timestamp = false;
	lose_everything(connection);
	tcp_want_output(connection);
}

void recovery_sent(struct tcp_connection *connection, uint32_t size)
{
	struct tcp_sender *sender = &connection->sender;

	if (scoreboard_outstanding(&sender->board) == 0)
		sender->progress_ns = tcp_now(connection);
	scoreboard_sent(&sender->board, size, tcp_now(connection));
	connection->recovery.sent += size;
	if (!deadline_is_set(connection, DEADLINE_RETRANSMIT))
		deadline_restart_retransmit(connection);
	schedule_loss_probe(connection);
}

void recovery_resent(struct tcp_connection *connection, struct tcp_range range)
{
	struct tcp_recovery *recovery = &connection->recovery;
	struct scoreboard *board = &connection->sender.board;

	connection->stack->counters.retransmits++;
	scoreboard_resent(board, range, tcp_now(connection));
	if (range.start == board->start || !deadline_is_set(connection, DEADLINE_RETRANSMIT))
		deadline_restart_retransmit(connection);
	if (recovery->phase == PHASE_OPEN)
		return;
	if (recovery->may_undo && recovery->unexplained == 0) {
		recovery->may_undo_by_timestamp = connection->timestamps;
		recovery->resent_timestamp = tcp_timestamp(connection);
	}
	recovery->unexplained += range.end - range.start;
	recovery->sent += range.end - range.start;
	schedule_loss_probe(connection);
}

void recovery_probed(struct tcp_connection *connection, bool resent)
{
	struct tcp_recovery *recovery = &connection->recovery;

	connection->stack->counters.loss_probes++;
	connection->sender.loss_probe_due = false;
	deadline_clear(connection, DEADLINE_LOSS_PROBE);
	if (recovery->phase != PHASE_OPEN) {
		recovery->hole_probed = true;
		return;
	}
	recovery->probing = true;
	recovery->probe_resent = resent;
	recovery->probe_end = connection->sender.board.end;
}
