#include "dataplane/net/tcp/scoreboard.h"

#include <string.h>

#include "base/check.h"

static void use_inline_runs(struct scoreboard *board)
{
	if (board->storage != board->inline_runs)
		heap_free(board->heap, board->storage);
	board->runs = board->storage = board->inline_runs;
	board->capacity = SCOREBOARD_INLINE_RUNS;
}

void scoreboard_init(struct scoreboard *board, struct heap *heap, uint32_t start)
{
	*board = (struct scoreboard){
		.start = start, .end = start, .heap = heap, .highest_end = start};
	use_inline_runs(board);
}

void scoreboard_clear(struct scoreboard *board)
{
	board->start = board->end;
	board->count = board->sacked_bytes = board->lost_bytes = 0;
	use_inline_runs(board);
}

static uint32_t start_of(const struct scoreboard *board, uint32_t index)
{
	return index > 0 ? board->runs[index - 1].end : board->start;
}

static uint32_t size_of(const struct scoreboard *board, uint32_t index)
{
	return board->runs[index].end - start_of(board, index);
}

static bool grow(struct scoreboard *board)
{
	uint32_t capacity = MIN(4 * board->capacity, SCOREBOARD_MAX_RUNS);
	struct run *storage = capacity > board->capacity
				      ? heap_allocate(board->heap, capacity * sizeof(*storage))
				      : NULL;

	if (!storage)
		return false;
	memcpy(storage, board->runs, board->count * sizeof(*storage));
	use_inline_runs(board);
	board->runs = board->storage = storage;
	board->capacity = capacity;
	return true;
}

bool scoreboard_reserve(struct scoreboard *board)
{
	if (likely(board->runs + board->count < board->storage + board->capacity))
		return true;
	if (board->count == board->capacity)
		return grow(board);
	board->runs = memmove(board->storage, board->runs, board->count * sizeof(*board->runs));
	return true;
}

static bool alike(const struct run *a, const struct run *b)
{
	return (a->sacked && b->sacked) || (a->sent_ns == b->sent_ns && a->sacked == b->sacked &&
					    a->lost == b->lost && a->resent == b->resent);
}

void scoreboard_sent(struct scoreboard *board, uint32_t size, uint64_t now_ns)
{
	board->end += size;

	struct run run = {.sent_ns = now_ns, .end = board->end};
	if (board->count == 0 || !alike(&board->runs[board->count - 1], &run))
		board->count++;
	board->runs[board->count - 1] = run;
}

static void join_alike(struct scoreboard *board)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < board->count; i++) {
		if (kept > 0 && alike(&board->runs[kept - 1], &board->runs[i]))
			board->runs[kept - 1].end = board->runs[i].end;
		else
			board->runs[kept++] = board->runs[i];
	}
	board->count = kept;
}

/* The run that holds this number, or `count` if none does. */
static uint32_t index_of(const struct scoreboard *board, uint32_t sequence)
{
	uint32_t low = 0, high = board->count;

	while (low < high) {
		uint32_t middle = (low + high) / 2;

		if (after(board->runs[middle].end, sequence))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Makes a run start at this number, if there is room and it would tell anything. */
static void split_at(struct scoreboard *board, uint32_t sequence)
{
	uint32_t index = index_of(board, sequence);

	if (index == board->count || start_of(board, index) == sequence ||
	    board->runs[index].sacked || !scoreboard_reserve(board))
		return;

	struct run *run = &board->runs[index];
	memmove(run + 1, run, (board->count++ - index) * sizeof(*run));
	run->end = sequence;
}

static void set_lost(struct scoreboard *board, uint32_t index, bool lost)
{
	struct run *run = &board->runs[index];

	if (run->sacked || run->lost == lost)
		return;
	run->lost = lost;
	board->lost_bytes += lost ? size_of(board, index) : -size_of(board, index);
}

/* If a run cannot be split, all of it counts as sent again, and the rest is found lost anew. */
void scoreboard_resent(struct scoreboard *board, struct tcp_range range, uint64_t now_ns)
{
	split_at(board, range.start);
	split_at(board, range.end);
	for (uint32_t i = index_of(board, range.start);
	     i < board->count && before(start_of(board, i), range.end); i++) {
		set_lost(board, i, false);
		board->runs[i].resent = true;
		board->runs[i].sent_ns = now_ns;
	}
	join_alike(board);
}

static bool sent_before_newest(const struct scoreboard *board, uint64_t sent_ns, uint32_t end)
{
	return sent_ns < board->newest_sent_ns ||
	       (sent_ns == board->newest_sent_ns && !after(end, board->newest_end));
}

/* RFC 8985, 6.2, steps 2 and 3, for the `size` bytes of a run that end at `end`. */
static void deliver(struct scoreboard *board, const struct run *run, uint32_t end, uint32_t size,
		    struct delivery *delivery)
{
	uint64_t rtt_ns = delivery->now_ns - run->sent_ns;

	delivery->highest_end = delivery->bytes ? later(delivery->highest_end, end) : end;
	delivery->bytes += size;
	if (run->lost)
		board->lost_bytes -= size;
	if (run->resent && rtt_ns < delivery->least_rtt_ns)
		return; /* too soon for the copy, so the original arrived */
	if (!run->resent) {
		board->reordering_seen |= before(end, board->highest_end);
		if (!delivery->timed)
			delivery->rtt_ns = rtt_ns;
		delivery->timed = true;
	}
	if (!sent_before_newest(board, run->sent_ns, end)) {
		board->newest_sent_ns = run->sent_ns;
		board->newest_end = end;
		board->newest_rtt_ns = rtt_ns;
	}
}

void scoreboard_ack(struct scoreboard *board, uint32_t ack, struct delivery *delivery)
{
	while (board->start != ack) {
		const struct run *run = board->runs;
		uint32_t end = earlier(run->end, ack), size = end - board->start;

		if (run->sacked)
			board->sacked_bytes -= size;
		else
			deliver(board, run, end, size, delivery);
		board->start = end;
		if (end == run->end) {
			board->runs++;
			board->count--;
		}
	}
	if (board->count == 0)
		use_inline_runs(board);
}

void scoreboard_sack(struct scoreboard *board, struct tcp_range range, struct delivery *delivery)
{
	uint32_t known = delivery->bytes;

	split_at(board, range.start);
	split_at(board, range.end);
	for (uint32_t i = index_of(board, range.start);
	     i < board->count && !after(board->runs[i].end, range.end); i++) {
		struct run *run = &board->runs[i];

		if (run->sacked || before(start_of(board, i), range.start))
			continue;
		deliver(board, run, run->end, size_of(board, i), delivery);
		board->sacked_bytes += size_of(board, i);
		run->sacked = true;
		run->lost = false;
	}
	if (delivery->bytes != known)
		join_alike(board);
}

uint64_t scoreboard_detect_loss(struct scoreboard *board, uint64_t reorder_ns, uint64_t now_ns)
{
	uint64_t next_ns = 0;

	for (uint32_t i = 0; i < board->count; i++) {
		const struct run *run = &board->runs[i];
		uint64_t overdue_ns = run->sent_ns + board->newest_rtt_ns + reorder_ns;

		if (run->sacked || run->lost || !sent_before_newest(board, run->sent_ns, run->end))
			continue;
		if (overdue_ns <= now_ns)
			set_lost(board, i, true);
		else
			next_ns = MAX(next_ns, overdue_ns);
	}
	return next_ns;
}

void scoreboard_mark_lost(struct scoreboard *board, uint32_t size)
{
	uint32_t end = board->start + MIN(size, scoreboard_outstanding(board));

	split_at(board, end);
	for (uint32_t i = 0; i < board->count && before(start_of(board, i), end); i++)
		set_lost(board, i, true);
}

void scoreboard_unmark_lost(struct scoreboard *board)
{
	for (uint32_t i = 0; i < board->count; i++)
		set_lost(board, i, false);
}

void scoreboard_forget_sacks(struct scoreboard *board)
{
	for (uint32_t i = 0; i < board->count; i++) {
		/* Joined runs have lost their times, so they must not be timed again. */
		board->runs[i].resent |= board->runs[i].sacked;
		board->runs[i].sacked = false;
	}
	board->sacked_bytes = 0;
}

struct tcp_range scoreboard_first_lost(const struct scoreboard *board)
{
	uint32_t first = 0;

	for (; !board->runs[first].lost; first++)
		ASSERT(first + 1 < board->count);

	uint32_t last = first;
	while (last + 1 < board->count && board->runs[last + 1].lost)
		last++;
	return (struct tcp_range){start_of(board, first), board->runs[last].end};
}
