/*
 * Stands between DPDK's memif driver and its peer's control socket, passing the handshake through.
 *
 * Left to itself, the driver unmaps its rings the moment the peer goes, under any thread that is
 * reading them. It also accepts a peer with too few rings, trips over the socket file of a killed
 * server, and as a client never connects twice. So the driver talks only to the relay, and hears
 * of a peer's end only once the port is paused. Packets do not pass through here.
 *
 *     peer <-- PATH --> relay <-- a private socket --> driver
 */
#pragma once

#include <poll.h>
#include <sys/un.h>

#include "nic-config/nic_file.h"

struct memif_relay {
	const char *path;
	bool server;
	unsigned queue_count;
	char driver_path[sizeof(((struct sockaddr_un *)0)->sun_path)]; /* abstract for a client */

	int listen_fd; /* a server's is PATH, and a client's is the private socket */
	int peer_fd, driver_fd;
	unsigned rings_offered;
	bool established;
	char complaint[160]; /* why the last handshake failed, or empty */
};

/* With NIC_ROLE_AUTO it is the client if a server listens at the path. Borrows the path. */
int memif_relay_open(struct memif_relay *relay, const char *path, enum nic_role role,
		     unsigned queue_count, struct error *error) MUST_USE;
void memif_relay_close(struct memif_relay *relay);

/* Fills in three entries. */
void memif_relay_watch(const struct memif_relay *relay, struct pollfd *fds);

/* Never blocks. False when the peer has gone or was refused: pause the port, and hang up. */
bool memif_relay_serve(struct memif_relay *relay) MUST_USE;

/* Returns once the driver has let go of the rings. A client's driver must then be restarted. */
void memif_relay_hang_up(struct memif_relay *relay);
