#include "app/capture.h"

#include <string.h>

#include "control/admin/admin.h"
#include "dataplane/port/capture.h"

static bool refuse_without_ports(const struct ports *ports, struct admin_request *request)
{
	if (!ports)
		admin_refuse(request, "this broker has no DPDK port; tcpdump sees its traffic");
	return !ports;
}

static void on_status(void *ports, struct admin_request *request, const json_t *arguments UNUSED)
{
	struct capture_status status;

	if (refuse_without_ports(ports, request))
		return;
	ports_capture_status(ports, &status);
	admin_reply(request,
		    json_pack("{sI sb so sI sI sI ss? ss?}", "id", (json_int_t)status.id, "running",
			      status.running, "path", admin_text(status.path), "packets",
			      (json_int_t)status.packets, "bytes", (json_int_t)status.bytes,
			      "missed", (json_int_t)status.missed, "ending", status.ending,
			      "failure", status.failure ? strerror(status.failure) : NULL));
}

static bool read_options(const json_t *arguments, struct capture_options *options)
{
	json_int_t host, tcp_port, snap, bytes, packets, seconds;

	if (json_unpack((json_t *)arguments, "{ss s?s sI sI sI sI sI sI}", "path", &options->path,
			"port", &options->port, "host", &host, "tcp_port", &tcp_port, "snap_bytes",
			&snap, "max_bytes", &bytes, "max_packets", &packets, "max_seconds",
			&seconds) < 0)
		return false;
	options->host = host;
	options->tcp_port = tcp_port;
	options->snap_bytes = snap;
	options->max_bytes = bytes;
	options->max_packets = packets;
	options->max_seconds = seconds;
	return options->host == host && options->tcp_port == tcp_port &&
	       options->snap_bytes == snap && options->max_seconds == seconds && bytes >= 0 &&
	       packets >= 0;
}

static void on_start(void *ports, struct admin_request *request, const json_t *arguments)
{
	struct capture_options options = {0};
	struct error error;

	if (refuse_without_ports(ports, request))
		return;
	if (!read_options(arguments, &options))
		admin_refuse(request, "the capture's options are malformed; use the broker's own "
				      "'millrace capture'");
	else if (ports_capture_start(ports, &options, &error) < 0)
		admin_refuse(request, "%s", error.text);
	else
		on_status(ports, request, arguments);
}

static void on_stop(void *ports, struct admin_request *request, const json_t *arguments)
{
	if (ports)
		ports_capture_stop(ports);
	on_status(ports, request, arguments);
}

void capture_add_commands(struct admin *admin, struct ports *ports)
{
	admin_add_command(admin, "capture_start", on_start, ports);
	admin_add_command(admin, "capture_stop", on_stop, ports);
	admin_add_command(admin, "capture_status", on_status, ports);
}
