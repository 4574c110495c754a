#include "dataplane/api/output.h"

#include "dataplane/api/pressure.h"

/* One call's view of a reply, and how many bytes the stream has taken in it. */
struct writing {
	struct stream *stream;
	struct service *service;
	struct reply *reply;
	size_t moved;
};

/* Each of these returns whether the stream took everything. */
static bool write_bytes_until(struct writing *writing, size_t position)
{
	struct reply *reply = writing->reply;

	if (reply->written == position)
		return true;

	size_t taken = stream_write(writing->stream, reply->bytes + reply->written,
				    position - reply->written);
	reply->written += taken;
	writing->moved += taken;
	return reply->written == position;
}

static bool write_pieces(struct writing *writing, const struct extract *extract)
{
	struct reply *reply = writing->reply;

	if (!reply->piece)
		reply->piece = extract->first;
	for (; reply->piece; reply->piece = reply->piece->next) {
		struct loan rest = reply->piece->loan;

		rest.data += reply->piece_written;
		rest.size -= reply->piece_written;

		size_t taken = rest.buffer ? stream_write_loan(writing->stream, &rest)
					   : stream_write(writing->stream, rest.data, rest.size);
		writing->moved += taken;
		reply->piece_written += taken;
		if (taken < rest.size)
			return false;
		reply->piece_written = 0;
	}
	return true;
}

static void drop_splice(struct service *service, struct reply *reply)
{
	struct splice *splice = reply->splices;

	reply->splices = splice->next;
	service->reply_bytes -= splice->extract->size;
	extract_release(splice->extract, service->partitions);
}

static bool write_reply(struct writing *writing)
{
	struct reply *reply = writing->reply;

	while (reply->splices) {
		if (!write_bytes_until(writing, reply->splices->position) ||
		    !write_pieces(writing, reply->splices->extract))
			return false;
		drop_splice(writing->service, reply);
	}
	return write_bytes_until(writing, reply->size);
}

void output_advance(struct connection *connection)
{
	struct writing writing = {.service = connection->service};

	for (struct link *link;
	     !connection->output_blocked && (link = list_first(&connection->requests));) {
		struct request *request = CONTAINER_OF(link, struct request, link);

		if (request->state == REQUEST_WORKING)
			break;
		if (request->state == REQUEST_CLOSES)
			connection_close(connection);
		writing.stream = connection->stream;
		writing.reply = &request->reply;
		if (writing.stream && !write_reply(&writing)) {
			connection->output_blocked = true;
			break;
		}
		while (request->reply.splices)
			drop_splice(connection->service, &request->reply);
		request_free(request);
	}
	if (writing.moved)
		connection->active_ns = connection->service->shard->clock.now_ns;
	pressure_track(connection, writing.moved);
	if (connection->paused || (connection->finishing && connection->request_count == 0))
		connection_wake(connection);
}
