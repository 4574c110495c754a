#include "dataplane/api/output.h"

#include "dataplane/api/pressure.h"

void output_advance(struct connection *connection)
{
	struct shard *shard = connection->service->shard;
	size_t moved = 0;

	for (struct link *link;
	     !connection->output_blocked && (link = list_first(&connection->requests));) {
		struct request *request = CONTAINER_OF(link, struct request, link);

		if (request->state == REQUEST_WORKING)
			break;
		if (request->state == REQUEST_CLOSES)
			connection_close(connection);
		if (connection->stream &&
		    !parcel_write(&request->reply, connection->stream, shard, &moved)) {
			connection->output_blocked = true;
			break;
		}
		request_free(request);
	}
	if (moved)
		connection->active_ns = shard->clock.now_ns;
	pressure_track(connection, moved);
	if (connection->finishing ? connection->request_count == 0 : connection->paused)
		connection_wake(connection);
}
